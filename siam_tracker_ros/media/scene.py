"""A generated flight for the demo and the tests: a van drives over fields and through a tunnel."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from ..tracking.frame import Frame
from ..tracking.track import Box
from .sources.base import Source, StampedFrame

WIDTH, HEIGHT = 640, 360
WORLD_WIDTH, WORLD_HEIGHT = 1500, 520
VAN_PIXELS_PER_FRAME = 4.0
TUNNEL_X_RANGE = (700, 860)
VAN_SIZE = (60, 30)


def _get_road_y(x: float) -> float:
    return WORLD_HEIGHT / 2 + 70 * math.sin(x / 170)


def _render_vehicle(color: tuple[int, int, int], roof_color: tuple[int, int, int]) -> np.ndarray:
    width, height = VAN_SIZE
    body = np.zeros((height, width, 4), np.uint8)
    cv2.rectangle(body, (4, 4), (width - 5, height - 5), (*color, 255), -1)
    cv2.rectangle(body, (4, 4), (width - 5, height - 5), (*color, 255), 8)
    cv2.rectangle(body, (40, 4), (47, height - 5), (50, 35, 25, 255), -1)
    cv2.rectangle(body, (7, 5), (36, height - 6), (*roof_color, 255), -1)
    cv2.circle(body, (21, height // 2), 5, (*color, 255), -1)
    return body


class Scene(Source):
    def __init__(self, frame_count: int = 240, seed: int = 0) -> None:
        super().__init__("the demo scene", frame_count)
        rng = np.random.default_rng(seed)

        def generate_texture(cell_size: int, deviation: float) -> np.ndarray:
            coarse = rng.normal(0, deviation, (WORLD_HEIGHT // cell_size, WORLD_WIDTH // cell_size, 1)) * (0.6, 1, 1.1)
            return cv2.resize(coarse.astype(np.float32), (WORLD_WIDTH, WORLD_HEIGHT), interpolation=cv2.INTER_CUBIC)

        self._ground = cv2.convertScaleAbs(
            generate_texture(90, 22) + generate_texture(12, 7) + generate_texture(3, 6) + np.array((70, 135, 105))
        )
        for x, y, radius in rng.integers((0, 0, 7), (WORLD_WIDTH, WORLD_HEIGHT, 18), (130, 3)).tolist():
            cv2.circle(self._ground, (x + 4, y + 4), radius, (35, 60, 40), -1, cv2.LINE_AA)
            cv2.circle(self._ground, (x, y), radius, (40, 80 + 2 * radius, 50), -1, cv2.LINE_AA)
        road = np.array([(x, _get_road_y(x)) for x in range(0, WORLD_WIDTH + 1, 20)], np.int32)
        cv2.polylines(self._ground, [road], False, (95, 95, 98), 92, cv2.LINE_AA)
        cv2.polylines(
            self._ground,
            list(road[: -(len(road) % 2) or None].reshape(-1, 2, 2)),
            False,
            (215, 215, 215),
            2,
            cv2.LINE_AA,
        )
        self._hill = cv2.convertScaleAbs(generate_texture(30, 14) + generate_texture(4, 9) + np.array((85, 120, 135)))[
            :, slice(*TUNNEL_X_RANGE)
        ]
        self._van = _render_vehicle((40, 45, 215), (235, 235, 240))
        self._distractor = _render_vehicle((170, 110, 30), (140, 85, 25))

    def _get_camera_origin(self, frame_index: int) -> tuple[int, int]:
        return round(min(2.7 * frame_index, WORLD_WIDTH - WIDTH)), round(80 + 30 * math.sin(frame_index / 23))

    def _get_vehicle_transform(self, x: float, lane_offset: float, frame_index: int) -> np.ndarray:
        """The affine transform from a vehicle's pixels to the frame's."""
        left, top = self._get_camera_origin(frame_index)
        matrix = cv2.getRotationMatrix2D(
            (VAN_SIZE[0] / 2, VAN_SIZE[1] / 2), -math.degrees(math.atan(_get_road_y(x + 1) - _get_road_y(x))), 1
        )
        return matrix + np.array(
            [(0, 0, x - left - VAN_SIZE[0] / 2), (0, 0, _get_road_y(x) + lane_offset - top - VAN_SIZE[1] / 2)]
        )

    def _get_van_x(self, frame_index: int) -> float:
        return 160 + VAN_PIXELS_PER_FRAME * frame_index

    def box(self, frame_index: int) -> Box:
        """The van's ground-truth box, even while it is occluded."""
        outline = np.array(
            [(2, 2, 1), (VAN_SIZE[0] - 2, 2, 1), (2, VAN_SIZE[1] - 2, 1), (VAN_SIZE[0] - 2, VAN_SIZE[1] - 2, 1)]
        )
        corners = outline @ self._get_vehicle_transform(self._get_van_x(frame_index), 22, frame_index).T
        return Box(*(corners.min(0) - 1).round(1).tolist(), *(np.ptp(corners, axis=0) + 2).round(1).tolist())

    def get_occluded_ratio(self, frame_index: int) -> float:
        """The fraction of the van's length that is in the tunnel."""
        x = self._get_van_x(frame_index)
        return (
            max(0, min(x + VAN_SIZE[0] / 2, TUNNEL_X_RANGE[1]) - max(x - VAN_SIZE[0] / 2, TUNNEL_X_RANGE[0]))
            / VAN_SIZE[0]
        )

    def picture(self, frame_index: int) -> np.ndarray:
        """Render one BGR image."""
        left, top = self._get_camera_origin(frame_index)
        image = self._ground[top : top + HEIGHT, left : left + WIDTH].copy()
        for body, x, lane_offset in (
            (self._distractor, 640 - 3.0 * frame_index, -22),
            (self._van, self._get_van_x(frame_index), 22),
        ):
            warped = cv2.warpAffine(body, self._get_vehicle_transform(x, lane_offset, frame_index), (WIDTH, HEIGHT))
            cv2.copyTo(cv2.cvtColor(warped, cv2.COLOR_BGRA2BGR), cv2.inRange(warped[..., 3], 128, 255), image)  # type: ignore[call-overload]
        start, end = np.clip(np.subtract(TUNNEL_X_RANGE, left), 0, WIDTH)
        hill_offset = start + left - TUNNEL_X_RANGE[0]
        image[:, start:end] = self._hill[top : top + HEIGHT, hill_offset : hill_offset + end - start]
        return image

    def read_frames(self, start_index: int = 0) -> Iterator[StampedFrame]:
        for frame_index in range(start_index, self.frame_count or 0):
            yield StampedFrame(frame_index, self.get_nominal_nanoseconds(frame_index), Frame(self.picture(frame_index)))
