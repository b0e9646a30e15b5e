"""Train the bundled classifiers. MAMMOSHAPE_DATA names the folder of cohorts.

python training/classifiers.py
"""

import os
from pathlib import Path

from mammoshape.io.files import write_atomically
from mammoshape.io.manifest import read_manifest
from mammoshape.learning.dataset import Dataset, measure_cases
from mammoshape.learning.training import Trained, train
from mammoshape.learning.validation import validation
from mammoshape.modelfile import BUNDLED, Validation

CONTOURS = "finely traced outlines"
CBIS = "automatic outlines of CBIS-DDSM"
MIAS = "automatic outlines of mini-MIAS"
CONTOURS_SOURCE = (
    "111 finely traced outlines from GitHub rhirama/Classification-of-mammography-images, "
    "whose names and counts match the set of Rangayyan et al."
)
CBIS_SOURCE = (
    "A reduced copy of the CBIS-DDSM training split (Lee et al. 2017, The Cancer Imaging Archive, "
    "CC BY 3.0), assembled from public derivatives: 8-bit windows at a quarter of the resolution."
)


def outside_check(trained: Trained, data: Dataset, description: str) -> Validation:
    probabilities = trained.pipeline.predict_proba(data.values)[:, 1]
    return validation(probabilities, data, trained.card.threshold, description, "never trained on")


def bundle(trained: Trained, source: str, outside: Validation, *notes: str) -> None:
    figures = (*trained.card.validation, outside)
    notes = (*notes, *trained.card.notes)
    content = trained.to_bytes(training_data=source, validation=figures, notes=notes)
    write_atomically(BUNDLED / f"{trained.card.name}.onnx", content)
    print(trained.card.name, *figures, sep="\n  ")


def main() -> None:
    root = Path(os.environ["MAMMOSHAPE_DATA"])
    contours, cbis, mias = (
        read_manifest(root / name)
        for name in ("contours/outlines.csv", "cbis-train/boxes.csv", "mias/boxes.csv")
    )
    traced, automatic = measure_cases(contours, "paper"), measure_cases(cbis, "paper")
    for classifier in ("knn", "mlp"):
        trained = train(traced, classifier, f"paper-{classifier}", CONTOURS)
        note = (
            "Use it on finely traced outlines. On automatic ones it is little better than chance."
        )
        bundle(trained, CONTOURS_SOURCE, outside_check(trained, automatic, CBIS), note)

    features = "paper,margin"
    trained = train(measure_cases(cbis, features), "logistic", "default", CBIS)
    bundle(trained, CBIS_SOURCE, outside_check(trained, measure_cases(mias, features), MIAS))


if __name__ == "__main__":
    main()
