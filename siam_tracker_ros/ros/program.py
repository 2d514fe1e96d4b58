"""Starts and stops a ROS program."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from ament_index_python.packages import get_package_share_directory
from rclpy.executors import ExternalShutdownException
from rclpy.logging import get_logger

from ..errors import UserError

FAST_DDS_2_PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
FAST_DDS_3_PROFILE_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
TRANSPORT_VARIABLES = (FAST_DDS_2_PROFILE_VARIABLE, FAST_DDS_3_PROFILE_VARIABLE, "FASTDDS_BUILTIN_TRANSPORTS")


def configure_dds_transport() -> None:
    """Enlarge Fast DDS's shared memory, unless the user has configured its transports.

    One image overflows the default segment, and the messages that it evicts arrive seconds late.
    """
    if any(map(os.environ.get, TRANSPORT_VARIABLES)) or any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        return
    # Fast DDS 3 (Kilted and later) renamed its package, and the variable with it.
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    has_fast_dds_3 = any(Path(prefix, "share/fastdds").is_dir() for prefix in prefixes if prefix)
    profile = Path(get_package_share_directory("siam_tracker_ros")) / "config/large_images.xml"
    os.environ[FAST_DDS_3_PROFILE_VARIABLE if has_fast_dds_3 else FAST_DDS_2_PROFILE_VARIABLE] = str(profile)


@contextmanager
def run_ros_program(name: str, **init_options: Any) -> Iterator[None]:
    """Initialize and shut down rclpy. Ctrl-C exits quietly, and a `UserError` exits with its message alone."""
    configure_dds_transport()
    rclpy.init(**init_options)
    try:
        yield
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except Exception as error:
        # A signal shuts the context down during whichever call is running.
        if not rclpy.ok():
            return
        if not isinstance(error, UserError):
            raise
        get_logger(name).fatal(str(error))
        sys.exit(1)
    finally:
        rclpy.try_shutdown()
