"""The command line. Commands import what they need when they run, so that --help is quick."""

import sys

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
    help="Find, outline, measure and classify breast masses on mammograms. For research only.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (demo, analyze, report, link, train, calibrate, evaluate, agree, reproduce):
    app.command()(command)
app.command("import")(import_dataset)


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 on success, 1 when some rows failed, and 2 when nothing could be done."""
    try:
        app(arguments, prog_name="mammoshape")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
