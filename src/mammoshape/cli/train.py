"""mammoshape train"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common


def train(
    manifest: Annotated[Path, typer.Argument(metavar="MANIFEST")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write (.onnx).")],
    classifier: Annotated[str, typer.Option(metavar="NAME", help="knn, mlp or logistic.")] = "mlp",
    features: Annotated[
        str, typer.Option(metavar="SET", help="Feature sets or columns, with commas between.")
    ] = "paper",
    segmenter: common.Segmenter = "auto",
    jobs: common.Jobs = None,
) -> None:
    """Fit a classifier on the labelled masses of a manifest, and validate it by patient."""
    from mammoshape.io.files import OutputFolder
    from mammoshape.io.manifest import input_files, read_manifest
    from mammoshape.learning import training
    from mammoshape.learning.classifiers import make_classifier
    from mammoshape.learning.dataset import measure_cases

    make_classifier(classifier)
    cases = read_manifest(manifest)
    folder = OutputFolder(out.parent)
    folder.prepare([out.name], input_files(cases))
    with common.progress(len(cases)) as advance:
        data = measure_cases(cases, features, segmenter, jobs, advance)
    common.tell_some([f"Left out {reason}" for reason in data.left_out])
    trained = training.train(data, classifier, out.stem, "the training manifest")
    folder.write(out.name, trained.to_bytes())
    print(*trained.card.validation, sep="\n")
    common.tell(f"Saved {out}.", *trained.card.notes)
    common.tell_of_earlier_files(folder)
