"""Video clips with several objects: `CLIP/video.mp4`, `CLIP/labels.json` and optionally `CLIP/masks/INDEX.png`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...media.sources.factory import open_source
from .base import FileIndex, Label, LabeledImage, read_index_mask, read_json

VIDEO_NAME = "video.mp4"


def find_label_files(files: FileIndex) -> list[Path]:
    return [path for path in files.paths if path.name == "labels.json" and path.with_name(VIDEO_NAME).is_file()]


def read_images(files: FileIndex, label_paths: list[Path]) -> Iterator[LabeledImage]:
    for path in label_paths:
        clip_name = path.parent.name if path.parent == files.directory else files.get_relative_name(path.parent)
        boxes_by_frame = _read_boxes(path)
        mask_paths = {int(mask.stem): mask for mask in path.parent.glob("masks/*.png") if mask.stem.isdecimal()}
        for stamped in open_source(path.with_name(VIDEO_NAME)).read_frames():
            if not (boxes := boxes_by_frame.pop(stamped.frame_index, None)):
                continue
            image = stamped.frame.get_bgr()
            object_ids = (
                read_index_mask(mask_paths[stamped.frame_index], image) if stamped.frame_index in mask_paths else None
            )
            yield image, [Label(f"{clip_name}/{id}", box, _select_mask(object_ids, id)) for id, box in boxes.items()]
        if boxes_by_frame:
            raise InputError(f"{path} labels frame {min(boxes_by_frame)}, which its {VIDEO_NAME} does not have")


def _read_boxes(path: Path) -> dict[int, dict[str, tuple[float, ...]]]:
    content = read_json(path)
    boxes_by_frame: dict[int, dict[str, tuple[float, ...]]] = defaultdict(dict)
    try:
        for object_id, boxes in content.items():
            for frame_index, (x, y, w, h) in boxes.items():
                boxes_by_frame[int(frame_index)][object_id] = (float(x), float(y), float(w), float(h))
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path} must map each object id to frame indices, and each index to [x, y, w, h]") from error
    return boxes_by_frame


def _select_mask(object_ids: np.ndarray | None, object_id: str) -> np.ndarray | None:
    if object_ids is None or not object_id.isdecimal():
        return None
    mask = object_ids == int(object_id)
    return mask.view(np.uint8) if mask.any() else None
