"""Write a manifest of CDD-CESM for the recipes.

    python training/cdd_cesm.py $MAMMOSHAPE_DATA/cdd-cesm/regions.csv OUT.csv

Its outlines have no type. One counts as a mass if the image's report names a mass, and it is the
largest compact outline there and of a mass's size. The others are marked `unsure`.
"""

import argparse
from pathlib import Path

import pandas as pd

import mammoshape as ms

_MIN_SOLIDITY = 0.7
_AREAS = (150, 14000)  # pixels of about half a millimetre


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("regions", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    table = pd.read_csv(arguments.regions)
    for column in ("image", "mask"):
        table[column] = [arguments.regions.absolute().parent / name for name in table[column]]
    area = table["mask"].map(lambda path: ms.read_mask(path).area)
    area = area.where(table["solidity"] >= _MIN_SOLIDITY, 0)
    is_largest = area == area.groupby(table["image"]).transform("max")
    table["unsure"] = ~(table["report_names_a_mass"] & is_largest & area.between(*_AREAS))
    table["patient"] = "CDD-" + table["patient"]
    table[["id", "image", "mask", "patient", "view", "unsure"]].to_csv(arguments.out, index=False)


if __name__ == "__main__":
    main()
