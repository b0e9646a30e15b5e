"""mammoshape import"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common


def import_dataset(
    dataset: Annotated[str, typer.Argument(metavar="cbis|inbreast|mias")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default NAME-manifest.csv.")
    ] = None,
) -> None:
    """Write a manifest for a downloaded public data set, and list what could not be matched."""
    from mammoshape.io import datasets
    from mammoshape.io.files import OutputFolder

    listing = datasets.import_dataset(dataset, folder)
    out = out or Path(f"{dataset.lower()}-manifest.csv")
    output = OutputFolder(out.parent)
    output.prepare([out.name], listing.inputs)
    output.write(out.name, datasets.manifest_bytes(listing, out.parent))
    for line in listing.unmatched:
        print(common.printable(line))
    counts = f"{len(listing.rows)}. Left out, and listed above: {len(listing.unmatched)}"
    common.tell(f"Masses in the manifest: {counts}.", *listing.notes)
    common.tell_of_files(output)
