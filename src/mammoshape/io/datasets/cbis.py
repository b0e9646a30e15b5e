"""CBIS-DDSM (Lee et al. 2017), as DICOM from The Cancer Imaging Archive or as JPEG from Kaggle."""

import itertools
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mammoshape.errors import InputError
from mammoshape.io.cells import parse_label
from mammoshape.io.datasets.listing import IMAGE_SUFFIXES, Listing
from mammoshape.io.outlines.mask_files import mask_size
from mammoshape.io.tables import read_table

_MASK_COLUMNS = ("roi_mask_file_path", "cropped_image_file_path")


def import_cbis(files: list[Path]) -> Listing:
    tables = {p.name.lower(): p for p in files if p.match("mass_case_description_*.csv")}
    if not tables:
        raise InputError("The folder has no mass_case_description_train_set.csv or _test_set.csv.")
    # The archive keeps the table's first folder, the case; Kaggle keeps its last, the series.
    under: dict[str, list[Path]] = defaultdict(list)
    for path in files:
        if path.suffix.lower() in IMAGE_SUFFIXES:
            for folder in path.parent.parts[-3:]:
                under[folder].append(path)

    def files_of(listed: str) -> list[Path]:
        folders = listed.split("/")[:-1] or [""]
        return under.get(folders[0]) or under.get(folders[-1]) or []

    def match(record: dict[str, str], split: str) -> dict[str, object] | str:
        """A manifest's row, or a sentence that says why there is none."""
        name = record["roi_mask_file_path"].split("/")[0]
        if not (images := files_of(record["image_file_path"])):
            return f"{name}: there is no image."
        # The table's crop and mask are sometimes swapped, so look at the files themselves.
        candidates = {path for column in _MASK_COLUMNS for path in files_of(record[column])}
        masks = sorted((size, path) for path in candidates if (size := mask_size(path)))
        if not masks:
            return f"{name}: none of its {len(candidates)} crop and mask files is a mask."
        patient, side = record["patient_id"], record["left_or_right_breast"]
        return {
            "id": name,
            "image": images[0],
            "mask": masks[-1][1],
            "label": parse_label(record["pathology"]),
            "patient": patient,
            "lesion": f"{patient}_{side}_{record['abnormality_id']}",
            "view": record["image_view"],
            "split": split,
            "birads_shape": record["mass_shape"],
            "birads_margin": record["mass_margins"],
            "birads_assessment": record["assessment"],
            "subtlety": record["subtlety"],
            "breast_density": record["breast_density"],
        }

    matches: list[dict[str, object] | str] = []
    with ThreadPoolExecutor(os.process_cpu_count()) as threads:  # each decodes a whole film's mask
        for name, path in tables.items():
            table = read_table(path, set(_MASK_COLUMNS).issubset, "It is not CBIS-DDSM's.")
            split = "test" if "test" in name else "train"
            matches += threads.map(match, table.records(), itertools.repeat(split))
    rows = [found for found in matches if not isinstance(found, str)]
    note = "CBIS-DDSM records no pixel size, so sizes will be in pixels."
    return Listing(rows, [found for found in matches if isinstance(found, str)], [note])
