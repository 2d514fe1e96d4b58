"""UAV123, its 10 fps version and UAV20L: `anno/SUBSET/CLIP.txt` and `data_seq/SUBSET/RECORDING/`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ...media.sources.images import list_images, sort_naturally
from ..labels.text import read_text
from ..sequence import Benchmark, Sequence
from .base import LoadOptions, build_sequences, read_benchmark_table

CLIP_PATTERN = re.compile(r"'name'\s*,\s*'(\w+)'.*?'startFrame'\s*,\s*(\d+)\s*,\s*'endFrame'\s*,\s*(\d+)")
BENCHMARKS = {benchmark.value: benchmark for benchmark in (Benchmark.UAV123, Benchmark.UAV123_10FPS, Benchmark.UAV20L)}


def _is_root(directory: Path) -> bool:
    return (directory / "anno").is_dir() and (directory / "data_seq").is_dir()


def detect(directory: Path) -> bool:
    """Accept the root, or a subset's directory in `anno` or `data_seq`."""
    return _is_root(directory) or (directory.parent.name in ("anno", "data_seq") and _is_root(directory.parents[1]))


def load(directory: Path, options: LoadOptions) -> Iterator[Sequence]:
    root = directory if _is_root(directory) else directory.parents[1]
    subsets = sorted(path.name for path in (root / "anno").iterdir() if any(path.glob("*.txt")))
    text = "".join(read_text(path) for path in root.glob("configSeqs*.m"))
    # A name alone is not a key, since UAV123 and UAV20L share some.
    start_indices = {
        (name, int(last) - int(first) + 1): int(first) - 1 for name, first, last in CLIP_PATTERN.findall(text)
    }
    for subset in subsets if directory == root else [directory.name]:
        is_long_term = subset == Benchmark.UAV20L.value
        image_root = root / "data_seq" / subset
        if is_long_term and not image_root.is_dir():
            image_root = image_root.with_name(Benchmark.UAV123.value)
        if not image_root.is_dir():
            raise InputError(f"{root / 'anno' / subset} has labels, but {image_root} does not exist")
        clips = defaultdict(list)
        for path in sort_naturally((root / "anno" / subset).glob("[!.]*.txt")):
            recording_name = path.stem if (image_root / path.stem).is_dir() else re.sub(r"_\d+$", "", path.stem)
            clips[image_root / recording_name].append(path)
        for image_directory, paths in clips.items():
            for sequence in _load_clips(image_directory, paths, start_indices, options):
                yield replace(
                    sequence,
                    name=f"{subset}-{sequence.name}" if is_long_term else sequence.name,
                    group=subset,
                    benchmark=BENCHMARKS.get(subset),
                    result_names=(sequence.name, f"uav_{sequence.name}"),
                )


def _load_clips(
    image_directory: Path, paths: list[Path], start_indices: dict[tuple[str, int], int], options: LoadOptions
) -> Iterator[Sequence]:
    """Without `start_indices`, the clips must fill the directory, end to end or sharing their boundary frames."""
    if not image_directory.is_dir():
        raise InputError(f"{paths[0]} has no images: {image_directory} does not exist")
    images = list_images(image_directory)
    tables = [read_benchmark_table(path, options) for path in paths]
    total_row_count = sum(len(table.regions) for table in tables)
    shared_count = {len(images) + len(paths) - 1: 1, len(images): 0}.get(total_row_count)
    start_index = 0
    for table in tables:
        key = (table.path.stem, len(table.regions))
        if key not in start_indices and shared_count is None:
            raise InputError(
                f"{table.path} and the other clips of {image_directory} have {total_row_count} rows for {len(images)} "
                "frames; put the benchmark's configSeqs.m, which states each clip's first frame, beside anno"
            )
        start_index = start_indices.get(key, start_index)
        yield from build_sequences(table.path.stem, images[start_index:][: len(table.regions)], table, options)
        start_index += len(table.regions) - (shared_count or 0)
