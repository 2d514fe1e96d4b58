"""The nodes' own parameters. The tracker's settings are parameters of the tracker node too."""

from dataclasses import dataclass

from ..engines.devices import DEVICE_NAMES, MAX_THREAD_COUNT
from ..geometry.gimbal import GimbalSettings
from ..geometry.spatial_tracker import RangeSettings
from ..schema import Schema, setting
from ..tracking.fusion import DetectorSettings

READ_ON_CONFIGURE = ("model", "device", "threads", "image_transport", "drop_frames", "fixed_frame")
IMAGE_TRANSPORTS = ("raw", "compressed")


@dataclass(frozen=True)
class _StreamSettings(Schema):
    model: str = setting("fast", "A preset, or the path of a model directory.")
    device: str = setting("auto", f"{DEVICE_NAMES}.")
    threads: int = setting(1, "Number of CPU threads for the engine.", 1, MAX_THREAD_COUNT)
    image_transport: str = setting(
        "raw", "raw subscribes to image; compressed subscribes to image/compressed.", choices=IMAGE_TRANSPORTS
    )
    drop_frames: bool = setting(True, "Process only the newest frame. Set to false to process every frame of a bag.")
    queue_megabytes: int = setting(
        256, "With drop_frames false: MiB of queued frames, beyond which the oldest is dropped.", 0, 65536
    )
    autostart: bool = setting(True, "Configure and activate at startup.")
    silence_timeout: float = setting(
        0.5, "Seconds without a new, decodable frame until tracks are lost; at least three frame intervals.", 0.05, 3600
    )
    allow_repeated_frames: bool = setting(
        False, "Accept identical images or stamps as a live stream. Set to true for a simulator without sensor noise."
    )
    cache_seconds: float = setting(5.0, "Maximum age in seconds of the frame that a stamped init refers to.", 0, 600)
    cache_megabytes: int = setting(512, "Maximum MiB of frames cached for stamped inits.", 0, 65536)
    rectified: bool = setting(False, "The images are rectified, so bearings use the projection matrix of camera_info.")
    jpeg_rate: float = setting(5.0, "Maximum rate in Hz of ~/debug/image/compressed.", 0.01, 1000)
    jpeg_quality: int = setting(70, "Maximum JPEG quality of ~/debug/image/compressed.", 1, 100)
    jpeg_width: int = setting(640, "Maximum width in pixels of ~/debug/image/compressed.", 16, 32000)
    jpeg_bit_rate: float = setting(400.0, "Maximum kbit/s of ~/debug/image/compressed.", 1, 1e6)


@dataclass(frozen=True)
class NodeSettings(DetectorSettings, RangeSettings, _StreamSettings):
    fixed_frame: str = setting("", "The TF frame, z up, of the camera's pose. Empty uses the topic camera_pose.")
    sync_timeout: float = setting(0.03, "Maximum seconds that a frame waits for its depth and pose.", 0, 1)
    primary_id: str = setting("", "The track of ~/pose, ~/odometry and ~/line_of_sight. Empty selects the oldest.")


@dataclass(frozen=True)
class FollowerSettings(GimbalSettings):
    control_rate: float = setting(50.0, "Rate of gimbal/cmd_vel, in Hz.", 10, 1000)
    tracker: str = setting("siam_tracker", "The tracker node's name.")
    primary_id: str = setting("", "The track to follow; it must equal the tracker node's primary_id.")
