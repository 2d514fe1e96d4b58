"""`siam-tracker demo`."""

from pathlib import Path

import click

from . import options

DEFAULT_VIDEO_PATH = Path("demo.mp4")


@click.command()
@click.option(
    "--video", "video_path", type=options.PATH, help="The video to write.  [default: demo.mp4, or the next unused name]"
)
@options.overwrite_option
@options.model_option
@options.device_option
def demo(video_path: Path | None, overwrite: bool, model: str, device: str) -> None:
    """Track a generated scene and write a video of it."""
    from ..media.scene import Scene
    from ..media.writers.paths import find_unused_path
    from ..tracking.tracker import Tracker
    from .tracking_loop import Outputs, track_frames

    video_path = video_path or (DEFAULT_VIDEO_PATH if overwrite else find_unused_path(DEFAULT_VIDEO_PATH))
    scene = Scene()
    outputs = Outputs(video_path=video_path, with_response_maps=True)
    outputs.check(overwrite, scene)
    tracker = Tracker(model, device)
    frames = scene.read_frames()
    first_frame = next(frames)
    tracker.init(first_frame.frame, scene.box(0), stamp=first_frame.stamp)
    with outputs.open_writers(scene.frame_rate) as writers:
        summary = track_frames(tracker, first_frame, frames, writers, scene.frame_count)
    click.echo(f"{summary}\nWrote {video_path}")
