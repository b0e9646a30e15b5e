"""How well unmarked exams are read: python benchmarks/exams.py

Pairing, false marks and the score come from `ms.analyze_cohort` on lists of images.
"""

from timing import DATA, print_row, unseen  # isort: skip

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import mammoshape as ms
from mammoshape.display.sketches import BAND_MM
from mammoshape.exam.view import marks_in
from mammoshape.learning.validation import validation

FILMS = pd.read_csv(DATA / "cbis-films/masses.csv")
HELD_OUT = FILMS[FILMS.patient.isin({view.patient for view in unseen("cbis-films/masses.csv")})]


def searched(source: Path, **options: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Masses and images, each with its `file`'s name."""
    results = ms.analyze_cohort(source, **options)
    images = pd.DataFrame(results.attrs["images"])
    return tuple(x.assign(file=x.image.str.rpartition("/")[2]) for x in (results, images))


def listed(table: pd.DataFrame, root: Path, folder: Path) -> Path:
    """The table's images, without its masses."""
    known = table.filter(["image", "patient", "side", "view", "spacing_mm"])
    known = known.drop_duplicates("image").assign(image=lambda x: f"{root}/" + x.image)
    known.to_csv(path := folder / "images.csv", index=False)
    return path


def with_truth(results: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """`true` is the marked lesion that a mass's centre lies on, or empty."""
    on_image = dict(list(truth.groupby(truth.image.str.rpartition("/")[2])))

    def lesion_under(row: pd.Series) -> str:
        x, y = ms.Box(row.x0, row.y0, row.x1, row.y1).centre
        marked = on_image[row.file].itertuples()
        return next((m.lesion for m in marked if ms.Box(m.x0, m.y0, m.x1, m.y1).holds(x, y)), "")

    return results.assign(true=results.apply(lesion_under, axis=1))


def print_pairing(name: str, found: pd.DataFrame, by: list[str]) -> None:
    in_both = (found[found.true != ""].groupby("true").view.nunique() == 2).sum()
    joins = [set(own.true) for _, own in found.groupby(by) if len(own) == 2]
    joins = [lesions for lesions in joins if lesions != {""}]
    right = sum(len(lesions) == 1 for lesions in joins)
    print_row(name, in_both, right / in_both, right / len(joins))


def print_marks(name: str, found: pd.DataFrame, truth: pd.DataFrame) -> None:
    truth = truth[truth.groupby(["patient", "side"]).view.transform("nunique") == 2]
    found = found[found.file.isin(truth.image.str.rpartition("/")[2])]
    hits = found[found.true != ""].drop_duplicates(["file", "true"])
    cancers = truth[truth.label == "malignant"]
    images = truth.image.nunique()
    cancers_found = hits.true.isin(cancers.lesion).sum() / len(cancers)
    print_row(
        name, images, len(hits) / len(truth), cancers_found, (found.true == "").sum() / images
    )


def print_score(name: str, images: pd.DataFrame, malignant: pd.Series) -> None:
    patients = images.patient.factorize()[0]
    figures = validation(images.score.to_numpy(), malignant.to_numpy(), patients, 0.5, "", "")
    auc = "{:.3f} ({:.2f} to {:.2f})".format(figures.auc, *figures.auc_interval)
    print_row(name, len(images), auc, figures.calibration_error)


def shows_cancer(images: pd.DataFrame, truth: pd.DataFrame) -> pd.Series:
    return images.file.isin(truth[truth.label == "malignant"].image.str.rpartition("/")[2])


def words() -> None:
    """Where the radiologist gave one word."""
    edition = {"LOBULATED": "oval", "ILL_DEFINED": "indistinct"}
    pairs = {"shape": [], "margin": []}
    for view, mark in marks_in(unseen("cbis-train/boxes.csv")):
        description = ms.analyze(view.image(), mark.prompt).describe()
        for kind, own in pairs.items():
            word = mark.cells[f"birads_{kind}"]
            own.append((edition.get(word, word.lower()), getattr(description, kind)))
    print_row("word", "masses", "agreement", "always the commonest word")
    for kind, own in pairs.items():
        table = pd.DataFrame(own, columns=["theirs", "ours"]).query("ours != ''")
        table = table[table.theirs.isin({*table.ours, "microlobulated", "obscured", "round"})]
        commonest = table.theirs.value_counts(normalize=True).iloc[0]
        print_row(kind, len(table), (table.theirs == table.ours).mean(), commonest)


def density() -> None:
    """Of the largest compact region, on images whose report names one density."""
    regions = pd.read_csv(DATA / "cdd-cesm/regions.csv").query("solidity > 0.7")
    high, equal = (regions.findings.str.contains(f"(?i){x} density") for x in ("high", "equal"))
    ranks, truth = [], []
    for image, own in regions[high != equal].groupby("image"):
        masses = (ms.read_mask(DATA / "cdd-cesm" / mask) for mask in own["mask"])
        finding = ms.analyze(DATA / "cdd-cesm" / image, max(masses, key=lambda x: x.area), None)
        ranks.append(finding.describe().density_rank)
        truth.append(high[own.index[0]])
    print(f"density_rank, high against equal: AUC {roc_auc_score(truth, ranks):.2f},", len(ranks))


def main(folder: Path) -> None:
    root = DATA / "cbis-films"
    everything, images = searched(listed(FILMS, root, folder))
    everything = with_truth(everything, FILMS)
    found, images = (x[x.patient.isin(HELD_OUT.patient)] for x in (everything, images))
    plain = searched(listed(HELD_OUT, root, folder), min_p_mass=0.18)[0]
    plain = with_truth(plain, HELD_OUT)
    (folder / "named").mkdir()
    for image in HELD_OUT.image.unique():
        shutil.copy(root / image, folder / "named")
    named, named_images = searched(folder / "named")

    print_row("pairing", "lesions found in both views", "joined", "joins that are right")
    print_pairing("held-out patients", found, ["lesion"])
    print_pairing("the same, by file names alone", with_truth(named, HELD_OUT), ["lesion"])
    print_pairing("all patients", everything, ["lesion"])
    ranked = everything.assign(rank=everything.groupby("file").cumcount())
    print_pairing("all, by rank", ranked, ["patient", "side", "rank"])
    apart = everything[everything.true != ""].groupby(["true", "view"]).nipple_distance_mm.first()
    differences = apart.groupby("true").diff().abs().dropna()
    print("Median difference of the views' distances:", differences.median())
    print(f"Within the band: {(differences <= BAND_MM).mean():.0%} of {len(differences)} lesions")

    print_row("breasts with both views", "images", "masses found", "cancers", "false marks")
    print_marks("each view alone", plain, HELD_OUT)
    print_marks("counting pairs", found, HELD_OUT)

    print_row("score", "images", "AUC", "calibration error")
    print_score("CBIS, malignant against benign", images, shows_cancer(images, HELD_OUT))
    print_score("the same, by file names alone", named_images, shows_cancer(named_images, HELD_OUT))
    mias = pd.read_csv(DATA / "mias/boxes.csv")
    marked = searched(listed(mias, DATA / "mias", folder))[1]
    normal = searched(DATA / "mias-normal/images.csv")[1]
    both = pd.concat([marked[shows_cancer(marked, mias)], normal])
    print_score("MIAS, malignant against benign", marked, shows_cancer(marked, mias))
    print_score("MIAS, malignant against normal", both, shows_cancer(both, mias))
    print("Scores of normal MIAS films, by quartile:", np.percentile(normal.score, [25, 50, 75]))
    words()
    density()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
