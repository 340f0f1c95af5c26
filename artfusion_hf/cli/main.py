"""The `artfusion` command. Each subcommand imports its library code only when it runs, so that help is instant."""

import io
import logging
import os
import sys

import typer

from ..errors import UserError, logger
from .audit import audit
from .calibrate import calibrate
from .demo import demo
from .distill import distill
from .evaluate import evaluate
from .explain import explain
from .export import export
from .faithfulness import faithfulness
from .index import index
from .influence import influence
from .map import draw_map
from .options import Command
from .predict import predict
from .push import push
from .review import review
from .similar import similar
from .study import study
from .train import train

app = typer.Typer(
    help="Tell a painting's style, or train a model to tell anything else about it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PANELS: dict[str, tuple[Command, ...]] = {
    "Use a model": (predict, explain, evaluate, faithfulness, demo),
    "Catalogue a collection": (index, similar, influence, draw_map, review),
    "Make a model": (audit, train, distill, calibrate, study, export, push),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__module__.rpartition(".")[2], rich_help_panel=panel)(command)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may be unable to show a name.
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    if not sys.stderr.isatty():  # The libraries' bars redraw too often for a log file.
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        app(arguments, prog_name="artfusion")
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(handler)
