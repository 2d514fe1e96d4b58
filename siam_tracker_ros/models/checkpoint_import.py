"""Reads the public SiamBAN and SiamRPN++ ResNet-50 checkpoints."""

import pickle
import re
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from ..errors import ModelError
from ..model_store.architecture import PRESETS
from .network import SiameseNetwork, create_network

_BRANCHES = {"cls": "scores", "loc": "shapes"}
_LAYERS = {"conv_kernel": "template", "conv_search": "search", "head": "hidden"}
_FUSION = {"cls_weight": "score_weights", "loc_weight": "shape_weights", "loc_scale": "shape_scales"}
_LEVEL_WEIGHTS = {"head.score_weights", "head.shape_weights"}
MAX_REPORTED_NAMES = 6


def _translate_name(name: str) -> str:
    name = name.removeprefix("module.")
    if match := re.fullmatch(r"neck\.downsample(\d)\.downsample\.(.+)", name):
        return f"neck.levels.{int(match[1]) - 2}.{match[2]}"
    if match := re.fullmatch(r"(?:head\.box|rpn_head\.rpn)(\d)\.(cls|loc)\.(conv_kernel|conv_search|head)\.(.+)", name):
        own = f"head.{_BRANCHES[match[2]]}.{int(match[1]) - 2}.{_LAYERS[match[3]]}.{match[4]}"
        return own.replace("hidden.3.", "predict.")
    if match := re.fullmatch(r"(?:rpn_)?head\.(cls_weight|loc_weight|loc_scale)", name):
        return f"head.{_FUSION[match[1]]}"
    return name


def _read_tensors(file: Path) -> dict[str, Tensor]:
    try:
        content = torch.load(file, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError) as error:
        raise ModelError(f"{file} is not a PyTorch file of tensors only ({type(error).__name__})") from error
    if isinstance(content, dict):
        content = content.get("state_dict", content)
    if not isinstance(content, dict) or not all(isinstance(value, Tensor) for value in content.values()):
        raise ModelError(f"{file} contains no dictionary of tensors")
    return content


def read_checkpoint(file: Path) -> tuple[SiameseNetwork, str]:
    """Return the network and the name of the published model that it matches. Every tensor must match."""
    tensors = _read_tensors(file)
    foreign_names = {_translate_name(name): name for name in tensors}
    weights = {own: tensors[foreign] for own, foreign in foreign_names.items()}
    anchored = any("rpn_head." in name for name in tensors)
    architecture, kind = PRESETS["siamsdp"], "siamban"
    if anchored:
        architecture, kind = replace(PRESETS["dba-r50"], dual_branch=None), "siamrpn"
        if weights.get("neck.levels.0.0.weight", torch.empty(0)).shape[:1] == (128,):
            architecture, kind = replace(architecture, widths=(128, 256, 512)), "siamrpn-lt"
        elif not _LEVEL_WEIGHTS & weights.keys():
            kind = "siamrpn-otb"
    network = create_network(architecture)
    expected = network.state_dict()
    optional = {name for name in expected if name.startswith("updater.") or name.endswith("num_batches_tracked")}
    if kind == "siamrpn-otb":
        optional |= _LEVEL_WEIGHTS
    mismatches = {
        "missing (internal names)": sorted(expected.keys() - weights.keys() - optional),
        "unexpected": [foreign_names[name] for name in weights if name not in expected],
        "of the wrong shape": [
            f"{foreign_names[name]} {tuple(tensor.shape)}, not {tuple(expected[name].shape)}"
            for name, tensor in weights.items()
            if name in expected and tensor.shape != expected[name].shape
        ],
    }
    if messages := [
        f"{len(names)} {mismatch}: {', '.join(names[:MAX_REPORTED_NAMES])}"
        for mismatch, names in mismatches.items()
        if names
    ]:
        raise ModelError(f"{file} does not match the {kind} ResNet-50 network; tensors " + "; ".join(messages))
    network.load_state_dict(expected | weights)
    return network.eval(), kind
