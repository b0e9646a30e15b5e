"""INbreast (Moreira et al. 2012): DICOM images, OsiriX outlines, and BI-RADS categories."""

import re
from collections import Counter
from pathlib import Path

from mammoshape.errors import InputError, reading
from mammoshape.io.datasets.listing import IMAGE_SUFFIXES, Listing
from mammoshape.io.outlines.osirix import read_osirix
from mammoshape.io.tables import read_table

_SPACING_MM = 0.07  # the files do not carry it
# Such as 22580192_5530d5782fc89dd7_MG_R_CC_ANON: file number, patient, side and view.
_IMAGE = re.compile(r"(\d+)(?:_([0-9a-f]+)_MG_([LR])_([A-Z]+)_ANON)?", re.IGNORECASE)


def import_inbreast(files: list[Path]) -> Listing:
    images = {
        match[1]: (path, *match.groups("")[1:])
        for suffix in reversed(IMAGE_SUFFIXES)  # DICOM wins
        for path in files
        if path.suffix.lower() == suffix and (match := _IMAGE.fullmatch(path.stem))
    }
    about = {
        record["file_name"]: record
        for path in files
        if path.name.lower() in ("inbreast.csv", "inbreast.xlsx")
        for record in read_table(
            path, lambda keys: "file_name" in keys, "It needs `File Name`."
        ).records()
    }
    listing = Listing(
        notes=["INbreast has BI-RADS categories, not pathology: there are no labels."]
    )
    # The pectoral muscles' outlines are named <number>_muscle.xml.
    for xml in (path for path in files if path.suffix.lower() == ".xml" and path.stem.isdigit()):
        try:
            with reading(xml):
                outlines = read_osirix(xml)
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
                    "side": side or record.get("laterality", ""),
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
