"""Moves networks between memory and model directories."""

import copy
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from ..errors import ModelError
from ..model_store.directory import ModelDirectory, write_model
from ..model_store.hub import HUB_BACKBONES
from ..model_store.manifest import BACKBONE_ROLE, WEIGHTS_ROLE
from .graphs import build_graphs
from .network import SiameseNetwork, create_network


def load_network(model: ModelDirectory) -> SiameseNetwork:
    # Creating a network draws random numbers, which must not disturb the host program's generator.
    with torch.random.fork_rng(devices=[]):
        network = create_network(model.architecture)
    try:
        if BACKBONE_ROLE in model.linked_roles:
            pretrained = safetensors.torch.load(model.read_file(BACKBONE_ROLE))
            network.backbone.load_state_dict(pretrained, strict=False)
        network.load_stored_weights(safetensors.torch.load(model.read_file(WEIGHTS_ROLE)))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise ModelError(f"cannot load {model.get_path(WEIGHTS_ROLE)}: {error}") from error
    return network.eval()


def save_network(
    network: SiameseNetwork,
    path: Path,
    settings: dict[str, Any],
    provenance: dict[str, Any],
    calibration: tuple[torch.Tensor, torch.Tensor] | None = None,
    backbone: bytes | None = None,
) -> ModelDirectory:
    """Write a model directory. With `calibration`, a batch of template and search crops, the graphs are 8-bit.

    `backbone` is the file of a hub backbone to store in the directory, so that the model needs no download.
    """
    # Imported here because tracking on CUDA loads networks without ONNX.
    from .export import export_graphs, link_weights
    from .quantization import export_quantized, optimize_graph

    network = copy.deepcopy(network).cpu().eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    hub_backbone = HUB_BACKBONES.get(network.architecture.backbone)
    tensors = network.get_stored_weights().items()
    weights = safetensors.torch.save(
        {name: (tensor.half() if hub_backbone else tensor).contiguous() for name, tensor in tensors}
    )
    contents = {WEIGHTS_ROLE: weights} | ({BACKBONE_ROLE: backbone} if backbone else {})
    if hub_backbone:
        files = {
            WEIGHTS_ROLE: ("network.", weights),
            BACKBONE_ROLE: ("network.backbone.", backbone or hub_backbone.read_weights()),
        }
        graphs = export_graphs(build_graphs(network), fold_constants=False)
        contents |= {name: link_weights(graph, files) for name, graph in graphs.items()}
    elif calibration is None:
        contents |= export_graphs(build_graphs(network))
    else:
        contents |= {name: optimize_graph(graph) for name, graph in export_quantized(network, *calibration).items()}
    return write_model(path, network.architecture, settings, contents, provenance, optimized=calibration is not None)
