"""mammoshape agree"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common


def agree(
    first: Annotated[Path, typer.Argument(metavar="MANIFEST|STUDY|DIR")],
    second: Annotated[Path, typer.Argument(metavar="MANIFEST|STUDY|DIR")],
    out: common.EvidenceFolder = None,
    features: Annotated[
        str, typer.Option(metavar="SET", help="Feature sets or columns, with commas between.")
    ] = "shape",
    segmenter: common.Segmenter = "auto",
    texture_spacing: common.TextureSpacing = None,
    bins: common.Bins = None,
    bin_width: common.BinWidth = None,
    jobs: common.Jobs = None,
) -> None:
    """Compare two readers, or a reader and a run: their masses, outlines, features and words."""
    from mammoshape.evidence import api
    from mammoshape.texture_settings import TextureSettings

    with common.progress() as progress:
        evidence = api.agree(
            first,
            second,
            out,
            features=features,
            segmenter=segmenter,
            texture=TextureSettings.given(texture_spacing, bins, bin_width),
            jobs=jobs,
            progress=progress,
        )
    common.tell_of_evidence(evidence)
