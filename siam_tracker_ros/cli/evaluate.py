"""`siam-tracker eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..evaluation.eao_ranges import DEFAULT_EAO_YEAR, EAO_RANGES
from . import options

if TYPE_CHECKING:
    from ..evaluation.adapters import TrackerAdapter

EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)
FORMAT_HELP = "xywh, xyxy, cxcywh, polygon, mot, cvat, or the columns in order, such as frame,x,y,w,h."


@click.command("eval")
@click.argument("data", type=options.EXISTING_PATH)
@click.argument("more_results", nargs=-1, type=EXISTING_DIRECTORY, metavar="")
@click.option(
    "--out", "output_directory", type=options.PATH, required=True, help="Directory for the report. Run again to resume."
)
@click.option(
    "--model",
    "models",
    multiple=True,
    help="A preset or model directory, optionally with settings: fast:attention=false. Repeat to compare.",
)
@click.option("--opencv", multiple=True, help="Also run OpenCV's csrt, kcf, mil or nano=DIRECTORY.")
@click.option("--results", multiple=True, type=EXISTING_DIRECTORY, help="Directories of other trackers' result files.")
@click.option("--results-format", metavar="FORMAT", help=f"For result files that do not state theirs: {FORMAT_HELP}")
@click.option(
    "--starts", type=click.IntRange(1, 100), default=1, show_default=True, help="Evenly spaced starts in each sequence."
)
@click.option("--restarts", is_flag=True, help="Also run VOT's protocol, which initializes again after each failure.")
@click.option("--backward", is_flag=True, help="Play each sequence in reverse, from its last visible frame.")
@click.option(
    "--eao-year",
    type=click.Choice(list(EAO_RANGES)),
    default=DEFAULT_EAO_YEAR,
    show_default=True,
    help="The VOT challenge whose run lengths EAO averages over.",
)
@click.option("--truth", help="Ground truth of one video, image directory or bag: a file, or a topic of the bag.")
@click.option("--truth-format", metavar="FORMAT", help=f"For label files that do not state theirs: {FORMAT_HELP}")
@click.option("--id", "object_id", help="The object to track, if the labels have several; `all` runs each.")
@click.option(
    "--first-frame", type=click.IntRange(0, 10**15), help="The number that the labels give to the first frame."
)
@click.option("--model-labels", is_flag=True, help="Also score the rows that `label` marked as model-labelled.")
@click.option(
    "--box", metavar="X,Y,W,H", help="Evaluate one recording without labels, from this box on its first frame."
)
@click.option("--jobs", type=click.IntRange(1), help="Processes.  [default: one for each core; at most 4 with CUDA]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.topic_option
@options.device_option
@options.settings_options
def evaluate(
    data: Path,
    more_results: tuple[Path, ...],
    output_directory: Path,
    models: tuple[str, ...],
    opencv: tuple[str, ...],
    results: tuple[Path, ...],
    results_format: str | None,
    starts: int,
    restarts: bool,
    backward: bool,
    eao_year: str,
    truth: str | None,
    truth_format: str | None,
    object_id: str | None,
    first_frame: int | None,
    model_labels: bool,
    box: str | None,
    jobs: int | None,
    scheduler: str | None,
    topic: str | None,
    device: str,
    **settings: Any,
) -> None:
    """Score trackers on a benchmark or a labeled recording, or report their states on an unlabeled one."""
    from ..datasets.discovery import LoadOptions, find_sequences, load_unlabeled_recording
    from ..evaluation.adapters import OpenCvAdapter
    from ..evaluation.protocols import ProtocolOptions
    from ..evaluation.report.files import write_report
    from ..evaluation.report.summary import format_summary
    from ..evaluation.result_files import ResultDirectory, ResultFileAdapter, select_covered_sequences
    from ..evaluation.runner import evaluate_trackers
    from ..evaluation.scoring import build_report
    from ..tracking.track import parse_box

    if more_results and not results:
        raise click.UsageError(f"unexpected argument {more_results[0]}; give one DATA")
    if box and (truth or backward):
        raise click.UsageError("--box cannot be combined with --truth or --backward")
    if backward and results:
        raise click.UsageError("--backward cannot be combined with --results, which are forward passes")
    if not (models or opencv or results):
        models = ("fast",)
    adapters = [_open_model(text, device, options.get_overrides(settings)) for text in models]
    adapters += map(OpenCvAdapter.parse, opencv)

    if box:
        sequences = [load_unlabeled_recording(data, parse_box(box), topic)]
    else:
        sequences = find_sequences(data, truth, LoadOptions(topic, truth_format, object_id, first_frame, model_labels))
    result_directories = [ResultDirectory(path) for path in results + more_results]
    sequences, warnings = select_covered_sequences(sequences, result_directories)
    for directory in result_directories:
        adapter, adapter_warnings = ResultFileAdapter.open(directory, sequences, results_format)
        adapters.append(adapter)
        warnings += adapter_warnings

    protocol = ProtocolOptions(starts, restarts, backward)
    result = evaluate_trackers(sequences, adapters, protocol, output_directory / "runs", jobs, scheduler)
    report = build_report(data.resolve().name, sequences, adapters, result, protocol, EAO_RANGES[eao_year], warnings)
    write_report(output_directory, report, sequences, result)
    click.echo(format_summary(report))
    options.print_warnings(report.warnings)
    click.echo(f"Wrote {output_directory / 'report.json'} and {output_directory / 'report.html'}")


def _open_model(text: str, device: str, shared_overrides: dict[str, Any]) -> "TrackerAdapter":
    """The tracker is named by its model directory's name and its own settings."""
    from ..evaluation.adapters import SiamTrackerAdapter

    model, overrides = options.parse_model(text)
    name = Path(model).resolve().name + text.removeprefix(model) if text.startswith(model) else text
    return SiamTrackerAdapter.open(name, model, device, shared_overrides | overrides)
