"""RViz markers: a ray along each bearing, and an ellipsoid for each position's covariance."""

import math

from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..geometry.pose import scale_vector
from ..geometry.ranging import Position
from ..geometry.spatial_tracker import SpatialTrack
from ..media.drawing import STATE_COLORS
from ..tracking.track import State, Track
from .position_publishers import fill_vector

RAY_LENGTH_METERS = 5.0
"""For a track without a position."""
ELLIPSOID_DIAMETER_STD = 4.0


def create_markers(header: Header, spatial_tracks: list[SpatialTrack]) -> MarkerArray:
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for spatial_track in spatial_tracks:
        track = spatial_track.track
        position = spatial_track.position
        if track.state is State.LOST or not spatial_track.bearing:
            continue
        tip = position.point if position else scale_vector(spatial_track.bearing, RAY_LENGTH_METERS)
        ray = _create_marker(header, track, Marker.ARROW, Vector3(x=0.03, y=0.1, z=0.2), opacity=1.0)
        ray.points = [Point(), fill_vector(Point(), tip)]
        markers.append(ray)
        if position:
            markers.append(_create_ellipsoid(header, track, position))
    return MarkerArray(markers=markers)


def _create_marker(header: Header, track: Track, marker_type: int, scale: Vector3, opacity: float) -> Marker:
    blue, green, red = (value / 255 for value in STATE_COLORS[track.state])
    color = ColorRGBA(r=red, g=green, b=blue, a=opacity)
    return Marker(header=header, ns=track.id, id=marker_type, type=marker_type, scale=scale, color=color)


def _create_ellipsoid(header: Header, track: Track, position: Position) -> Marker:
    width = ELLIPSOID_DIAMETER_STD * position.lateral_std
    scale = Vector3(x=width, y=width, z=ELLIPSOID_DIAMETER_STD * position.radial_std)
    marker = _create_marker(header, track, Marker.SPHERE, scale, opacity=0.5)
    # The shortest rotation from the optical axis to the direction.
    x, y, z = position.direction
    norm = math.hypot(x, y, 1 + z)
    orientation = Quaternion(x=-y / norm, y=x / norm, z=0.0, w=(1 + z) / norm)
    marker.pose = Pose(position=fill_vector(Point(), position.point), orientation=orientation)
    return marker
