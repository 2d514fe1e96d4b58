"""Publishes each frame's result as detections, tracks, candidates, positions and markers."""

from collections.abc import Mapping
from dataclasses import replace

from geometry_msgs.msg import Vector3
from rclpy.lifecycle import LifecycleNode
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray
from visualization_msgs.msg import ImageMarker, MarkerArray

from ..geometry.spatial_tracker import SpatialTrack
from ..media.messages import DETECTION_TOPIC, DETECTIONS_TOPIC
from ..msg import Track as TrackMessage
from ..msg import TrackArray
from ..tracking.frame import Frame
from ..tracking.track import ResponseMap
from .annotations import create_annotations
from .debug_publisher import DebugPublisher
from .frame_processor import FrameResult
from .markers import create_markers
from .message_factory import message_factory
from .position_publishers import PositionPublishers, fill_vector

QUEUE_DEPTH = 256
"""At least one Detection2D for every target."""


class Publishers:
    def __init__(self, node: LifecycleNode, debug_publisher: DebugPublisher) -> None:
        self._clock = node.get_clock()
        self._debug_publisher = debug_publisher
        self._detection = node.create_lifecycle_publisher(Detection2D, f"~/{DETECTION_TOPIC}", QUEUE_DEPTH)
        self._detections = node.create_lifecycle_publisher(Detection2DArray, f"~/{DETECTIONS_TOPIC}", QUEUE_DEPTH)
        self._tracks = node.create_lifecycle_publisher(TrackArray, "~/tracks", QUEUE_DEPTH)
        self._candidates = node.create_lifecycle_publisher(Detection2DArray, "~/candidates", QUEUE_DEPTH)
        self._position_publishers = PositionPublishers(node)
        self._markers = node.create_lifecycle_publisher(MarkerArray, "~/markers", 1)
        self._annotations = node.create_lifecycle_publisher(ImageMarker, "~/annotations", 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._image_size = node.create_lifecycle_publisher(RegionOfInterest, "~/image_size", latched)

    def publish_image_size(self, width: int, height: int) -> None:
        self._image_size.publish(RegionOfInterest(width=width, height=height))

    def has_debug_subscribers(self) -> bool:
        return self._debug_publisher.has_subscribers()

    def publish_debug_images(self, result: FrameResult, frame: Frame, maps: dict[str, ResponseMap]) -> None:
        self._debug_publisher.submit_frame(result, frame, maps)

    def publish_result(self, result: FrameResult) -> None:
        header = result.header or Header(stamp=self._clock.now().to_msg(), frame_id=result.frame_id)
        self._publish_detections(header, result)
        if result.primary_track:
            self._position_publishers.publish_track(header, result.fixed_frame, result.primary_track)
        tracks = [_create_track_message(track, result.class_ids) for track in result.spatial_tracks]
        self._tracks.publish(TrackArray(header=header, tracks=tracks))
        if self._candidates.get_subscription_count():
            candidates = [
                message_factory.build_detection(
                    header, replace(track, box=track.candidate), result.class_ids.get(track.id, "")
                )
                for track in result.tracks
                if track.candidate
            ]
            self._candidates.publish(Detection2DArray(header=header, detections=candidates))
        if self._annotations.get_subscription_count():
            self._annotations.publish(create_annotations(header, result.tracks))
        if self._markers.get_subscription_count():
            self._markers.publish(create_markers(header, result.spatial_tracks))

    def _publish_detections(self, header: Header, result: FrameResult) -> None:
        detections = message_factory.build_detection_array(header, result.tracks, result.class_ids)
        positions = {spatial_track.track.id: spatial_track.position for spatial_track in result.spatial_tracks}
        for index, detection in enumerate(detections.detections):
            if position := positions[detection.id]:
                detection.results[0].pose = self._position_publishers.fill_detection_pose(index, position)
            self._detection.publish(detection)
        self._detections.publish(detections)


def _create_track_message(spatial_track: SpatialTrack, class_ids: Mapping[str, str]) -> TrackMessage:
    track = spatial_track.track
    return TrackMessage(
        id=track.id,
        class_id=class_ids.get(track.id, ""),
        state=track.state.value,
        confidence=float(track.confidence),
        bbox=message_factory.build_bbox(track.box),
        velocity=Vector3(x=float(track.velocity[0]), y=float(track.velocity[1])),
        bearing=fill_vector(Vector3(), spatial_track.bearing or (0.0, 0.0, 0.0)),
        has_bearing=spatial_track.bearing is not None,
        lost_for=float(track.lost_for),
    )
