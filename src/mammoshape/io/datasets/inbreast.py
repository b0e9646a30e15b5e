"""INbreast (Moreira et al. 2012): DICOM images, OsiriX outlines, and BI-RADS categories."""

import re
from collections import Counter
from pathlib import Path

from mammoshape.errors import InputError, reading
from mammoshape.io.columns import has_columns, named
from mammoshape.io.datasets.listing import Listing, images_among
from mammoshape.io.outlines import osirix
from mammoshape.io.outlines.reader_types import Target
from mammoshape.io.tables import column_key, read_table

_SPACING_MM = 0.07  # the files do not carry it
# Such as 22580192_5530d5782fc89dd7_MG_R_CC_ANON: file number, patient, side and view.
_IMAGE = re.compile(r"(\d+)(?:_([0-9a-f]+)_MG_([LR])_([A-Z]+)_ANON)?", re.IGNORECASE)
_TABLE = re.compile(r"inbreast\.(csv|xlsx?)", re.IGNORECASE)


def import_inbreast(files: list[Path]) -> Listing:
    images = {
        match[1]: (path, *match.groups("")[1:])
        for path in images_among(files)
        if (match := _IMAGE.fullmatch(path.stem))
    }
    listing = Listing(
        notes=["INbreast has BI-RADS categories, not pathology: there are no labels."]
    )
    about: dict[str, dict[str, str]] = {}
    for path in (path for path in files if _TABLE.fullmatch(path.name)):
        try:
            table = read_table(
                path, lambda keys: has_columns(keys, "image"), "It needs `File Name`."
            )
            rows = (
                {column_key(k): v for k, v in row.items()} for row in named(table).rows.values()
            )
            about |= {row["image"]: row for row in rows}
        except InputError as error:
            listing.unmatched.append(str(error))
    # The pectoral muscles' outlines are named <number>_muscle.xml.
    for xml in (path for path in files if path.suffix.lower() == ".xml" and path.stem.isdigit()):
        try:
            with reading(xml):
                outlines = osirix.read(xml, Target(None))
        except InputError as error:
            listing.unmatched.append(str(error))
            continue
        masses = [n for n, outline in enumerate(outlines, 1) if outline.name == "mass"]
        if masses and xml.stem not in images:
            listing.unmatched.append(f"{xml.stem}: there is no image.")
            continue
        for number in masses:
            (image, patient, side, view), record = images[xml.stem], about.get(xml.stem, {})
            listing.rows.append(
                {
                    "id": f"{xml.stem}_{number}",
                    "image": image,
                    "mask": xml,
                    "outline": number,
                    "patient": patient,
                    "lesion": "",
                    "side": side or record.get("side", ""),
                    "view": record.get("view") or ("MLO" if view == "ML" else view),
                    "spacing_mm": _SPACING_MM,
                    "birads_assessment": record.get("bi_rads", ""),
                    "breast_density": record.get("acr", ""),
                }
            )
    _link_views(listing)
    return listing


def _link_views(listing: Listing) -> None:
    """Where no view of a breast shows two masses, its views show the same one."""
    counts = Counter((row["patient"], row["side"], row["view"]) for row in listing.rows)
    crowded = {breast[:2] for breast, count in counts.items() if count > 1}
    for row in listing.rows:
        if row["patient"] and (row["patient"], row["side"]) not in crowded:
            row["lesion"] = f"{row['patient']}_{row['side']}"
