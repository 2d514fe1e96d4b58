"""The tuned values of the tracking loop, by stage. Each is a setting named `section.field`.

Distances are in context sides (see `tracking.crop.compute_context_size`); one is about two target widths. The slow and
the fast average are exponential moving averages of the target's own scores.
"""

from dataclasses import Field, dataclass, fields
from typing import Any

from .schema import Schema, setting


@dataclass(frozen=True)
class DecodingConfig(Schema):
    """From a response map to candidate boxes."""

    min_score_ratio: float = setting(0.35, "Cells below this ratio of the best score are ignored.", 0, 1)
    max_cells: int = setting(16, "Maximum number of cells that are decoded.", 1, 1000)
    voting_iou: float = setting(0.6, "IoU above which a suppressed box is averaged into the better one.", 0, 1)
    same_object_iou: float = setting(0.3, "IoU above which two boxes of one target's search show one object.", 0, 1)


@dataclass(frozen=True)
class LocalSearchConfig(Schema):
    """The search around the predicted position."""

    steady_confidence: float = setting(0.45, "Minimum confidence for the small crop in the next frame.", 0, 1)
    steady_distance: float = setting(0.2, "Longer moves are jumps, and need the full crop in the next frame.", 0, 10)
    small_crop_reach: float = setting(0.24, "Distance in the small crop that triggers a recentered pass.", 0, 10)
    full_crop_reach: float = setting(0.45, "Distance in the full crop that triggers a recentered pass.", 0, 10)
    wide_zoom: float = setting(1.7, "Zoom-out of the expanded search on the full crop.", 1, 10)
    wide_small_zoom: float = setting(2.2, "Zoom-out of the expanded search on the small crop.", 1, 10)
    second_pass_margin: float = setting(
        0.05, "Score that an expanded search must gain, and that a recentered pass may lose.", 0, 1
    )
    color_check_ratio: float = setting(0.85, "Below this ratio of the fast average, color rescoring applies.", 0, 2)


@dataclass(frozen=True)
class MotionConfig(Schema):
    """The constant-velocity model."""

    smoothing: float = setting(0.4, "Weight of the latest displacement in the velocity.", 0, 1)
    prediction_gain: float = setting(
        0.3, "Fraction of the velocity that moves the search; below 1 as cameras often follow the target.", 0, 2
    )
    dropped_gap: int = setting(4, "Frame intervals between images from which the full velocity applies.", 1, 1000)
    max_gap: int = setting(12, "Maximum number of frames that a position is extrapolated.", 1, 1000)
    burst_ratio: float = setting(0.35, "Stamps closer than this ratio of the mean interval are one burst.", 0, 1)
    outlier_gap: float = setting(30.0, "Frame intervals beyond which a stamp needs the next one's support.", 2, 1e9)


@dataclass(frozen=True)
class SizeConfig(Schema):
    """The size of the reported box."""

    reported_rate: float = setting(0.5, "Weight of the latest measurement in the reported size.", 0, 1)
    max_correction: float = setting(1.18, "Bound on the size correction factors from the first frame.", 1, 3)
    min_context_size: float = setting(
        16.0, "Context side in pixels below which a shrunken target is uncertain.", 0, 1000
    )
    shrink_ratio: float = setting(0.5, "Ratio of its first size below which a target counts as shrunken.", 0, 1)


@dataclass(frozen=True)
class ConfidenceConfig(Schema):
    """From scores to a confidence and a mode."""

    slow_rate: float = setting(0.1, "Update rate of the slow average.", 0, 1)
    fast_rate: float = setting(0.45, "Update rate of the fast average.", 0, 1)
    initial_rate: float = setting(0.9, "Both averages start at this ratio of the first score.", 0, 1)
    decay_rate: float = setting(0.01, "Rate per miss at which the slow average decays to `decay_floor`.", 0, 1)
    decay_floor: float = setting(0.68, "Limit of that decay.", 0, 1)
    second_peak_weight: float = setting(0.25, "Confidence lost to a second peak of equal score.", 0, 1)
    max_misses: int = setting(4, "Consecutive misses that make the target lost.", 2, 1000)
    coasting_score: float = setting(0.15, "Minimum score of a weak peak that the box follows during misses.", 0, 1)
    coasting_distance: float = setting(0.5, "Maximum distance of that peak.", 0, 10)


@dataclass(frozen=True)
class AppearanceConfig(Schema):
    """Templates, attention, color histograms and re-ID embeddings."""

    fading_ratio: float = setting(0.92, "Below this ratio of the slow average, `fading_interval` applies.", 0, 2)
    fading_interval: int = setting(3, "Frames between template updates while the score falls.", 1, 1000)
    template_count: int = setting(3, "Recent template states kept for re-detection.", 1, 100)
    embedding_count: int = setting(8, "Recent re-ID embeddings kept in the target's gallery.", 1, 1000)
    plain_feature_gain: float = setting(2.0, "Factor on cosine distances of a model without a re-ID head.", 0, 100)
    min_color_similarity: float = setting(0.8, "Bhattacharyya coefficient below which a score is lowered.", 0, 1)
    color_weight: float = setting(0.3, "Fraction of the score lost per unit of coefficient below that.", 0, 1)
    reorder_ratio: float = setting(1.3, "Relative gain from color that puts the second peak first.", 1, 100)
    attention_ridge: float = setting(0.1, "Ridge weight, relative to a cell's mean squared feature norm.", 0, 100)
    attention_sigma: float = setting(0.25, "Sigma of the Gaussian label, relative to the target's side.", 0, 10)
    attention_shift: float = setting(0.375, "Offset of the attention's shifted crops, in template sides.", 0, 2)


@dataclass(frozen=True)
class AssociationConfig(Schema):
    """Conflicts between targets."""

    conflict_iou: float = setting(0.5, "IoU above which two targets claim one object.", 0, 1)
    proximity_iou: float = setting(0.15, "IoU above which both targets suspend velocity and template updates.", 0, 1)


@dataclass(frozen=True)
class DistractorConfig(Schema):
    """Mining, following and remembering objects that are not the target."""

    mining_interval: int = setting(10, "Frames between mining steps.", 1, 100000)
    mining_zoom: float = setting(1.5, "Zoom-out of the wide mining step.", 1, 10)
    min_score: float = setting(0.15, "Minimum score of a distractor.", 0, 1)
    max_target_iou: float = setting(0.1, "A distractor has less IoU with the target, unless they cross.", 0, 1)
    gallery_size: int = setting(32, "Maximum number of distractor embeddings.", 1, 1000)
    follow_ratio: float = setting(0.5, "Ratio of the slow average from which a distractor is followed.", 0, 10)
    follow_distance: float = setting(1.5, "Maximum distance from the target of a followed distractor.", 0, 100)
    follow_interval: int = setting(4, "Frames between searches for a followed distractor.", 1, 1000)
    follow_timeout: int = setting(8, "Frames without a match after which it is no longer followed.", 1, 1000)
    release_margin: float = setting(
        0.1, "Re-ID margin toward the target at which a box on a followed distractor may be the target.", 0, 2
    )
    reference_size: int = setting(720, "Longer side of the stored reference frame, in pixels.", 16, 32000)


@dataclass(frozen=True)
class ProposalConfig(Schema):
    """Ranking regions of the whole frame by histogram back-projection."""

    thumbnail_size: int = setting(160, "Maximum side of the thumbnail, in pixels.", 16, 4096)
    min_target_size: int = setting(6, "Thumbnail pixels across the target from which it is coarsened.", 1, 1000)
    score_floor: float = setting(20.0, "Added to back-projections of 0 to 255; higher explores more.", 0.001, 1000)
    suppression_radius: float = setting(0.6, "Half side of the region that a search suppresses.", 0, 10)
    short_penalty: float = setting(3.0, "Suppression of a region that was just searched.", 0, 1000)
    short_decay: float = setting(0.9, "Its decay factor per proposal.", 0, 1)
    long_penalty: float = setting(0.2, "Suppression that accumulates with each search of a region.", 0, 1000)
    long_decay: float = setting(0.99, "Its decay factor per proposal.", 0, 1)


@dataclass(frozen=True)
class RedetectionConfig(Schema):
    """The search for a lost target. Margins are log-likelihood ratios, relative to the acceptance threshold."""

    tile_count: int = setting(2, "Search crops per lost frame, in one batch. Raise it on a GPU.", 2, 64)
    full_tiles: bool = setting(False, "Always use the full crop for proposals. Enable it on a GPU.")
    global_zooms: tuple[float, ...] = setting((1.0, 1.4, 1.0, 0.7, 1.0, 1.0, 2.0), "Zoom cycle of proposals.", 0.1, 10)
    local_zooms: tuple[float, ...] = setting((1.0, 1.2, 1.7, 1.0, 1.4), "Zoom cycle near the loss.", 0.1, 10)
    local_interval: int = setting(3, "Frames between searches near the loss.", 1, 1000)
    min_score: float = setting(0.3, "Minimum score of a box that starts or continues a hypothesis.", 0, 1)
    max_hypotheses: int = setting(8, "Maximum number of hypotheses.", 1, 1000)
    priority_margin: float = setting(2.0, "A hypothesis within this margin is verified in every frame.", 0, 100)
    priority_count: int = setting(6, "Verifications after which it takes turns with the others.", 1, 1000)
    revisit_interval: int = setting(4, "Frames between verifications of any other plausible hypothesis.", 1, 1000)
    timeout: int = setting(12, "Frames after which an unverified or rejected hypothesis expires.", 1, 1000)
    retry_gain: float = setting(0.08, "Score gain for which a rejected hypothesis is verified again.", 0, 1)


@dataclass(frozen=True)
class VerifierConfig(Schema):
    """Coefficients of the logistic regression that `siam-tracker fit-verifier` stores in a model directory."""

    bias: float = setting(-10.56, "Intercept.", -1000, 1000)
    score: float = setting(6.33, "The network's score.", -1000, 1000)
    slow_average: float = setting(-12.89, "The target's slow average score.", -1000, 1000)
    color: float = setting(1.50, "Best Bhattacharyya coefficient with the target's histograms.", -1000, 1000)
    first_similarity: float = setting(2.54, "Re-ID similarity to the first template.", -1000, 1000)
    best_similarity: float = setting(6.50, "Best re-ID similarity to the target's gallery.", -1000, 1000)
    distractor_margin: float = setting(3.24, "That similarity minus the best one to a distractor.", -1000, 1000)
    size_change: float = setting(-0.36, "Absolute log ratio of the size to the target's.", -1000, 1000)
    log_size: float = setting(2.14, "Log of the context side in pixels, up to 64.", -1000, 1000)


@dataclass(frozen=True)
class AcceptanceConfig(Schema):
    """The false-alarm budget. Evidence and thresholds are log-likelihood ratios from the verifier."""

    base_threshold: float = setting(-0.5, "Threshold at the last position, directly after the loss.", -100, 100)
    area_weight: float = setting(0.3, "Threshold added per log of the area that the target can have reached.", 0, 100)
    time_weight: float = setting(2.4, "Threshold added per log of the squared time absent.", 0, 100)
    time_scale: float = setting(60.0, "Frames absent that count as one unit of time and of radius.", 1, 1e6)
    certain_threshold: float = setting(5.0, "Evidence that always suffices if no other object came close.", -100, 100)
    clutter_margin: float = setting(2.0, "Evidence by which it must exceed every earlier hypothesis.", 0, 100)
    clutter_delay: int = setting(30, "Frames after which a hypothesis counts as earlier.", 1, 100000)
    reach_penalty: float = setting(2.5, "Threshold added for an object first seen beyond the target's reach.", 0, 100)
    reach_radius: float = setting(0.2, "The reach at the moment of the loss.", 0.001, 100)
    reach_speed: float = setting(0.03, "Its growth per frame.", 0, 100)
    reach_frames: int = setting(25, "Frames absent after which any position is within reach.", 0, 100000)
    min_margin: float = setting(0.1, "Re-ID margin over the distractors that is needed beyond `reach_radius`.", -2, 2)
    offer_threshold: float = setting(-0.5, "Evidence from which a hypothesis is offered as a candidate.", -100, 100)
    reject_threshold: float = setting(-2.0, "Evidence below which a hypothesis is rejected.", -100, 100)
    min_count: int = setting(2, "Verifications that a re-detection needs.", 1, 1000)
    noise: float = setting(1.0, "Deducted from the evidence, divided by the root of the verification count.", 0, 100)
    evidence_rate: float = setting(0.25, "Minimum weight of the latest verification in the evidence.", 0, 1)


@dataclass(frozen=True)
class ProbationConfig(Schema):
    """Verifying the identity of a target that the local search still follows."""

    jump_iou: float = setting(0.2, "A match with less IoU with the last and the predicted box starts it.", 0, 1)
    threshold: float = setting(1.0, "Verifier result at a template update below which it starts.", -100, 100)
    min_drop: float = setting(1.0, "The threshold is at least this far below the target's average result.", 0, 1000)
    max_drop: float = setting(1.7, "The threshold is at most this far below it.", 0, 1000)
    average_rate: float = setting(0.2, "Update rate of that average.", 0, 1)
    hysteresis: float = setting(0.5, "Evidence above the threshold that ends it.", 0, 100)
    jump_margin: float = setting(1.0, "Further evidence that is needed after a jump.", 0, 100)
    fail_margin: float = setting(
        3.5, "After a miss or a jump, evidence this far below the threshold is a miss.", 0, 1000
    )
    interval: int = setting(3, "Frames between verifications while the motion is continuous.", 1, 1000)
    max_frames: int = setting(30, "Frames of continuous motion after which a new appearance is adopted.", 1, 100000)
    adopt_margin: float = setting(1.0, "After a miss, the evidence must then be within this of the threshold.", 0, 1000)


@dataclass(frozen=True)
class OverlayConfig(Schema):
    """Detecting burnt-in graphics, such as a crosshair, near the target. Levels are of 255."""

    interval: int = setting(3, "Frames between checks after `init`; 0 disables the detection.", 0, 1000)
    initial_frames: int = setting(21, "Frames after `init` for which that interval applies.", 0, 100000)
    later_interval: int = setting(10, "Frames between later checks.", 1, 1000)
    max_line_width: int = setting(6, "Maximum width of a line, in pixels.", 1, 100)
    min_line_length: int = setting(11, "Minimum length of a horizontal and of a vertical line, in pixels.", 1, 100)
    min_contrast: int = setting(70, "Minimum difference between a line and both of its sides.", 1, 255)
    static_tolerance: int = setting(12, "Maximum change of a line's pixel over time.", 0, 255)
    min_change: int = setting(30, "Minimum change of the pixels beside it.", 1, 255)
    min_pixel_count: int = setting(12, "Minimum number of such pixels.", 1, 100000)


@dataclass(frozen=True)
class Tuning:
    decoding: DecodingConfig
    search: LocalSearchConfig
    motion: MotionConfig
    size: SizeConfig
    confidence: ConfidenceConfig
    appearance: AppearanceConfig
    association: AssociationConfig
    distractors: DistractorConfig
    proposals: ProposalConfig
    redetection: RedetectionConfig
    verifier: VerifierConfig
    acceptance: AcceptanceConfig
    probation: ProbationConfig
    overlay: OverlayConfig

    @classmethod
    def get_sections(cls) -> dict[str, Any]:
        """Map each section's name to its schema."""
        return {entry.name: entry.type for entry in fields(cls)}

    @classmethod
    def get_fields(cls) -> dict[str, Field]:
        sections = cls.get_sections().items()
        return {f"{section}.{entry.name}": entry for section, schema in sections for entry in fields(schema)}

    @classmethod
    def from_mapping(cls, values: dict[str, Any]) -> "Tuning":
        """Return the defaults, overridden by `values` with dotted names."""
        overrides: dict[str, dict[str, Any]] = {section: {} for section in cls.get_sections()}
        for name, value in values.items():
            section, _, field_name = name.partition(".")
            overrides[section][field_name] = value
        return cls(**{section: schema(**overrides[section]) for section, schema in cls.get_sections().items()})
