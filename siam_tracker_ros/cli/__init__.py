"""The command `siam-tracker`. Each command imports its libraries when it runs, so that `--help` is instant."""

import logging
import signal
import sys
from typing import Any

import click

from .. import __version__
from ..errors import UserError
from ..runtime import configure_allocator, limit_library_threads
from .bench import bench
from .demo import demo
from .evaluate import evaluate
from .export import export
from .fit_verifier import fit_verifier
from .import_checkpoint import import_checkpoint
from .label import label
from .pull import pull
from .track import track
from .train import train
from .train_extent import train_extent

INTERRUPTED_EXIT_STATUS = 130


class CommandGroup(click.Group):
    """Prints user and operating-system errors in one line. Any other exception is a bug, and keeps its traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (UserError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted. The results so far are kept.", err=True)
            sys.exit(INTERRUPTED_EXIT_STATUS)


@click.group(
    cls=CommandGroup,
    commands=[demo, track, label, evaluate, bench, train, import_checkpoint, export, pull, fit_verifier, train_extent],
)
@click.version_option(__version__)
@click.pass_context
def main(context: click.Context) -> None:
    """Track any object in a video, a camera stream or a bag."""
    if context.invoked_subcommand not in ("train", "train-extent", "import", "export"):
        limit_library_threads()
    configure_allocator()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("siam_tracker_ros").setLevel(logging.INFO)
    # SIGTERM then closes the outputs, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
