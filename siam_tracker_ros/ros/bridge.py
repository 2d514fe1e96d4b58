"""Converts image messages, and checks that this ROS installation supports the conversion."""

from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox2D

from ..errors import DependencyError
from ..media.decoding import decode_message
from ..tracking.frame import Frame
from .message_factory import message_factory


class Bridge:
    """Uses cv_bridge only for a view of the bytes, because its color conversion crashes under NumPy 2."""

    def __init__(self) -> None:
        if not hasattr(BoundingBox2D().center, "position"):
            raise DependencyError(
                "this vision_msgs has the layout of Foxy or Galactic; version 4 (Humble or later) is required"
            )
        try:
            from cv_bridge import CvBridge

            self._bridge = CvBridge()
            self.decode_frame(message_factory.build_image(Header(), np.zeros((4, 4, 3), np.uint8)))
        except Exception as error:  # A module built for another NumPy version raises many exception types.
            raise DependencyError(
                f"cv_bridge does not work with NumPy {np.__version__} and OpenCV {cv2.__version__} ({error!r}). "
                "Install ros-$ROS_DISTRO-cv-bridge, and use the system's NumPy and OpenCV as docs/install.md describes"
            ) from error

    def _view_bytes(self, data: Any, row_count: int, step: int) -> np.ndarray:
        message = SimpleNamespace(
            encoding="8UC1", height=row_count, width=step, step=step, is_bigendian=False, data=data
        )
        return self._bridge.imgmsg_to_cv2(message)

    def decode_frame(self, message: Any) -> Frame:
        return decode_message(message, self._view_bytes)
