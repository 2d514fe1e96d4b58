"""The tracks as one ImageMarker, which Foxglove draws over the camera image."""

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import ImageMarker

from ..media.drawing import CANDIDATE_COLOR, STATE_COLORS
from ..tracking.track import Track

LINE_WIDTH = 2.0
EDGE_ENDPOINTS = ((0, 0), (1, 0), (1, 0), (1, 1), (1, 1), (0, 1), (0, 1), (0, 0))
"""In sides of the box."""


def create_annotations(header: Header, tracks: list[Track]) -> ImageMarker:
    boxes = [(track.box, STATE_COLORS[track.state]) for track in tracks]
    boxes += [(track.candidate, CANDIDATE_COLOR) for track in tracks if track.candidate]
    points = []
    colors = []
    for (x, y, w, h), (blue, green, red) in boxes:
        points += [Point(x=float(x + column * w), y=float(y + row * h)) for column, row in EDGE_ENDPOINTS]
        colors += [ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)] * len(EDGE_ENDPOINTS)
    return ImageMarker(
        header=header,
        type=ImageMarker.LINE_LIST,
        scale=LINE_WIDTH,
        outline_color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
        points=points,
        outline_colors=colors,
    )
