"""Builds one target's search requests and decodes their responses."""

from ..model_store.architecture import Architecture
from .appearance.template_store import TemplateState, TemplateStore
from .batching import SearchCoroutine, SearchRequest, SearchResponse
from .context import FrameContext
from .frame import Frame
from .scored_box import ScoredBox
from .short_term.constraint import create_window
from .short_term.decoding import decode_candidates

CALIBRATION_SHIFTS = ((0.04, 0.015), (-0.04, -0.015), (-0.015, 0.07), (0.015, -0.07))
"""In context sides. They put the target at different positions within a cell."""
FLAT_WINDOW = 1.0
"""The relaxation at which the window favors no position."""


class Searcher:
    def __init__(self, architecture: Architecture, templates: TemplateStore) -> None:
        self._templates = templates
        self._full_crop = architecture
        self._small_crop = architecture.get_search_variants().get("glance", architecture)
        self._size_correction = (1.0, 1.0)

    def calibrate_size(self, context: FrameContext, box: ScoredBox) -> SearchCoroutine[None]:
        """Measure the network's size bias on the first box. Uncorrected, it would accumulate through the crops."""
        side = box.context_size
        centers = [box._replace(x=box.x + dx * side, y=box.y + dy * side) for dx, dy in CALIBRATION_SHIFTS]
        responses = yield [self.create_request(context.frame, center, small=True) for center in centers]
        measured = [self.decode_response(context, response, box)[0] for response in responses]
        limit = context.tuning.size.max_correction
        width_ratio = len(measured) * box.w / sum(result.w for result in measured)
        height_ratio = len(measured) * box.h / sum(result.h for result in measured)
        self._size_correction = min(max(width_ratio, 1 / limit), limit), min(max(height_ratio, 1 / limit), limit)

    def create_request(
        self,
        frame: Frame,
        region: ScoredBox,
        zoom: float = 1.0,
        mask: ScoredBox | None = None,
        small: bool = False,
        template: TemplateState | None = None,
    ) -> SearchRequest:
        """Request a search centered on `region`, for a target of `zoom` times its size."""
        architecture = self._small_crop if small else self._full_crop
        scale = zoom * region.context_size / architecture.context_size
        return SearchRequest(
            frame, region.x, region.y, scale, (template or self._templates.current).kernel, architecture, mask
        )

    def decode_response(
        self, context: FrameContext, response: SearchResponse, expected: ScoredBox, relaxation: float = 0.0
    ) -> list[ScoredBox]:
        window = create_window(response.request.architecture, relaxation)
        return decode_candidates(response, window, expected, self._size_correction, context.settings)
