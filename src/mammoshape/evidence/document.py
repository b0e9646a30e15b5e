"""The outcome of training, calibrating, evaluating or comparing readers, and its files."""

import functools
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
from matplotlib.figure import Figure

from mammoshape.checks import as_path
from mammoshape.diagnosis import Model
from mammoshape.export.figures import png_of
from mammoshape.export.pages import page
from mammoshape.io.files import OutputFolder
from mammoshape.io.tables import Row, columns_of, table_bytes
from mammoshape.stats.intervals import Estimate

if TYPE_CHECKING:
    import pandas as pd

type Shown = Mapping[str, object]

METRICS, REPORT, METHODS, PICTURE = "metrics", "report.html", "methods.txt", "performance.png"
_METRIC_COLUMNS = ("model", "metric", "value", "low", "high")
_AT_THE_TOP = (METRICS, "predictions", "pairs", "outline-scores")
# Text stays text that an editor can change, and the same figure gives the same bytes.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "mammoshape", "pdf.fonttype": 42}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Section:
    """Of the page. Its `rows` are as a reader sees them, and name no patient."""

    title: str
    text: str = ""
    rows: Sequence[Shown] = ()
    figures: Sequence[str] = ()


@dataclass(eq=False)
class Evidence:
    """`str()` gives the headline figures. `cautions` are what a user must know about them.

    `notes` say how the input was read, and may name its rows. `methods` is a paragraph for a
    paper. `model` is the new one, after training or calibrating.
    """

    title: str
    summary: str = field(repr=False)
    methods: str = field(repr=False)
    rows: dict[str, list[Row]] = field(default_factory=dict, repr=False)
    sections: list[Section] = field(default_factory=list, repr=False)
    plots: dict[str, Callable[[], Figure]] = field(default_factory=dict, repr=False)
    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list, repr=False)
    model: Model | None = field(default=None, repr=False)
    inputs: set[Path] = field(default_factory=set, repr=False)
    # Tables whose paths start from the folder that they are saved in.
    placed: dict[str, Callable[[Path], list[Row]]] = field(default_factory=dict, repr=False)
    folders: list[OutputFolder] = field(default_factory=list, repr=False)  # that it has written to
    headline: Callable[[], Figure] | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return "\n".join([self.summary, *self.cautions])

    @property
    def metrics(self) -> pd.DataFrame:
        """With the columns `model`, `metric`, `value`, `low` and `high`."""
        import pandas as pd

        return pd.DataFrame(self.rows.get(METRICS, []), columns=list(_METRIC_COLUMNS))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By the names of their files."""
        import pandas as pd

        return {name: pd.DataFrame(rows) for name, rows in self._tables(Path()).items()}

    @functools.cached_property
    def figures(self) -> dict[str, Figure]:
        """matplotlib's, by the names of their files."""
        return {name: draw() for name, draw in self.plots.items()}

    def picture(self) -> bytes | None:
        """A PNG of what matters most."""
        return png_of(self.headline(), dpi=150) if self.headline else None

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the report, the tables and the figures. What they replace is kept aside."""
        out = OutputFolder(as_path(folder))
        files = {
            f"{'' if name in _AT_THE_TOP else 'tables/'}{name}.csv": table_bytes(columns_of(x), x)
            for name, x in self._tables(out.root).items()
        }
        for name, figure in self.figures.items():
            files |= {f"figures/{name}.{kind}": _vectors(figure, kind) for kind in _UNDATED}
        if picture := self.picture():
            files[PICTURE] = picture
        drawn = {name: files[f"figures/{name}.svg"] for name in self.figures}
        files[METHODS] = f"{self.methods}\n".encode()
        files[REPORT] = page("evidence.html", evidence=self, drawn=drawn, files=sorted(files))
        out.prepare(files, self.inputs)
        for name in _files_of(out.root / REPORT) - files.keys():  # they would pass for this one's
            if (out.root / name).is_file() and (out.root / name).resolve() not in self.inputs:
                out.put_aside(name)
        for name, content in files.items():
            out.write(name, content)
        self.folders.append(out)
        return out.written

    def _tables(self, folder: Path) -> dict[str, list[Row]]:
        tables = self.rows | {name: rows(folder) for name, rows in self.placed.items()}
        return {name: rows for name, rows in tables.items() if rows}


def metric_rows(figures: Mapping[str, Mapping[str, Estimate]], prefix: str = "") -> list[Row]:
    return [
        dict(zip(_METRIC_COLUMNS, (model, prefix + metric, *estimate), strict=True))
        for model, own in figures.items()
        for metric, estimate in own.items()
    ]


def _files_of(report: Path) -> set[str]:
    """Those that an earlier report lists as its own."""
    text = report.read_text("utf-8", "replace") if report.is_file() else ""
    return set(re.findall(r'<code class="file">((?:tables/|figures/)?[\w-]+\.\w+)</code>', text))


def _vectors(figure: Figure, kind: str) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure.savefig(file := io.BytesIO(), format=kind, metadata=_UNDATED[kind])
    figure.set_layout_engine("none")  # it is laid out now
    return file.getvalue()
