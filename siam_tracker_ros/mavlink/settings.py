"""The parameters of `mavlink_camera`."""

from dataclasses import dataclass

from ..errors import SettingsError
from ..schema import Schema, setting

MAX_VIDEO_LATENCY = 10.0


@dataclass(frozen=True)
class MavlinkSettings(Schema):
    connection: str = setting("", "A pymavlink address, such as udpout:127.0.0.1:14550 or /dev/ttyTHS1,921600.")
    video_latency: float = setting(
        0.0, "Seconds from a frame's arrival at the tracker until a command drawn on it arrives.", 0, MAX_VIDEO_LATENCY
    )
    system_id: int = setting(1, "The vehicle's MAVLink system id.", 1, 255)
    component_id: int = setting(100, "The camera's component id; ground stations look for 100 to 105.", 1, 255)
    tracker: str = setting("siam_tracker", "The name of the tracker node.")
    follow_target: bool = setting(False, "Send the target's position as FOLLOW_TARGET.")
    follow_frame: str = setting("map", "The frame id of the autopilot's local frame, in east-north-up axes.")
    follow_system_id: int = setting(200, "The system id that FOLLOW_TARGET is sent from; not system_id.", 1, 255)
    gimbal: bool = setting(False, "Send gimbal/cmd_vel to the vehicle's gimbal manager.")
    gimbal_manager_id: int = setting(1, "The component id of the gimbal manager; 1 is the autopilot.", 1, 255)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.follow_target and self.follow_system_id == self.system_id:
            raise SettingsError(
                f"follow_system_id must differ from system_id ({self.system_id}): "
                "ArduPilot ignores FOLLOW_TARGET from its own system"
            )
