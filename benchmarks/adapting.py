"""Calibrating, training by default, and noticing other images: python benchmarks/adapting.py"""

from timing import DATA, HELD_OUT, fold_of, print_row  # isort: skip

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import mammoshape as ms
from mammoshape.exam.view import View

SPLITS = 20
FIGURES = ("auc", "sensitivity", "specificity", "brier")


def figures(evidence: ms.Evidence) -> pd.DataFrame:
    return evidence.metrics.pivot_table("value", "model", "metric", sort=False)[list(FIGURES)]


def halves_of_mias(folder: Path) -> None:
    """Each half of the patients calibrates, and the other half tests."""
    table, random = ms.analyze_cohort(DATA / "mias/boxes.csv"), np.random.default_rng(0)
    found = []
    for _ in range(SPLITS):
        patients = random.permutation(table.patient.unique())
        is_first = table.patient.isin(patients[: len(patients) // 2])
        for name, rows in (("a", is_first), ("b", ~is_first)):
            table[rows].to_csv(folder / f"{name}.csv", index=False)
        for own, other in ("ab", "ba"):
            model = ms.calibrate(folder / f"{own}.csv").model
            found.append(figures(ms.evaluate(folder / f"{other}.csv", ["default", model])))
    print(pd.concat(found).groupby(level=0).mean().round(3))
    falls = [1 - each.brier.iloc[1] / each.brier.iloc[0] for each in found]
    print(
        "The Brier score's fall, at least, by quartile, at most:",
        np.percentile(falls, range(0, 101, 25)).round(2),
    )


def held_out(manifest: str) -> pd.DataFrame:
    table, root = pd.read_csv(DATA / manifest), (DATA / manifest).parent
    table = table[[fold_of(View("", patient=x)) == HELD_OUT for x in table.patient]]
    return table.assign(**{x: f"{root}/" + table[x] for x in ("image", "mask") if x in table})


def training(folder: Path) -> None:
    for name in ("boxes", "outlines"):
        held_out(f"cbis-train/{name}.csv").to_csv(folder / f"{name}.csv", index=False)
    print_row("trained on", "with", *FIGURES)
    for source, options in (
        (folder / "boxes.csv", {}),
        (folder / "boxes.csv", {"features": "paper"}),
        (folder / "boxes.csv", {"features": "embedding", "classifier": "logistic", "tune": True}),
        (folder / "outlines.csv", {}),
        (DATA / "mias/boxes.csv", {}),
        (DATA / "contours/outlines.csv", {}),
    ):
        found = figures(ms.train(source, **options)).iloc[0]
        print_row(f"{source.parent.name}/{source.name}", options, *found)


def shrunk(table: pd.DataFrame, factor: int, folder: Path) -> pd.DataFrame:
    files = [folder / f"{factor}-{name}.png" for name in table.id]
    for image, file in zip(table.image, files, strict=True):
        small = cv2.resize(
            ms.read_image(image).pixels, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA
        )
        cv2.imwrite(str(file), small)
    corners = {name: table[name] / factor for name in ("x0", "y0", "x1", "y1")}
    return table.assign(image=files, spacing_mm=table.spacing_mm * factor, **corners)


def noticing(folder: Path) -> None:
    boxes, mias = held_out("cbis-train/boxes.csv"), pd.read_csv(DATA / "mias/boxes.csv")
    digital = pd.read_csv(DATA / "cdd-cesm/regions.csv").query(
        "solidity > 0.85 and report_names_a_mass"
    )
    print_row("cohort", "called unlike the training data: with labels", "without")
    for name, table in {
        "CBIS, held out": boxes,
        "the same, from masks": held_out("cbis-train/outlines.csv"),
        "the same, on whole films": held_out("cbis-films/masses.csv").drop(columns="mask"),
        "the same, shrunk 4 times": shrunk(boxes, 4, folder),
        "the same, shrunk 8 times": shrunk(boxes, 8, folder),
        "mini-MIAS": mias.assign(image=f"{DATA}/mias/" + mias.image),
        "CDD-CESM": digital.assign(
            **{x: f"{DATA}/cdd-cesm/" + digital[x] for x in ("image", "mask")}
        ),
    }.items():
        said = []
        for rows in (table, table.drop(columns="label", errors="ignore")):
            rows.to_csv(folder / "cohort.csv", index=False)
            notes = ms.analyze_cohort(folder / "cohort.csv").attrs["notes"]
            said.append(any("unlike" in note for note in notes))
        print_row(name, *said)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (halves_of_mias, training, noticing):
            part(Path(scratch))
