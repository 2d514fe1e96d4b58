"""`siam-tracker label`."""

from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from . import options


@click.command()
@click.argument("source_name", metavar="SOURCE")
@click.option("--out", "csv_path", type=options.PATH, required=True, help="CSV file of labels. Run again to resume.")
@click.option("--box", "box_text", metavar="X,Y,W,H", help="The target in the start frame. Without it, draw one.")
@click.option("--start", help="Frame index (120) or time (4.5s, 1:30) to open at.  [default: the last labeled frame]")
@click.option(
    "--key-frame-interval",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    help="Stop for a check after this many frames.",
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.5,
    show_default=True,
    help="Stop where the tracker's confidence is below this.",
)
@click.option("--overwrite", is_flag=True, help="Discard the labels in --out, instead of resuming.")
@options.fps_option
@options.topic_option
@options.model_option
@options.device_option
@options.threads_option
@options.settings_options
def label(
    source_name: str,
    csv_path: Path,
    box_text: str | None,
    start: str | None,
    key_frame_interval: int,
    min_confidence: float,
    overwrite: bool,
    fps: float,
    topic: str | None,
    model: str,
    device: str,
    threads: int,
    **settings: Any,
) -> None:
    """Label one target in a video, an image directory or a bag, with the tracker's help."""
    from ..media.labeling.label_file import read_labels
    from ..media.labeling.session import LabelingSession
    from ..media.labeling.window import LabelingWindow, summarize_labels
    from ..media.sources.factory import open_source
    from ..media.sources.slicing import parse_position, slice_frames
    from ..media.writers.paths import check_outputs, prepare_replaceable_file
    from ..tracking.track import parse_box
    from ..tracking.tracker import Tracker

    box = parse_box(box_text) if box_text else None
    source = open_source(source_name, topic, fps)
    check_outputs([csv_path], True, source.get_files())
    resolved_path = prepare_replaceable_file(csv_path)
    labels = read_labels(csv_path) if csv_path.exists() and not overwrite else {}
    tracker = Tracker(model, device, threads, **options.get_overrides(settings))
    session = LabelingSession(source, tracker, resolved_path, labels, key_frame_interval, min_confidence)
    if start is not None:
        if (start_frame := next(slice_frames(source, parse_position(start)), None)) is None:
            raise InputError(f"{source.name} has no readable frame from --start {start} on")
        session.move_to(start_frame.frame_index)
    window = LabelingWindow(session)
    # When the same command is run again to resume, the box belongs to a frame that is already labeled.
    if box and (not labels or (start is not None and session.label is None)):
        session.set_box(box)
    try:
        window.run()
    finally:
        session.save()
        options.print_warnings(source.warnings)
    click.echo(f"{csv_path} has {summarize_labels(session)}" if labels else "No frame was labeled.")
