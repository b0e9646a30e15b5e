"""Train the diagnosis network and the `default` model. Two cores, about half an hour.

    python training/diagnosis.py WORK_FOLDER

MAMMOSHAPE_DATA names the folder of cohorts. The work folder keeps each fold's network, so a second
run only repeats the quick last stage.
"""

import argparse
from pathlib import Path

import default_model
import joblib
import network
import recipe
import torch

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.view import Marked, marks_in
from mammoshape.features import learned
from mammoshape.io.files import write_atomically
from mammoshape.modelfile import NetworkCard, model_bytes

EPOCHS = 18


def fit_network(marks: list[Marked], path: Path, epochs: int) -> None:
    lessons = []
    for view, mark in marks:
        sharp, soft = (
            recipe.near_mass(x, ms.read_mask(mark.mask.path))
            for x in recipe.copies(view, ["images-soft"])
        )
        # The sharp copy twice, since users' images are sharper than either.
        lessons.append(network.Lesson([sharp, sharp, soft], network.targets_of(mark)))
    example = torch.zeros(4, 1, learned.SIDE, learned.SIDE)
    graph = recipe.to_onnx(network.fit(lessons, epochs), example, ["maps"])
    write_atomically(
        path, model_bytes(graph, NetworkCard(name="network", training_data=recipe.CBIS_SOURCE))
    )


def fit_networks(work: Path, epochs: int) -> None:
    """One for each fold, without its patients, and one on all."""
    marks = marks_in(read_manifest(recipe.data_folder() / "cbis-train/outlines.csv"))
    folds = recipe.folds_of(marks)
    jobs = {"all": marks} | {
        f"fold-{fold}": [pair for pair, other in zip(marks, folds, strict=True) if other != fold]
        for fold in sorted(set(folds))
    }
    joblib.Parallel(-1)(
        joblib.delayed(fit_network)(part, work / f"{name}.onnx", epochs)
        for name, part in jobs.items()
        if not (work / f"{name}.onnx").exists()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    arguments = parser.parse_args()
    fit_networks(arguments.work, arguments.epochs)
    default_model.bundle(arguments.work)


if __name__ == "__main__":
    main()
