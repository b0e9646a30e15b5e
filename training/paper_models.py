"""Train `paper-knn` and `paper-mlp`. MAMMOSHAPE_DATA names the folder of cohorts.

python training/paper_models.py
"""

import os
from pathlib import Path

from mammoshape.io.files import write_atomically
from mammoshape.learning.evaluation import UNSEEN, Evaluation
from mammoshape.learning.measuring import Measuring, read_dataset
from mammoshape.learning.recipe import Recipe
from mammoshape.learning.reproduction import THRESHOLD
from mammoshape.learning.scores import Scores
from mammoshape.learning.training import train
from mammoshape.modelfile import BUNDLED

TRACED, AUTOMATIC = "finely traced outlines", "automatic outlines of CBIS-DDSM"
SOURCE = (
    "111 finely traced outlines from GitHub rhirama/Classification-of-mammography-images, "
    "whose names and counts match the set of Rangayyan et al."
)
ADVICE = "Use it on finely traced outlines. On automatic ones it is little better than chance."


def main() -> None:
    root = Path(os.environ["MAMMOSHAPE_DATA"])
    traced = read_dataset(root / "contours/outlines.csv", "paper", Measuring())
    automatic = read_dataset(root / "cbis-train/boxes.csv", "paper", Measuring())
    for classifier in ("knn", "mlp"):
        trained = train(
            traced, Recipe(classifier, threshold=THRESHOLD), f"paper-{classifier}", TRACED
        )
        probabilities = trained.final.probabilities(automatic.values)
        scores = Scores.of_model(classifier, probabilities, THRESHOLD, automatic, UNSEEN)
        outside = Evaluation(automatic, [scores]).card_figures(AUTOMATIC)[0]
        figures, notes = (*trained.card.validation, outside), (ADVICE, *trained.card.notes)
        content = trained.to_bytes(training_data=SOURCE, validation=figures, notes=notes)
        write_atomically(BUNDLED / f"{trained.card.name}.onnx", content)
        print(trained.card.name, *figures, sep="\n  ")


if __name__ == "__main__":
    main()
