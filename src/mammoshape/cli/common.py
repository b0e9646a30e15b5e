"""Options and output that the commands share."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from mammoshape.evidence.document import Evidence
    from mammoshape.io.files import OutputFolder

Segmenter = Annotated[
    str,
    typer.Option(
        metavar="NAME|FILE", help="How to outline: auto, polar, levelset, sobel or an ONNX file."
    ),
]
MinPMass = Annotated[
    float | None,
    typer.Option(metavar="P", help="The least p_mass of a mark. By default the detector's."),
]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="Call a mass malignant from here up. By default the model's."),
]
TextureSpacing = Annotated[
    float | None, typer.Option(metavar="MM", help="Resample to this pixel size for texture.")
]
Bins = Annotated[
    int | None, typer.Option(metavar="N", help="Grey levels for texture. By default 32.")
]
BinWidth = Annotated[
    float | None, typer.Option(metavar="W", help="Or the width of a grey level, in grey values.")
]
By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="Also give figures by these subgroups. It may be repeated."
    ),
]
EvidenceFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Folder for the report, tables and figures.")
]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Processes. By default one for each core."),
]


@contextmanager
def progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; yields the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Without a thread of its own, which would keep the workers from being forked.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("Analysing", total=None)
        yield lambda done, total: bar.update(
            task, completed=done, total=total, refresh=done % (total // 500 + 1) == 0
        )


def tell(*lines: str) -> None:
    """Messages go to standard error, which keeps standard output for results."""
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def printable(text: str) -> str:
    """An id from a header must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def tell_some(lines: Sequence[str], most: int = 10) -> None:
    if len(lines) > most:
        tell(f"{len(lines) - most} earlier messages are left out.")
    if lines:
        tell(*lines[-most:])


def output_folder(out: Path | None, names: list[str], inputs: list[Path]) -> OutputFolder | None:
    from mammoshape.io.files import OutputFolder

    folder = OutputFolder(out) if out else None
    if folder:
        folder.prepare(names, inputs)
    return folder


def tell_of_files(folder: OutputFolder) -> None:
    tell(*(f"Saved {path}." for path in folder.written if path.parent == folder.root))
    if folder.earlier.exists():
        tell(f"What was there before is kept in {folder.earlier}.")


def tell_of_evidence(evidence: Evidence) -> None:
    tell_some(evidence.notes)
    print(printable(evidence.summary))
    tell_some(evidence.cautions)
    for folder in evidence.folders:
        tell_of_files(folder)


def print_table(columns: list[str], rows: list[dict[str, float | str]]) -> None:
    """One line for each column, since there are far more features than masses."""
    lines = [[column, *(_cell(row.get(column, "")) for row in rows)] for column in columns]
    lines = [cells for cells in lines if any(cells[1:])]
    # A hash or a file's name that all share stands once, or every column would be as wide as it.
    is_shared = [len(set(cells[1:])) == 1 and len(cells[1]) > 16 for cells in lines]
    apart = (
        [cells[0], *[""] * len(rows)] if shared else cells
        for cells, shared in zip(lines, is_shared, strict=True)
    )
    widths = [min(max(map(len, cells)), 34) for cells in zip(*apart, strict=True)]
    for cells, shared in zip(lines, is_shared, strict=True):
        shown = cells[:2] if shared else cells
        print("  ".join(map(str.ljust, shown, widths, strict=False)).rstrip())


def _cell(value: float | str) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4g}"
    return str(value)
