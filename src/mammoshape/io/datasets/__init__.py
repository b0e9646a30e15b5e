"""Manifests for public data sets, from the folders in which they are downloaded."""

from pathlib import Path

from mammoshape.errors import InputError, choose
from mammoshape.io.datasets.cbis import import_cbis
from mammoshape.io.datasets.inbreast import import_inbreast
from mammoshape.io.datasets.listing import Listing
from mammoshape.io.datasets.mias import import_mias
from mammoshape.io.files import relative_path
from mammoshape.io.tables import columns_of, table_bytes

IMPORTERS = {"cbis": import_cbis, "inbreast": import_inbreast, "mias": import_mias}


def import_dataset(name: str, folder: Path) -> Listing:
    importer = choose("data set", name, IMPORTERS)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    # Archives made on a Mac carry a hidden twin of each file.
    files = sorted(p for p in folder.absolute().rglob("[!.]*") if p.is_file())
    listing = importer(files)
    listing.inputs = [path for path in files if "manifest" not in path.name]
    if not listing.rows:
        first = f" For one: {listing.unmatched[0]}" if listing.unmatched else ""
        raise InputError(f"No mass in {folder} could be matched to its files.{first}")
    return listing


def manifest_bytes(listing: Listing, folder: Path) -> bytes:
    """With paths relative to the folder in which the manifest will lie."""
    rows = [
        {k: relative_path(v, folder) if isinstance(v, Path) else v for k, v in row.items()}
        for row in listing.rows
    ]
    return table_bytes(columns_of(rows), rows)
