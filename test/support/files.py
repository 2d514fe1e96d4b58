import csv

import cv2
import numpy as np
from click.testing import CliRunner
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from siam_tracker_ros.cli import main
from siam_tracker_ros.media.messages import MessageFactory
from siam_tracker_ros.media.typestores import get_ros2_typestore
from siam_tracker_ros.tracking.track import Box, State, Track
from support.images import encode_image

START_NANOSECONDS = 1_700_000_000 * 10**9


def get_stamp(frame_index):
    return START_NANOSECONDS + frame_index * 50_000_000


def run_cli(*arguments, fails=False):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result.output


def format_box(box):
    return ",".join(map(str, box))


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def write_images(directory, images, pattern="{}.png", start_index=0):
    directory.mkdir(parents=True, exist_ok=True)
    for frame_index, image in enumerate(images, start_index):
        cv2.imwrite(str(directory / pattern.format(frame_index)), image)
    return directory


def write_video(path, images, codec="FFV1"):
    path.parent.mkdir(parents=True, exist_ok=True)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, images[0].shape[1::-1])
    for image in images:
        video.write(image)
    video.release()
    return path


def write_ground_truth(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%g", ",")
    return path


def write_bag(
    path,
    images,
    storage="mcap",
    compression=None,
    encoding="bgr8",
    topics=("/camera/image",),
    ground_truth=None,
    start_index=0,
):
    is_ros1 = storage == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC) if is_ros1 else get_ros2_typestore()
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    writer = (
        rosbag1.Writer(path)
        if is_ros1
        else rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    )
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    message_type = "sensor_msgs/msg/" + ("CompressedImage" if encoding == "png" else "Image")
    with writer:
        connections = [writer.add_connection(topic, message_type, typestore=store) for topic in topics]
        if ground_truth is not None:
            label_connection = writer.add_connection("/truth", "vision_msgs/msg/Detection2DArray", typestore=store)
        for frame_index, image in enumerate(images, start_index):
            time = store.types["builtin_interfaces/msg/Time"](*divmod(get_stamp(frame_index), 10**9))
            header = store.types["std_msgs/msg/Header"](*([frame_index] if is_ros1 else []), time, "optical")
            fields = (
                {"format": "png", "data": cv2.imencode(".png", image)[1].ravel()}
                if encoding == "png"
                else vars(encode_image(image, encoding))
            )
            for connection in connections:
                writer.write(
                    connection,
                    get_stamp(frame_index) + 1000,
                    serialize(store.types[message_type](header=header, **fields), message_type),
                )
            if ground_truth is not None and ground_truth[frame_index] is not None:
                is_visible = np.isfinite(ground_truth[frame_index][0])
                track = Track("it", Box(*ground_truth[frame_index]), State.TRACKING, 1)
                detections = MessageFactory(store.types.get).build_detection_array(
                    header, [track] if is_visible else []
                )
                writer.write(
                    label_connection,
                    get_stamp(frame_index) + 2000,
                    serialize(detections, label_connection.msgtype),
                )
    return path
