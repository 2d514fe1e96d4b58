"""The network that a run starts from, and the tracking settings that belong with it."""

from dataclasses import replace
from typing import Any

from ..errors import SettingsError
from ..model_store.architecture import PRESETS, Architecture
from ..model_store.directory import MANIFEST_NAME, ModelDirectory, open_model
from ..model_store.hub import HUB_BACKBONES
from ..models.network import SiameseNetwork, create_network
from ..models.storage import load_network
from ..settings import PAPER_SETTINGS, PUBLISHED_SETTINGS
from .config import Stage, TrainingConfig

STAGE_BRANCHES = {Stage.BASELINE: "neither", Stage.TEMPLATE_BRANCH: "template", Stage.SEARCH_BRANCH: "both"}
VIT_SETTINGS = {"attention_views": 0}
"""Each shifted view would add a backbone pass to every init."""


def _copy_head(architecture: Architecture, trained: Architecture) -> Architecture:
    """A model keeps the head that it was trained with, although the preset's may have changed since."""
    if architecture.backbone != trained.backbone:
        return architecture
    return replace(
        architecture,
        head=trained.head,
        small_search_size=trained.small_search_size,
        embedding_dim=trained.embedding_dim,
    )


def _select_architecture(config: TrainingConfig, base: ModelDirectory | None) -> Architecture:
    stage = config.stage
    architecture = base.architecture if base and not config.preset else PRESETS[config.preset or "fast"]
    if base and base.architecture.backbone != architecture.backbone:
        raise SettingsError(
            f"{config.preset} needs the {architecture.backbone} backbone, which {config.base_model} does not have"
        )
    if stage is not Stage.WHOLE and not base:
        raise SettingsError(f"the stage {stage.value} continues from a trained model; pass one with --from")
    if stage in STAGE_BRANCHES:
        if not architecture.dual_branch:
            raise SettingsError(f"the stage {stage.value} is for --model dba or dba-r50")
        architecture = replace(architecture, dual_branch=STAGE_BRANCHES[stage])
    if base and stage is not Stage.WHOLE:
        architecture = _copy_head(architecture, base.architecture)
    if stage is Stage.IDENTITY:
        if architecture.backbone == "resnet50":
            raise SettingsError("the stage identity is for fast, dba and accurate; ResNet-50 has no re-ID head")
        architecture = replace(architecture, embedding_dim=architecture.embedding_dim or PRESETS["fast"].embedding_dim)
    if (config.output_directory / MANIFEST_NAME).exists():
        architecture = _copy_head(architecture, open_model(config.output_directory).architecture)
    return replace(architecture, widths=base.architecture.widths) if base else architecture


def initialize_network(config: TrainingConfig, base: ModelDirectory | None, is_resuming: bool) -> SiameseNetwork:
    network = create_network(architecture := _select_architecture(config, base))
    if base:
        weights = network.state_dict()
        # The updater's meaning depends on the head that reads its output.
        skipped = ("updater",) if architecture.head != base.architecture.head else ()
        for name, tensor in load_network(base).state_dict().items():
            if name in weights and weights[name].shape == tensor.shape and not name.startswith(skipped):
                weights[name] = tensor
        network.load_state_dict(weights)
    elif architecture.backbone in HUB_BACKBONES:
        if not config.pretrained:
            raise SettingsError(f"{config.preset} trains adapters on a frozen backbone, so it needs --pretrained")
        network.load_pretrained_backbone()
    elif config.pretrained and not is_resuming:
        network.load_pretrained_backbone()
    return network


def get_initial_settings(architecture: Architecture, base: ModelDirectory | None) -> dict[str, Any]:
    """Return the settings of the base model, or else the initial ones for this backbone."""
    if base:
        return base.settings
    if architecture.backbone == "resnet50":
        return PAPER_SETTINGS | PUBLISHED_SETTINGS["siamrpn" if architecture.anchors else "siamban"]
    return VIT_SETTINGS if architecture.backbone == "vit" else {}
