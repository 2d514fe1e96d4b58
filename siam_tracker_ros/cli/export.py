"""`siam-tracker export`."""

from pathlib import Path

import click

from ..atomic_write import write_atomically
from ..extras import require_modules
from ..model_store.directory import open_model
from . import options


@click.command()
@click.argument("model_name", metavar="[MODEL]", default="fast")
@click.option("--out", type=options.PATH, required=True, help="The directory for the ONNX files.")
@options.overwrite_option
def export(model_name: str, out: Path, overwrite: bool) -> None:
    """Write a model (default: fast) as float32 ONNX with fixed shapes, for TensorRT and other runtimes."""
    require_modules("torch", "exporting", "torch", "onnx", "safetensors")
    from ..media.writers.paths import check_outputs
    from ..models.export import export_graphs
    from ..models.graphs import build_graphs
    from ..models.storage import load_network

    network = load_network(open_model(model_name))
    network.fuse_layers()
    graphs = build_graphs(network)
    check_outputs([out / f"{name}.onnx" for name in graphs], overwrite)
    out.mkdir(parents=True, exist_ok=True)
    for name, content in export_graphs(graphs, float_crops=True).items():
        write_atomically(out / f"{name}.onnx", content)
        click.echo(f"Wrote {out / name}.onnx")
