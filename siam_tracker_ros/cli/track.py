"""`siam-tracker track`."""

from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from . import options


@click.command()
@click.argument("source_name", metavar="SOURCE")
@click.option(
    "--box",
    "box_texts",
    multiple=True,
    metavar="X,Y,W,H",
    help="The target in the first frame, in pixels; repeat for more targets. Without it, select one in a window.",
)
@click.option("--point", "point_texts", multiple=True, metavar="X,Y", help="As --box, with a point on the target.")
@click.option("--out", "csv_path", type=options.PATH, help="CSV file. With no output at all, the rows are printed.")
@click.option("--video", "video_path", type=options.PATH, help="H.264 video with the boxes drawn in.")
@click.option("--bag", "bag_path", type=options.PATH, help="New ROS 2 bag of detections and debug images.")
@options.start_option
@options.end_option
@options.fps_option
@options.topic_option
@options.overwrite_option
@options.model_option
@options.device_option
@options.threads_option
@options.settings_options
def track(
    source_name: str,
    box_texts: tuple[str, ...],
    point_texts: tuple[str, ...],
    csv_path: Path | None,
    video_path: Path | None,
    bag_path: Path | None,
    start: str,
    end: str | None,
    fps: float,
    topic: str | None,
    overwrite: bool,
    model: str,
    device: str,
    threads: int,
    **settings: Any,
) -> None:
    """Track in a video, an image directory, a bag, an rtsp:// or http:// stream, or a camera (N or /dev/videoN)."""
    from ..media.box_selector import prompt_for_box
    from ..media.sources.factory import open_source
    from ..media.sources.slicing import parse_position, slice_frames
    from ..tracking.extent import NO_TEXTURE_WARNING, estimate_box, has_texture, parse_point
    from ..tracking.track import parse_box
    from ..tracking.tracker import DEFAULT_ID, Tracker
    from .tracking_loop import Outputs, track_frames

    boxes = [parse_box(text) for text in box_texts]
    points = [parse_point(text) for text in point_texts]
    start_position = parse_position(start)
    end_position = None if end is None else parse_position(end)
    print_rows = str(csv_path) == "-" or not (csv_path or video_path or bag_path)
    outputs = Outputs(None if print_rows else csv_path, video_path, bag_path, print_rows)
    # The model loads first, so that a live source does not queue frames meanwhile.
    tracker = Tracker(model, device, threads, **options.get_overrides(settings))
    source = open_source(source_name, topic, fps)
    outputs.check(overwrite, source)
    frames = slice_frames(source, start_position, end_position)
    try:
        if (first_frame := next(frames, None)) is None:
            condition = " between --start and --end" if end or start_position else ""
            raise InputError(f"{source.name} has no readable frames{condition}")
        boxes += [estimate_box(first_frame.frame, point) for point in points]
        for number, box in enumerate(boxes or [prompt_for_box(first_frame.frame.get_bgr())], 1):
            track_id = DEFAULT_ID if number == 1 else f"{DEFAULT_ID}_{number}"
            tracker.init(first_frame.frame, box, track_id, first_frame.stamp)
            if not has_texture(first_frame.frame, box):
                options.print_warnings([f"{track_id}: {NO_TEXTURE_WARNING}"])
        with outputs.open_writers(source.frame_rate) as writers:
            summary = track_frames(tracker, first_frame, frames, writers, source.estimated_frame_count)
        click.echo(summary, err=True)
    finally:
        frames.close()
        options.print_warnings(source.warnings)
