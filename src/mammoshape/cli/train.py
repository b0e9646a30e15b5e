"""mammoshape train and mammoshape calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common

_ModelFile = Annotated[
    Path,
    typer.Option(
        metavar="FILE", help="The model file to write (.onnx). Its report goes beside it."
    ),
]


def train(
    source: Annotated[Path, typer.Argument(metavar="MANIFEST|TABLE|STUDY|DIR")],
    out: _ModelFile,
    classifier: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="knn, mlp, logistic, lda, svm or boosting. By default lda for the network's "
            "features, and else mlp.",
        ),
    ] = None,
    features: Annotated[
        str,
        typer.Option(
            metavar="SET",
            help="Feature sets or columns, with commas between. auto chooses those that suit "
            "your outlines.",
        ),
    ] = "auto",
    sensitivity: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The share of cancers that the threshold should find. By default 0.9.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", help="A fixed threshold, in place of --sensitivity."),
    ] = None,
    drop_redundant: Annotated[
        float | None,
        typer.Option(
            metavar="R",
            help="Drop a feature whose correlation with an earlier one is over R, such as 0.9.",
        ),
    ] = None,
    drop_unstable: Annotated[
        float | None,
        typer.Option(
            metavar="ICC",
            help="Measure again on slightly moved outlines, and drop features whose ICC is "
            "under this, such as 0.75.",
        ),
    ] = None,
    select: Annotated[
        bool, typer.Option("--select", help="Let inner folds choose how many features to keep.")
    ] = False,
    tune: Annotated[
        bool, typer.Option("--tune", help="Let inner folds choose the classifier's main setting.")
    ] = False,
    site: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Validate by leaving out each site in turn."),
    ] = None,
    by: common.By = None,
    segmenter: common.Segmenter = "auto",
    texture_spacing: common.TextureSpacing = None,
    bins: common.Bins = None,
    bin_width: common.BinWidth = None,
    jobs: common.Jobs = None,
) -> None:
    """Fit a classifier on labelled masses or a feature table, and validate it by patient."""
    from mammoshape.evidence import api
    from mammoshape.texture_settings import TextureSettings

    with common.progress() as progress:
        evidence = api.train(
            source,
            out,
            features=features,
            classifier=classifier,
            sensitivity=sensitivity,
            threshold=threshold,
            drop_redundant=drop_redundant,
            drop_unstable=drop_unstable,
            select=select,
            tune=tune,
            site=site,
            by=by or (),
            segmenter=segmenter,
            texture=TextureSettings.given(texture_spacing, bins, bin_width),
            jobs=jobs,
            progress=progress,
        )
    common.tell_of_evidence(evidence)


def calibrate(
    out: _ModelFile,
    source: Annotated[Path | None, typer.Argument(metavar="[MANIFEST|TABLE|STUDY|DIR]")] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="The model to start from.")
    ] = "default",
    sensitivity: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The share of cancers that the threshold should find. With masses, by "
            "default 0.9.",
        ),
    ] = None,
    prevalence: Annotated[
        float | None,
        typer.Option(metavar="P", help="The share of your masses that are malignant."),
    ] = None,
    segmenter: common.Segmenter = "auto",
    jobs: common.Jobs = None,
) -> None:
    """Fit a model's probabilities and threshold to a few dozen local masses, or to a prevalence."""
    from mammoshape.evidence import api

    with common.progress() as progress:
        evidence = api.calibrate(
            source,
            out,
            model=model,
            sensitivity=sensitivity,
            prevalence=prevalence,
            segmenter=segmenter,
            jobs=jobs,
            progress=progress,
        )
    common.tell_of_evidence(evidence)
