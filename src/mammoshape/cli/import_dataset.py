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
    common.tell(
        f"Matched {len(listing.rows)} masses, and not {len(listing.unmatched)}.", *listing.notes
    )
    common.tell_of_files(output)
