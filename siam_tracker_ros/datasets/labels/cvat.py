"""CVAT's XML exports, for video (`<track>`) and for images (`<image>`)."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ...errors import InputError
from .table import LabelTable
from .text import read_xml


def read_cvat(path: Path) -> LabelTable:
    root = read_xml(path)
    entries = [(track.get("id"), box.get("frame"), box) for track in root.iter("track") for box in track.iter("box")]
    entries = entries or [
        (box.get("track_id") or box.get("label"), image.get("id"), box)
        for image in root.iter("image")
        for box in image.iter("box")
    ]
    if not entries:
        raise InputError(f"{path} has no CVAT boxes; export it as 'CVAT for video' or 'CVAT for images'")
    try:
        frame_numbers = np.array([int(frame or "") for _, frame, _ in entries])
        regions = np.array([_get_box(box) for _, _, box in entries])
    except (KeyError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: each box needs numbers in frame, xtl, ytl, xbr and ybr ({error})") from error
    object_ids = np.array([str(object_id) for object_id, _, _ in entries])
    return LabelTable(path, regions, frame_numbers, object_ids=object_ids, first_frame_number=0, omits_absences=True)


def _get_box(element: Element) -> np.ndarray:
    """Return the axis-aligned box around a box that may be rotated about its center."""
    if element.get("outside") == "1":
        return np.full(4, np.nan)
    x1, y1, x2, y2 = (float(element.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
    angle = np.radians(float(element.get("rotation", 0)))
    cosine, sine = np.abs([np.cos(angle), np.sin(angle)])
    width = cosine * (x2 - x1) + sine * (y2 - y1)
    height = sine * (x2 - x1) + cosine * (y2 - y1)
    return np.array([(x1 + x2 - width) / 2, (y1 + y2 - height) / 2, width, height])
