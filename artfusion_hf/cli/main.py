"""The `artfusion` command. Each subcommand imports its library code only when it runs, so that help is instant."""

import io
import logging
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import typer

from ..errors import UserError, logger

app = typer.Typer(
    help="Tell a painting's style, or train a model to tell anything else about it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if module.name != "main" and (command := getattr(import_module(f"{__package__}.{module.name}"), module.name, None)):
        app.command()(command)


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
