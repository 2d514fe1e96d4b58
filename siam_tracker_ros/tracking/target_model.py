"""Everything that is learned about one target, as the search strategies share it."""

from ..engines.base import Engine
from .appearance.encoder import TemplateEncoder
from .appearance.model import AppearanceModel
from .appearance.template_store import TemplateStore
from .context import FrameContext
from .scored_box import ScoredBox
from .searcher import Searcher
from .short_term.confidence import ConfidenceEstimator


class TargetModel:
    def __init__(self, engine: Engine, context: FrameContext, box: ScoredBox) -> None:
        self.encoder = TemplateEncoder(engine, context, box)
        self.templates = TemplateStore(engine, self.encoder, box, context.tuning.appearance.template_count)
        self.appearance = AppearanceModel(self.encoder.first, bool(engine.architecture.embedding_dim), context.tuning)
        self.searcher = Searcher(engine.architecture, self.templates)
        self.confidence = ConfidenceEstimator()
