"""The evidence on outlines: two parties' agreement, and segmenters against reference masks."""

import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mammoshape.evidence import figures, methods
from mammoshape.evidence.document import METRICS, Evidence, Section, Shown, metric_rows
from mammoshape.exam.rows import place_columns
from mammoshape.export.sharing import file_name
from mammoshape.export.style import counted
from mammoshape.features.catalogue import has_texture
from mammoshape.io.tables import Row
from mammoshape.learning.dataset import Dataset
from mammoshape.learning.parties import WORDS
from mammoshape.learning.performance import Metrics
from mammoshape.learning.reader_comparison import ReaderComparison
from mammoshape.stats.intervals import Estimate, mean
from mammoshape.texture_settings import TextureSettings

_OF_OUTLINES = {
    "dice": "Dice",
    "distance_mm": "mean boundary distance, mm",
    "distance_95_mm": "95th percentile of that distance, mm",
    "distance_px": "mean boundary distance, pixels",
    "distance_95_px": "95th percentile of that distance, pixels",
}
_OF_FEATURES = {
    "icc": "ICC",
    "bias": "bias",
    "lower_limit": "lower limit",
    "upper_limit": "upper limit",
}
_MOST_PLOTS = 9
_GOOD_ICC = 0.75


def of_agreement(agreement: ReaderComparison, texture: TextureSettings) -> Evidence:
    first, second, own = agreement.first.name, agreement.second.name, agreement.metrics
    matching, values = agreement.matching, agreement.values
    patients = counted(int(own["patients"].value), "patient")
    about = f"{counted(matching.images, 'image')} in common, with masses of {patients}."
    left_out = [f"Left out {counted(n, 'mass')} {why}." for why, n in matching.left_out.items()]
    found = _masses_and_outlines(agreement)
    kappas = {
        name.replace("kappa_", "kappa of the ").replace("_", " "): (
            f"{own[name].text('.2f')}, on {counted(int(pairs.value), 'pair')}"
        )
        for name in own
        if (pairs := own.get(f"pairs_of_{name}"))
    }
    unknown = [
        f"Kappa leaves out {counted(count, 'mass')} of {party.name}, whose {kind} is no known word."
        for party in (agreement.first, agreement.second)
        for kind, count in party.unknown.items()
    ]
    flow = _flow_rows(agreement)
    lines = [about, *(f"{words}: {figure}" for words, figure in (found | kappas).items())]
    sections = [Section("Flow of cases", rows=flow)]
    sections.append(Section("Masses and outlines", about, _figure_table(found)))
    if kappas:
        sections.append(Section("BI-RADS words and calls", rows=_figure_table(kappas)))
    for kind in WORDS:
        if rows := _crossed(agreement, kind):
            title = f"{kind.capitalize()}: {first} in rows, {second} in columns"
            sections.append(Section(title, rows=rows))
    plot = None
    if few := dict(list(values.items())[:_MOST_PLOTS]):
        plot = functools.partial(figures.bland_altman_plots, few)
        text = (
            f"The bias is the mean of {first} minus {second}, and 95% of such differences lie "
            f"between the limits. The first {len(few)} features are drawn."
        )
        sections.append(Section("Features", text, _feature_table(agreement), ["bland-altman"]))
        good = sum(own[f"icc_{name}"].value >= _GOOD_ICC for name in values)
        lines.append(f"{good} of {len(values)} features have an ICC of {_GOOD_ICC} or more.")
    paragraph = methods.paragraph(
        f"We compared {first} with {second} on {about}",
        *left_out,
        methods.outlines((x.first for x in matching.matches if x.first), f"Outlines of {first}"),
        methods.outlines((x.second for x in matching.matches if x.second), f"Outlines of {second}"),
        methods.agreeing([kind for kind in WORDS if agreement.words(kind)]),
        *unknown,
        methods.texture(texture if has_texture(values) else None),
    )
    return Evidence(
        f"Agreement of {first} and {second}",
        "\n".join(lines),
        paragraph,
        rows={METRICS: metric_rows({agreement.name: own}), "flow": flow},
        sections=sections,
        plots={"bland-altman": plot} if plot else {},
        cautions=[*left_out, *unknown],
        notes=matching.notes,
        placed={"pairs": functools.partial(_pair_rows, agreement)},
        headline=plot,
    )


def of_segmenters(rows: list[Row], data: Dataset) -> Evidence:
    """`rows` are those of `score_outlines`, on these masses."""
    patient_of = {e.mark.id: group for e, group in zip(data.examples, data.groups, strict=True)}
    by_name: dict[str, Metrics] = {}
    for name in dict.fromkeys(str(row["segmenter"]) for row in rows if "segmenter" in row):
        own: Metrics = {}
        for score in _OF_OUTLINES:
            if scored := [row for row in rows if row.get("segmenter") == name and score in row]:
                groups = np.array([patient_of[str(row["id"])] for row in scored])
                values = np.array([row[score] for row in scored])
                own[score] = mean(values, groups).within(0, 1 if score == "dice" else np.inf)
        # A shared page shows no folder, unless two files have one name.
        by_name[name if file_name(name) in by_name else file_name(name)] = own
    scores = [x for x in _OF_OUTLINES if any(x in own for own in by_name.values())]
    table = [
        {"segmenter": name, **{_OF_OUTLINES[x]: own.get(x, Estimate()).text() for x in scores}}
        for name, own in by_name.items()
    ]
    patients = counted(len(set(patient_of.values())), "patient")
    unscored = sum("segmenter" not in row for row in rows)
    about = f"{counted(len(patient_of) - unscored, 'mass')} of {patients}"
    paragraph = methods.paragraph(
        f"Outlines of {about} were scored against reference masks; {unscored} more could not be.",
        *data.notes,
        "Where a segmenter gave no outline, Dice counted as 0. The ellipse is a baseline that "
        "ignores the image: it fills the box, less the usual slack around a mass. Intervals are "
        "95%, by Student's t on patients.",
    )
    sections = [Section("Against the reference masks", f"{about}.", table)]
    tables = {METRICS: metric_rows(by_name), "outline-scores": rows}
    return Evidence("Evaluation of outlines", about, paragraph, tables, sections)


def _flow_rows(agreement: ReaderComparison) -> list[Row]:
    own, parties = agreement.metrics, {"first": agreement.first, "second": agreement.second}
    steps: list[tuple[str, float]] = [
        (f"listed by {x.name}", sum(len(view.marks) for view in x.views)) for x in parties.values()
    ]
    steps += [(f"left out: {why}", count) for why, count in agreement.matching.left_out.items()]
    steps += [(f"only in {x.name}", own[f"only_{side}"].value) for side, x in parties.items()]
    steps.append(("in both", own["pairs"].value))
    return [{"step": step, "masses": int(count)} for step, count in steps]


def _masses_and_outlines(agreement: ReaderComparison) -> dict[str, str]:
    own, names = agreement.metrics, {"first": agreement.first.name, "second": agreement.second.name}
    found = {"masses that both have": own["pairs"].text("d")}
    for side, name in names.items():
        found[f"masses that only {name} has"] = own[f"only_{side}"].text("d")
        found[f"share of the masses of {name} that both have"] = own[f"matched_of_{side}"].text(
            ".1%"
        )
        found[f"not assessable in {name}"] = own[f"not_assessable_{side}"].text("d")
    return found | {words: own[name].text() for name, words in _OF_OUTLINES.items() if name in own}


def _feature_table(agreement: ReaderComparison) -> list[Shown]:
    own = agreement.metrics
    return [
        {
            "feature": name,
            "pairs": len(first),
            **{
                words: own[f"{x}_{name}"].text(".2f" if x == "icc" else ".3g")
                for x, words in _OF_FEATURES.items()
            },
        }
        for name, (first, _, _) in agreement.values.items()
    ]


def _figure_table(figures: dict[str, str]) -> list[Row]:
    return [{"figure": words, "value (95% interval)": text} for words, text in figures.items()]


def _crossed(agreement: ReaderComparison, kind: str) -> list[Row]:
    """How often each word of the first party met each word of the second."""
    counts = Counter(each[:2] for each in agreement.words(kind))
    used: Sequence[str] = [word for word in WORDS[kind] if any(word in pair for pair in counts)]
    return [{" ": ours, **{theirs: counts[ours, theirs] for theirs in used}} for ours in used]


def _pair_rows(agreement: ReaderComparison, folder: Path) -> list[Row]:
    """A row for each pair, and one for each mass that only one party has."""
    rows: list[Row] = []
    for match in agreement.matching.matches:
        unit, either = "mm" if match.has_spacing else "px", match.either
        row: Row = {"first_id": "", "second_id": "", "patient": either.view.patient}
        row |= place_columns(either.view, either.mark, folder)
        if match.first and match.second:
            row |= {"dice": match.dice, f"distance_{unit}": match.distance}
            row[f"distance_95_{unit}"] = match.distance_95
        for side, example in (("first", match.first), ("second", match.second)):
            if example:
                words = getattr(agreement, side).words[example.mark.id]
                said = {"id": example.mark.id, **words, **example.row}
                row |= {f"{side}_{name}": cell for name, cell in said.items()}
        rows.append(row)
    return rows
