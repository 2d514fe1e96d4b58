"""Ground truth on a bag's Detection2D or Detection2DArray topic."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from ...media.messages import get_box
from ...media.sources.base import NANOSECONDS_PER_SECOND
from ...media.sources.rosbag import Bag, BagImages
from ..boxes import has_area
from ..labels.alignment import ALL_OBJECTS, NO_ROW, gather_rows, match_stamps
from ..sequence import Sequence
from .base import LoadOptions

DETECTION_TYPES = ("vision_msgs/msg/Detection2D", "vision_msgs/msg/Detection2DArray")


def load_bag(path: Path, label_topic: str | None, options: LoadOptions) -> Sequence | None:
    """A message labels the frame nearest to its stamp. Return None if no topic is named and the bag has none."""
    bag = Bag(path)
    images = BagImages(bag, options.topic)
    if label_topic is None and not set(DETECTION_TYPES) & set(bag.topic_types.values()):
        return None
    label_topic = bag.select_topic(label_topic, DETECTION_TYPES, "ground truth (Detection2D)", "--truth")
    origin = f"{path}:{label_topic}"
    object_id = None if options.object_id == ALL_OBJECTS else options.object_id
    label_stamps = []
    label_boxes = []
    for bag_message in bag.read_messages(label_topic):
        if (message := bag_message.message) is None:
            raise InputError(f"{origin} has a message that is not a valid {bag.topic_types[label_topic]}")
        detections = getattr(message, "detections", [message])
        if object_id is None and detections:
            object_id = getattr(detections[0], "id", "")
        boxes = [get_box(detection.bbox) for detection in detections if getattr(detection, "id", "") == object_id]
        if boxes or hasattr(message, "detections"):
            label_stamps.append(bag_message.nanoseconds)
            label_boxes.append(boxes[0] if boxes else (np.nan,) * 4)
    if not label_boxes:
        raise InputError(f"{origin} has no detection with the id {object_id!r}")
    matches, _ = match_stamps(
        np.array(images.read_stamps()) / NANOSECONDS_PER_SECOND, np.array(label_stamps) / NANOSECONDS_PER_SECOND
    )
    ground_truth = gather_rows(np.array(label_boxes, float), matches, np.nan)
    ground_truth[~has_area(ground_truth)] = np.nan
    return Sequence(path.stem, path, ground_truth, matches != NO_ROW, origin, images.topic)
