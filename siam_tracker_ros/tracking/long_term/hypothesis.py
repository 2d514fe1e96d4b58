"""An object that may be the lost target."""

import math
from dataclasses import dataclass, field

from ...engines.base import DeviceArray
from ..appearance.template_store import TemplateState
from ..scored_box import ScoredBox
from .acceptance import Evidence
from .verifier import VerifierInputs


@dataclass(eq=False)
class Hypothesis:
    box: ScoredBox
    template: TemplateState
    """The template that found it, and that follows it."""
    frame_index: int
    """Of its creation or its latest verification."""
    distance: float = math.inf
    """Its closest approach to the target's expected position, in context sides."""
    reach_penalty: float = 0.0
    evidence: Evidence = field(default_factory=Evidence)
    log_ratio: float = -math.inf
    """Of the latest verification."""
    inputs: VerifierInputs | None = None
    embedding: DeviceArray | None = None
    distractor_embedding: DeviceArray | None = None
    """Set if this object was visible at the same time as the target. It is then never accepted or offered."""
    is_reference_checked: bool = False
