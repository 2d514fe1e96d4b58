"""A model on disk: `model.json`, and the weights and graphs that it names."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..atomic_write import write_atomically
from ..errors import ModelError
from ..settings import Settings
from .architecture import PRESETS, Architecture
from .hub import HUB_BACKBONES
from .manifest import (
    BACKBONE_ROLE,
    FORMAT_VERSION,
    WEIGHTS_ROLE,
    migrate_manifest,
    parse_architecture,
    serialize_architecture,
)

MANIFEST_NAME = "model.json"
BUNDLED_MODELS_DIRECTORY = Path(__file__).parents[1] / "weights"
_CREATION_COMMANDS = {
    "accurate": "siam-tracker train DATA... --model accurate --out DIRECTORY",
    "siamsdp": "siam-tracker import SIAMBAN.pth --out DIRECTORY",
    "dba-r50": "siam-tracker import SIAMRPN.pth --out BASE, then siam-tracker train --model dba-r50 --from BASE",
}


@dataclass(frozen=True)
class ModelDirectory:
    path: Path
    architecture: Architecture
    settings: dict[str, Any]
    """The tracking settings that belong with these weights."""
    files: dict[str, str]
    """File names of `weights` and of the graphs (see `models/graphs.py`). Each contains its content's hash."""
    provenance: dict[str, Any]
    optimized: bool = False
    """Whether ONNX Runtime has already optimized the graphs, so that they load without rewriting."""

    @property
    def linked_roles(self) -> tuple[str, ...]:
        """The roles of the safetensors files that the graphs refer to, instead of containing their weights."""
        return (WEIGHTS_ROLE, BACKBONE_ROLE) if self.architecture.backbone in HUB_BACKBONES else ()

    def get_path(self, role: str) -> Path:
        return self.path / self.files[role]

    def read_file(self, role: str) -> bytes:
        """Return a file's content, verified against the hash in its name. `backbone` may come from the hub."""
        if role == BACKBONE_ROLE and role not in self.files:
            return HUB_BACKBONES[self.architecture.backbone].read_weights()
        content = self.get_path(role).read_bytes()
        if self.files[role] != _get_file_name(role, content):
            raise ModelError(
                f"{self.get_path(role)} is damaged: its name does not match the role {role} and the hash of its content"
            )
        return content

    def merge_settings(self, overrides: dict[str, Any]) -> Settings:
        """Return the defaults, overridden by this model's settings and then by `overrides`."""
        return Settings(**Settings.check_names(self.settings | overrides))


def _get_file_name(role: str, content: bytes) -> str:
    suffix = "safetensors" if role in (WEIGHTS_ROLE, BACKBONE_ROLE) else "onnx"
    return f"{role}-{hashlib.sha256(content).hexdigest()[:10]}.{suffix}"


def open_model(model: str | os.PathLike) -> ModelDirectory:
    """Open a preset by name, or a model directory by path."""
    path = BUNDLED_MODELS_DIRECTORY / model if model in PRESETS else Path(model).expanduser()
    if not (path / MANIFEST_NAME).is_file():
        if model in _CREATION_COMMANDS:
            raise ModelError(
                f"the preset {model} ships no weights; create them with `{_CREATION_COMMANDS[str(model)]}` "
                "and pass that directory as the model (see docs/models.md)"
            )
        raise ModelError(
            f"model '{model}' is neither a preset ({', '.join(PRESETS)}) nor a directory with a {MANIFEST_NAME}"
        )
    try:
        manifest = migrate_manifest(json.loads((path / MANIFEST_NAME).read_bytes()))
        directory = ModelDirectory(
            path,
            parse_architecture(manifest["architecture"]),
            manifest["settings"],
            manifest["files"],
            manifest["origin"],
            manifest["optimised"],
        )
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"cannot read {path / MANIFEST_NAME}: {error}") from error
    required_roles = (WEIGHTS_ROLE, "embed", "refresh", *directory.architecture.get_search_variants())
    if missing := [role for role in required_roles if role not in directory.files]:
        raise ModelError(f"{path / MANIFEST_NAME} names no file for {', '.join(missing)}")
    if missing := [name for name in directory.files.values() if not (path / name).is_file()]:
        raise ModelError(f"the model directory {path} lacks {', '.join(missing)}")
    return directory


def write_model(
    path: Path,
    architecture: Architecture,
    settings: dict[str, Any],
    contents: dict[str, bytes],
    provenance: dict[str, Any],
    optimized: bool = False,
) -> ModelDirectory:
    """Write new files beside the old ones and replace the manifest last, so that a crash leaves a complete model."""
    path.mkdir(parents=True, exist_ok=True)
    previous = open_model(path).files.values() if (path / MANIFEST_NAME).exists() else ()
    files = {}
    for role, content in contents.items():
        files[role] = _get_file_name(role, content)
        write_atomically(path / files[role], content)
    manifest = {
        "format_version": FORMAT_VERSION,
        "architecture": serialize_architecture(architecture),
        "settings": settings,
        "files": files,
        "origin": provenance,
        "optimised": optimized,
    }
    write_atomically(path / MANIFEST_NAME, json.dumps(manifest, indent=2).encode() + b"\n")
    for name in set(previous) - set(files.values()):
        (path / Path(name).name).unlink()
    return open_model(path)
