"""Chooses the source class for a path, a URL or a camera name. Each source's libraries are imported on demand."""

import re
from pathlib import Path

from ...errors import InputError
from .bag_files import METADATA_NAME, is_bag
from .base import DEFAULT_FRAME_RATE, Source
from .images import ImageFiles, list_images


def open_source(name: str | Path, topic: str | None = None, frame_rate: float = DEFAULT_FRAME_RATE) -> Source:
    """Open a video, an image directory, a bag, a camera or a URL.

    `topic` selects a bag's image topic. `frame_rate` is for image directories, which contain no stamps. Only a `str`
    can be a URL.
    """
    path = Path(name)
    is_url = isinstance(name, str) and re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", name) is not None
    is_camera = re.fullmatch(r"/dev/video\d+", str(name)) or (str(name).isdecimal() and not path.exists())
    if not (is_url or is_camera):
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if path.name == METADATA_NAME:
            path = path.parent
        if is_bag(path):
            from .rosbag import Bag, BagImages

            return BagImages(Bag(path), topic)
    if topic:
        raise InputError(f"the topic {topic} was given, but the source is not a bag")
    if is_url:
        from .network import open_url

        return open_url(str(name))
    if is_camera or path.is_char_device():
        from .camera import Camera

        return Camera(str(name))
    if not path.is_dir():
        from .video import open_video_file

        return open_video_file(path)
    if not (files := list_images(path)):
        raise InputError(f"{path} contains no images and no bag")
    return ImageFiles(str(path), files, frame_rate)
