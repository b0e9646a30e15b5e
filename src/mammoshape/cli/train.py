"""mammoshape train"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common


def train(
    source: Annotated[Path, typer.Argument(metavar="MANIFEST|TABLE|STUDY|DIR")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write (.onnx).")],
    classifier: Annotated[
        str, typer.Option(metavar="NAME", help="knn, mlp, logistic, lda, svm or boosting.")
    ] = "mlp",
    features: Annotated[
        str, typer.Option(metavar="SET", help="Feature sets or columns, with commas between.")
    ] = "paper",
    segmenter: common.Segmenter = "auto",
    jobs: common.Jobs = None,
) -> None:
    """Fit a classifier on labelled masses or a feature table, and validate it by patient."""
    from mammoshape.io.files import OutputFolder
    from mammoshape.learning import training
    from mammoshape.learning.classifiers import make_classifier
    from mammoshape.learning.sources import read_dataset

    make_classifier(classifier)
    folder = OutputFolder(out.parent)
    folder.prepare([out.name], [source])
    with common.progress() as progress:
        data = read_dataset(source, features, segmenter, jobs, progress)
    trained = training.train(data, classifier, out.stem, "the training masses")
    common.tell_some(trained.evaluation.data.notes)
    folder.write(out.name, trained.to_bytes())
    print(trained.evaluation)
    common.tell(*trained.card.notes)
    common.tell_of_files(folder)
