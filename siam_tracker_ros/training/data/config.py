"""The distribution of training samples."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SourceWeights:
    """Relative frequencies of the kinds of target. A kind that the data sets lack is skipped."""

    pasted_still: float = 0.24
    pasted_video: float = 0.12
    pasted_shape: float = 0.02
    """A textured ellipse or rectangle."""
    video: float = 0.36
    still: float = 0.22
    patch: float = 0.04
    """An arbitrary box in a photo, so that the network cannot rely on saliency."""


@dataclass(frozen=True)
class LayoutConfig:
    """Fields named `*_probability` are per sample, unless their description says otherwise."""

    sources: SourceWeights = field(default_factory=SourceWeights)
    absence_probability: float = 0.15
    same_image_negative_probability: float = 0.7
    """An absent target is replaced by another object of one of its own images, if there is one."""
    same_class_negative_probability: float = 0.7
    """Failing that, by an object of its class instead of an arbitrary patch."""
    occluder_probability: float = 0.22
    full_occlusion_probability: float = 0.1
    pasted_distractor_probability: float = 0.18
    """For a target in its own image. Pasted targets get `distractor_counts`."""
    distractor_counts: tuple[int, ...] = (0, 1, 1, 2, 2, 3)
    recolored_copy_probability: float = 0.3
    """Per distractor: it is the target itself in other colors."""
    same_class_distractor_probability: float = 0.75
    foreground_distractor_probability: float = 0.35
    persistent_distractor_probability: float = 0.4
    """Per background distractor: it also appears in the first template."""
    box_error_probability: float = 0.3
    """The previous box has grown or shrunk, which affects the crops of the recent results and of the search."""
    drift_probability: float = 0.11
    """The recent results are centered on a distractor or on the background; only the first template is right."""
    absent_drift_probability: float = 0.3
    drift_to_distractor_probability: float = 0.75
    loose_box_probability: float = 0.6
    """All boxes of the sample have the same margins, as one user's boxes do."""
    scale_sigma: float = 0.11
    large_scale_sigma: float = 0.38
    large_scale_probability: float = 0.15
    offset_sigma: float = 0.07
    """Of the target's position, as a ratio of the search crop's size."""
    large_offset_sigma: float = 0.22
    large_offset_probability: float = 0.5
    max_offset: float = 0.42
    frame_edge_probability: float = 0.07
    crosshair_probability: float = 0.05
    roll_probability: float = 0.05
    """The first template is rotated by any angle."""
    video_tint_probability: float = 0.6
    still_tint_probability: float = 0.25
    haze_probability: float = 0.4
    """A pasted object is blended toward the background's mean color, as real objects share their scene's light."""
    part_probability: float = 0.13
    """The box of an upright pasted object contains only its top, such as a person's head."""
    background_change_probability: float = 0.5


@dataclass(frozen=True)
class PhotometricConfig:
    grayscale_probability: float = 0.07
    lighting_sigma: float = 0.18
    first_lighting_change_probability: float = 0.7
    sudden_lighting_change_probability: float = 0.12
    """The search crop is lit independently of the recent results."""
    flicker_sigma: float = 0.06
    low_resolution_probability: float = 0.33
    min_context_pixels: float = 19.0
    """The lowest simulated resolution, in camera pixels across the context square."""
    first_resolution_sigma: float = 0.4
    motion_blur_probability: float = 0.1
    """Per crop, as are the following."""
    max_motion_blur: float = 0.075
    """Half the length of the streak, as a ratio of the context size."""
    shadow_probability: float = 0.25
    noise_probability: float = 0.25
    compression_probability: float = 0.2
