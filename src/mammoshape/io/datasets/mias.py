"""mini-MIAS (Suckling et al. 1994): Info.txt gives a circle around each finding."""

import re
from collections import Counter
from pathlib import Path

from mammoshape.errors import InputError, reading
from mammoshape.io.cells import parse_label
from mammoshape.io.datasets.listing import Listing, images_among
from mammoshape.mass import Box

_SIDE, _SPACING_MM = 1024, 0.2
_MASS = re.compile(r"^\s*(mdb(\d+))\s+([FGD])\s+(CIRC|SPIC|MISC)\s+([BM])\b(.*)", re.MULTILINE)


def import_mias(files: list[Path]) -> Listing:
    info = next((path for path in files if path.name.lower() == "info.txt"), None)
    if info is None:
        raise InputError("The folder has no Info.txt.")
    with reading(info):
        masses = _MASS.findall(info.read_text(encoding="utf-8-sig"))
    images = {
        path.stem.lower(): path for path in images_among(files) if path.is_relative_to(info.parent)
    }
    listing = Listing(notes=["Calcifications, asymmetries and distortions are left out."])
    seen: Counter[str] = Counter()
    for name, number, tissue, kind, severity, rest in masses:
        seen[name] += 1
        mass = name if seen[name] == 1 else f"{name}_{seen[name]}"
        if not re.fullmatch(r"(\s+\d+){3}\s*", rest):
            listing.unmatched.append(f"{mass}: Info.txt gives no coordinates.")
        elif name not in images:
            listing.unmatched.append(f"{mass}: there is no image.")
        else:
            x, from_bottom, radius = map(int, rest.split())
            y = _SIDE - from_bottom
            box = Box(x, y, x, y).grown(radius, radius).clipped((_SIDE, _SIDE))
            listing.rows.append(
                {
                    "id": mass,
                    "image": images[name],
                    **vars(box),
                    "label": parse_label(severity),
                    "patient": f"mias{(int(number) + 1) // 2:03}",  # films come in pairs
                    "view": "MLO",
                    "spacing_mm": _SPACING_MM,
                    "mias_class": kind,
                    "tissue": tissue,
                }
            )
    return listing
