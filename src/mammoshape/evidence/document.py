"""The outcome of training, calibrating, evaluating or comparing readers, and its files."""

import functools
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mammoshape.checks import as_path
from mammoshape.diagnosis import Model
from mammoshape.io.files import OutputFolder
from mammoshape.io.tables import Row, columns_of, table_bytes
from mammoshape.stats.intervals import Estimate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

type Shown = Mapping[str, object]

METRICS, REPORT, METHODS, PICTURE = "metrics", "report.html", "methods.txt", "performance.png"
_METRIC_COLUMNS = ("model", "metric", "value", "low", "high")
_AT_THE_TOP = (METRICS, "predictions", "pairs", "outline-scores")
# Text stays text that an editor can change, and the same figure gives the same bytes.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "mammoshape", "pdf.fonttype": 42}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Section:
    """A part of the page. Its `rows` are formatted for reading, and name no patient."""

    title: str
    text: str = ""
    rows: Sequence[Shown] = ()
    figures: Sequence[str] = ()


@dataclass(eq=False)
class Evidence:
    """What `train`, `calibrate`, `evaluate` and `agree` return.

    `str()` gives the headline figures and the cautions. docs/evidence.md explains each metric and
    each file.

    Attributes
    ----------
    title : str
        The report's heading.
    summary : str
        The headline figures, as the command prints them.
    metrics : pandas.DataFrame
        Every figure, with its 95% interval.
    tables : dict of str to pandas.DataFrame
        Every table, by the name of its file.
    figures : dict of str to matplotlib.figure.Figure
        Every figure, by the name of its file.
    methods : str
        A paragraph for a paper's methods, written from what was done.
    cautions : list of str
        What a reader of these figures must know.
    notes : list of str
        How the input was read, and what was left out. They may name its rows.
    model : Model or None
        The new model, after `train` or `calibrate`.

    Examples
    --------
    >>> import mammoshape as ms
    >>> import pandas as pd
    >>> table = pd.DataFrame({"label": [0, 0, 1, 1], "risk": [0.1, 0.6, 0.4, 0.9]})
    >>> table.to_csv("risks.csv", index=False)
    >>> evidence = ms.evaluate("risks.csv", scores="risk")
    >>> print(evidence.metrics.set_index("metric").value["auc"])
    0.75
    >>> sorted(evidence.tables)
    ['cohort', 'decision-curve', 'flow', 'metrics', 'predictions']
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
        """Every figure, in the columns `model`, `metric`, `value`, `low` and `high`."""
        import pandas as pd

        return pd.DataFrame(self.rows.get(METRICS, []), columns=list(_METRIC_COLUMNS))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its file without `.csv`."""
        import pandas as pd

        return {name: pd.DataFrame(rows) for name, rows in self._tables(Path()).items()}

    @functools.cached_property
    def figures(self) -> dict[str, Figure]:
        """Every figure, by the name of its file without the ending. They are drawn on first use."""
        return {name: draw() for name, draw in self.plots.items()}

    def picture(self) -> bytes | None:
        """A PNG of the ROC and calibration curves or, after `agree`, of the Bland-Altman plots."""
        from mammoshape.export.figures import png_of

        return png_of(self.headline(), dpi=150) if self.headline else None

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the report, the tables and the figures.

        Parameters
        ----------
        folder : str or path
            It is made if need be. An earlier report in it moves to `earlier-<n>/`.

        Returns
        -------
        list of pathlib.Path
            The files that were written.
        """
        from mammoshape.export.pages import page

        out = OutputFolder(as_path(folder))
        files = {}
        for name, rows in self._tables(out.root).items():
            file = f"{name}.csv" if name in _AT_THE_TOP else f"tables/{name}.csv"
            files[file] = table_bytes(columns_of(rows), rows)
        for name, figure in self.figures.items():
            files |= {f"figures/{name}.{kind}": _vectors(figure, kind) for kind in _UNDATED}
        if picture := self.picture():
            files[PICTURE] = picture
        drawn = {name: files[f"figures/{name}.svg"] for name in self.figures}
        files[METHODS] = f"{self.methods}\n".encode()
        files[REPORT] = page("evidence.html", evidence=self, drawn=drawn, files=sorted(files))
        out.prepare(files, self.inputs)
        # An earlier report's other files would pass for this one's.
        for name in _files_of(out.root / REPORT) - files.keys():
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
    """The files that an earlier report lists at its foot."""
    text = report.read_text("utf-8", "replace") if report.is_file() else ""
    return set(re.findall(r'<code class="file">((?:tables/|figures/)?[\w-]+\.\w+)</code>', text))


def _vectors(figure: Figure, kind: str) -> bytes:
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure.savefig(file, format=kind, metadata=_UNDATED[kind])
    figure.set_layout_engine("none")  # laying it out again for the next format would take long
    return file.getvalue()
