import array
import itertools

import cv2
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, RegionOfInterest
from support.images import compute_iou
from support.node_harness import create_header, create_image, patch_node

from siam_tracker_ros.media.messages import get_box

DELAY_UPDATES = """
import time
from siam_tracker_ros import Tracker
update = Tracker.update
Tracker.update = lambda *arguments, **options: time.sleep(0.05) or update(*arguments, **options)"""


def get_reliabilities(harness):
    subscriptions = harness.node.get_subscriptions_info_by_topic(f"{harness.namespace}/image")
    return [subscription.qos_profile.reliability for subscription in subscriptions]


def is_lost(harness):
    return [track.state for track in harness.received["tracks"][-1].tracks] == ["lost"]


def test_encoding_and_resolution_may_change_between_frames(start_tracking, scene, images):
    harness = start_tracking()
    for index, encoding in enumerate(("rgb8", "bgra8", "bayer_grbg8", "yuv422_yuy2", "nv12", "mono8", "mono16"), 1):
        (track,) = harness.publish_and_wait(create_image(images[index], index, encoding))
        assert compute_iou(get_box(track.bbox), scene.box(index)) > 0.5
    (track,) = harness.publish_and_wait(create_image(cv2.resize(images[8], (320, 180)), 8))
    assert compute_iou(get_box(track.bbox), [value / 2 for value in scene.box(8)]) > 0.5
    assert "from 640x360 to 320x180" in harness.tracker.output
    sizes = []
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    harness.node.create_subscription(RegionOfInterest, "siam_tracker/image_size", sizes.append, latched)
    assert harness.wait_until(lambda: sizes) == [RegionOfInterest(width=320, height=180)]


def test_remapped_compressed_topic_is_tracked(harness, scene, images):
    def compress_image(index, suffix):
        data = array.array("B", cv2.imencode(suffix, images[index])[1].tobytes())
        return CompressedImage(header=create_header(index), data=data)

    harness.start_tracker(remappings=["image:=front/raw"], image_transport="compressed")
    harness.connect_camera(CompressedImage, "front/raw/compressed").publish_first_frame(compress_image(0, ".png"))
    assert harness.init_target(scene.box(0)).success
    assert compute_iou(get_box(harness.publish_and_wait(compress_image(1, ".jpg"))[0].bbox), scene.box(1)) > 0.6


def test_subscription_matches_the_reliability_of_each_camera(harness, images):
    harness.start_tracker()
    for index, policy in enumerate((ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE)):
        harness.connect_camera(reliable=policy is ReliabilityPolicy.RELIABLE)
        harness.wait_until(lambda policy=policy: get_reliabilities(harness) == [policy])
        harness.publish_first_frame(create_image(images[0][:40, :40], index))
        harness.wait_for_message("tracks", create_header(index))


def test_qos_override_fixes_the_reliability(harness):
    harness.start_tracker(**{f"qos_overrides.{harness.namespace}/image.subscription.reliability": "best_effort"})
    harness.connect_camera()
    assert harness.wait_until(lambda: get_reliabilities(harness)) == [ReliabilityPolicy.BEST_EFFORT]


@pytest.mark.parametrize(
    ("fault", "message"), [("silent", "no image on"), ("undecodable", "undecodable"), ("frozen", "is frozen")]
)
def test_dead_stream_is_published_as_lost_until_it_recovers(start_tracking, images, fault, message):
    harness = start_tracking()
    for index in range(1, 6):
        harness.publish_and_wait(create_image(images[index], index))
    assert harness.set_parameter("silence_timeout", 0.3).successful
    indices = itertools.count(6)

    def publish_fault():
        if fault != "silent":
            harness.camera.publish(create_image(images[5], next(indices), step=5 if fault == "undecodable" else 1920))
        harness.spin_for(0.05)
        return is_lost(harness) and message in harness.tracker.output

    harness.wait_until(publish_fault)
    harness.wait_until(lambda: not harness.received["detections"][-1].detections)
    assert harness.publish_and_wait(create_image(images[6], next(indices)))[0].state == "tracking"


def test_second_camera_on_the_topic_is_ignored_and_named(start_tracking, images):
    harness = start_tracking()
    second_camera = harness.advertise(Image, "image")
    indices = itertools.count(1)

    def publish_both():
        index = next(indices)
        second_camera.publish(create_image(images[0][::-1], index, header=create_header(index, "rear")))
        harness.publish_and_wait(create_image(images[index % 2], index))
        return "using frame_id 'optical' and ignoring 'rear'" in harness.tracker.output

    harness.wait_until(publish_both)
    assert harness.wait_for_status("has 2 publishers")


@pytest.mark.parametrize("drop_frames", [True, False])
def test_overloaded_node_accounts_for_every_frame(start_tracking, images, drop_frames):
    harness = start_tracking(*patch_node(DELAY_UPDATES), drop_frames=drop_frames)
    for index in range(1, 31):
        harness.camera.publish(create_image(images[index], index))
        harness.spin_for(0.015)
    harness.wait_for_message("tracks", create_header(30))
    counts = {key: int(value) for key, value in harness.get_diagnostics().items() if key.startswith("frames_")}
    assert counts["frames_received"] == counts["frames_processed"] + counts["frames_dropped"]
    result_count = sum(bool(harness.find_messages("tracks", create_header(index))) for index in range(1, 31))
    assert result_count < 25 if drop_frames else result_count == 30


def test_memory_is_constant_over_many_frames_and_restarts(harness, images):
    image = create_image(images[0][150:270, 80:240], 0)
    harness.start_tracker(cache_seconds=1).connect_camera().publish_first_frame(image)
    sizes = []
    for index in range(1, 1000):
        image.header = create_header(index)
        harness.publish_and_wait(image)
        if index % 30 == 0:
            assert harness.reset_target().success
            assert harness.init_target((50, 40, 60, 40), id=str(index)).success
            for messages in harness.received.values():
                messages.clear()
            sizes.append(harness.tracker.get_resident_kilobytes())
    assert max(sizes[10:]) < 1.03 * sizes[10]
