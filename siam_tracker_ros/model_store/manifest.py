"""The content of `model.json`, in every format that has been released."""

from dataclasses import asdict
from typing import Any

from .architecture import Architecture

FORMAT_VERSION = 4
"""Format 2 added the head `dense-matching`, format 3 the re-ID head and `optimised`, and format 4 the ViT."""
WEIGHTS_ROLE, BACKBONE_ROLE = "weights", "backbone"
_STORED_KEYS = {"small_search_size": "glance_size", "embedding_dim": "identity_size"}
"""The fields of `Architecture` whose key in the manifest differs."""
_KEY_TYPES = {"format_version": int, "architecture": dict, "settings": dict, "files": dict, "optimised": bool}


def migrate_manifest(manifest: Any) -> dict[str, Any]:
    """Return a parsed `model.json` of any format in the current one. Raise `ValueError` if it is malformed.

    Architecture keys that an older format lacks take the defaults of `Architecture`.
    """
    if not isinstance(manifest, dict):
        raise ValueError("it is not a JSON object")
    manifest = {"optimised": False, "origin": {}} | manifest
    for key, expected_type in _KEY_TYPES.items():
        if not isinstance(manifest.get(key), expected_type):
            raise ValueError(f"{key} must be of type {expected_type.__name__}, not {manifest.get(key)!r}")
        if key == "format_version" and (version := manifest[key]) > FORMAT_VERSION:
            raise ValueError(f"it has format {version}, and this release reads up to {FORMAT_VERSION}; upgrade")
    if not all(isinstance(name, str) for name in manifest["files"].values()):
        raise ValueError(f"files must map each role to a file name, not {manifest['files']!r}")
    return manifest


def serialize_architecture(architecture: Architecture) -> dict[str, Any]:
    return {_STORED_KEYS.get(name, name): value for name, value in asdict(architecture).items()}


def parse_architecture(stored: dict[str, Any]) -> Architecture:
    field_names = {key: name for name, key in _STORED_KEYS.items()}
    values = {field_names.get(key, key): value for key, value in stored.items()}
    values |= {"anchors": tuple(map(tuple, values["anchors"])), "widths": tuple(values["widths"])}
    return Architecture(**values)
