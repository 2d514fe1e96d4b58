"""The architecture of a network, and the presets."""

from dataclasses import dataclass, replace

PADDING_VALUE = 114
"""The gray level of crop pixels outside the image. The light backbone subtracts it from its input."""
HEADS_BY_BACKBONE = {"light": ("dense-matching", "matching"), "vit": ("transformer",), "resnet50": ("correlation",)}
MAX_SIZE = 4096
_MIN_SIZES = {
    "template_size": 1,
    "search_size": 1,
    "context_size": 1,
    "small_search_size": 0,
    "embedding_dim": 0,
    "stride": 1,
}


@dataclass(frozen=True)
class Architecture:
    backbone: str
    """`light`, `vit` or `resnet50`."""
    head: str
    """`dense-matching` and `matching` are pixel-wise cross-attention, followed by dense or by depthwise convolutions.
    `correlation` is depthwise cross-correlation on each level. `transformer` attends to the templates inside the
    backbone."""
    template_size: int
    search_size: int
    context_size: int
    """Side of the target's context square (see `tracking.crop.compute_context_size`), in crop pixels."""
    anchors: tuple[tuple[float, float], ...] = ()
    """Width and height of each anchor. An empty tuple makes the head anchor-free."""
    dual_branch: str | None = None
    """Enables DBA-Siam's neck, and names the branches with attention: `neither`, `template` or `both`."""
    widths: tuple[int, ...] = (256, 256, 256)
    """Channel count of each level in the correlation head."""
    small_search_size: int = 0
    """Side of a smaller search crop at the same scale, used while tracking is steady; 0 if there is none."""
    embedding_dim: int = 0
    """Length of the re-ID embedding; 0 if the network has no re-ID head."""
    stride: int = 8
    """Crop pixels between adjacent cells of the response map."""

    def __post_init__(self) -> None:
        if self.head not in HEADS_BY_BACKBONE.get(self.backbone, ()):
            raise ValueError(f"there is no network with the backbone {self.backbone!r} and the head {self.head!r}")
        for name, minimum in _MIN_SIZES.items():
            if type(size := getattr(self, name)) is not int or not minimum <= size <= MAX_SIZE:
                raise ValueError(f"{name} must be an integer from {minimum} to {MAX_SIZE}, not {size!r}")

    def get_search_variants(self) -> dict[str, "Architecture"]:
        """Map the name of each search graph to this architecture at that graph's crop size."""
        small = {"glance": replace(self, search_size=self.small_search_size)} if self.small_search_size else {}
        return {"search": self} | small

    def get_template_grid(self, cell_count: int) -> tuple[float, float]:
        """Return the pitch and the first cell's offset from the crop center, for a template level of this side."""
        pitch = self.stride if self.head == "correlation" else self.template_size / cell_count
        return pitch, self._get_first_offset(self.template_size, cell_count)

    @property
    def has_matching_head(self) -> bool:
        return self.head in ("matching", "dense-matching")

    @property
    def level_count(self) -> int:
        return 2 if self.has_matching_head else 3

    @property
    def attention_count(self) -> int:
        """Number of attention matrices that a search takes from the first template."""
        return int(self.dual_branch == "both")

    @property
    def candidates_per_cell(self) -> int:
        return len(self.anchors) or 1

    @property
    def mask_upsampling(self) -> int:
        """Pixels of the training-time segmentation mask along one cell of the response map."""
        return round(self.stride / 4)

    @property
    def response_size(self) -> int:
        """Cells along one side of the response map."""
        if self.head == "correlation":
            return (self.search_size - self.template_size) // self.stride + 9
        return self.search_size // self.stride

    @property
    def first_cell_offset(self) -> float:
        """Position of the response map's first cell, in pixels from the search crop's center."""
        return self._get_first_offset(self.search_size, self.response_size)

    def _get_first_offset(self, crop_size: int, cell_count: int) -> float:
        # A padded convolution centers a cell on its first pixel; the other grids are symmetric.
        return 0.5 - crop_size / 2 if self.has_matching_head else -self.stride * (cell_count - 1) / 2


_LIGHT_ANCHORS = ((54, 18), (36, 36), (19, 54))
_SIAMRPN_ANCHORS = ((104, 32), (88, 40), (64, 64), (40, 80), (32, 96))
_FAST = Architecture("light", "dense-matching", 64, 128, 72, small_search_size=80, embedding_dim=96)

PRESETS = {
    "fast": _FAST,
    "accurate": Architecture("vit", "transformer", 112, 224, 112, small_search_size=154, embedding_dim=128, stride=14),
    "dba": replace(_FAST, anchors=_LIGHT_ANCHORS, dual_branch="both"),
    "siamsdp": Architecture("resnet50", "correlation", 127, 255, 127),
    "dba-r50": Architecture("resnet50", "correlation", 127, 255, 127, _SIAMRPN_ANCHORS, "both"),
}
