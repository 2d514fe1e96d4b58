"""Plays ray-traced views, with camera_info, depth and poses, to the real node."""

import array

import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image

from support.node_harness import create_header, create_image


def create_camera_info(camera):
    matrix = [camera.fx, 0.0, camera.cx - 0.5, 0.0, camera.fy, camera.cy - 0.5, 0.0, 0.0, 1.0]
    return CameraInfo(width=camera.width, height=camera.height, k=matrix)


def create_depth_message(depth, index, encoding="32FC1"):
    pixels = depth if encoding == "32FC1" else np.where(depth < 65, np.round(1000 * depth), 0).astype(np.uint16)
    height, width = pixels.shape
    data = array.array("B", pixels.tobytes())
    return Image(
        header=create_header(index), height=height, width=width, encoding=encoding, step=pixels[0].nbytes, data=data
    )


def create_pose_message(pose, index):
    message = PoseStamped(header=create_header(index, "odom"))
    position = message.pose.position
    orientation = message.pose.orientation
    position.x, position.y, position.z = pose.position
    orientation.x, orientation.y, orientation.z, orientation.w = pose.orientation
    return message


def to_array(vector):
    return np.array((vector.x, vector.y, vector.z))


class SpatialCamera:
    """Starts a track on `view`, and returns once the node's results show that `outputs` have been discovered."""

    def __init__(self, harness, camera, view, pose, outputs, has_depth=False):
        self._harness = harness
        for topic, message_type in outputs.items():
            harness.subscribe(topic, message_type)
        info_publisher = harness.advertise(CameraInfo, "camera_info")
        self._pose_publisher = harness.advertise(PoseStamped, "camera_pose")
        self._depth_publisher = harness.advertise(Image, "depth") if has_depth else None
        harness.connect_camera().publish_first_frame(create_image(view.image, 0))
        assert harness.init_target(view.box).success

        def has_all_outputs():
            info_publisher.publish(create_camera_info(camera))
            self.publish_sensors(0, pose, view.depth if has_depth else None)
            return all(harness.received[topic] for topic in outputs)

        harness.publish_until(create_image(view.image, 0), has_all_outputs)

    def publish_sensors(self, index, pose, depth=None, encoding="32FC1"):
        self._pose_publisher.publish(create_pose_message(pose, index))
        if depth is not None:
            self._depth_publisher.publish(create_depth_message(depth, index, encoding))

    def publish_view(self, index, view, pose, depth=None, encoding="32FC1"):
        self.publish_sensors(index, pose, depth, encoding)
        return self._harness.publish_and_wait(create_image(view.image, index))
