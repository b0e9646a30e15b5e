"""Options and output that the commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

if TYPE_CHECKING:
    from mammoshape.io.files import OutputFolder

Segmenter: TypeAlias = Annotated[
    str, typer.Option(metavar="NAME", help="How boxes are outlined: auto, polar or sobel.")
]
Jobs: TypeAlias = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Processes. By default all cores for a large cohort."),
]


@contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    """A bar on a terminal; yields the function that advances it."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Analysing", total=total)
        yield lambda: bar.advance(task)


def tell(*lines: str) -> None:
    """Messages go to standard error, which keeps standard output for results."""
    print(*lines, sep="\n", file=sys.stderr)


def tell_some(lines: list[str], most: int = 10) -> None:
    if lines:
        tell(*lines[:most], *[f"... and {len(lines) - most} more."] * (len(lines) > most))


def tell_of_earlier_files(folder: "OutputFolder") -> None:
    if folder.earlier.exists():
        tell(f"What was there before is kept in {folder.earlier}.")


def print_table(columns: list[str], rows: list[dict[str, float | str]]) -> None:
    """One line for each column, since there are far more features than masses."""
    lines = [
        [
            column,
            *(f"{v:.4g}" if isinstance(v := row.get(column, ""), float) else v for row in rows),
        ]
        for column in columns
    ]
    widths = [min(max(map(len, cells)), 34) for cells in zip(*lines, strict=True)]
    for cells in lines:
        if any(cells[1:]):
            print("  ".join(map(str.ljust, cells, widths)).rstrip())
