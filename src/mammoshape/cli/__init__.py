"""The command line. Commands import what they need when they run, so that --help is quick."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from mammoshape.cli.agree import agree
from mammoshape.cli.analyze import analyze
from mammoshape.cli.demo import demo
from mammoshape.cli.evaluate import evaluate
from mammoshape.cli.import_dataset import import_dataset
from mammoshape.cli.link import link
from mammoshape.cli.report import report
from mammoshape.cli.reproduce import reproduce
from mammoshape.cli.train import calibrate, train
from mammoshape.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mammoshape {version('napari-mammoshape')}")
        raise typer.Exit


@app.callback()
def mammoshape(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Find, outline, measure and classify breast masses on mammograms. For research only."""


for command in (demo, analyze, report, link, train, calibrate, evaluate, agree, reproduce):
    app.command()(command)
app.command("import")(import_dataset)


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 on success, 1 when some rows failed, and 2 when nothing could be done."""
    if arguments is None:  # the process is ours
        atexit.register(gc.freeze)  # or Python's last search for garbage takes 0.2 s
    try:
        app(arguments, prog_name="mammoshape")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
