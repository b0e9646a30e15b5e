"""The words of BI-RADS' fifth edition, and a mass in a line of them."""

from collections.abc import Mapping

_ROUND = 0.9  # the short axis over the long one
_BREASTS = {"L": "left breast", "R": "right breast"}


def lexicon_words(words: Mapping[str, Mapping[str, float]], roundness: float) -> tuple[str, str]:
    """Shape and margin. The network learnt an earlier edition, which also had `lobulated`."""
    if not words:
        return "", ""
    shapes, margins = words["shape"], words["margin"]
    irregular = max(shapes["irregular"], shapes["architectural distortion"])
    if irregular > shapes["round"] + shapes["oval"] + shapes["lobulated"]:
        shape = "irregular"
    else:
        is_round = roundness >= _ROUND and shapes["lobulated"] < shapes["round"] + shapes["oval"]
        shape = "round" if is_round else "oval"
    margin = max(margins, key=margins.__getitem__)
    return shape, "indistinct" if margin == "ill defined" else margin


def in_words(row: Mapping[str, float | str]) -> str:
    """From a row of results, such as `14 x 11 mm, irregular, spiculated; left breast`."""
    unit = "mm" if "long_axis_mm" in row else "px"

    def told(template: str) -> str:
        try:
            return template.replace("UNIT", unit).format_map(given)
        except KeyError, ValueError:  # in earlier results, the column may be the user's own text
            return ""

    given = {name: cell for name, cell in row.items() if cell != ""}
    looks = (
        told("{long_axis_UNIT:.0f} x {short_axis_UNIT:.0f} UNIT"),
        told("{birads5_shape}"),
        told("{birads5_margin}"),
        told("{birads5_density} density"),
    )
    place = (
        _BREASTS.get(told("{side}"), ""),
        told("{estimated_quadrant}"),
        told("{estimated_depth} third"),
        told("{nipple_distance_UNIT:.0f} UNIT from the nipple"),
    )
    return "; ".join(filter(None, (", ".join(filter(None, part)) for part in (looks, place))))
