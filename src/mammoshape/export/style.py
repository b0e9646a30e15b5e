"""How a diagnosis looks, in the viewer and in pictures."""

from collections.abc import Mapping
from typing import Any

from mammoshape.diagnosis import NOT_ASSESSABLE

# From the Okabe-Ito palette, which stays distinct under the common kinds of colour blindness.
CLASS_COLOURS = {"benign": "#56B4E9", "malignant": "#E69F00", NOT_ASSESSABLE: "#BBBBBB"}
SUGGESTION_COLOUR = "#00FF9C"
KIND_COLOURS = {"plain": "#FFFFFF", "convex": "#D55E00", "concave": "#0072B2"}


def chance(p_malignant: float) -> str:
    """Two decimals, without rounding to certainty."""
    value = (
        "> 0.99"
        if p_malignant > 0.99
        else "< 0.01"
        if p_malignant < 0.01
        else f"= {p_malignant:.2f}"
    )
    return f"p(malignant) {value}"


def caption(name: object, prediction: str, p_malignant: float) -> str:
    verdict = f"{name}: {prediction}"
    return verdict if prediction == NOT_ASSESSABLE else f"{verdict}\n{chance(p_malignant)}"


def suggestion_caption(name: str, p_mass: float) -> str:
    return f"{name}? {min(p_mass, 0.99):.2f}"


def summary(number: int, row: Mapping[str, Any]) -> str:
    """A mass's row of results in a few lines."""
    if "prediction" not in row:
        return str(row.get("error", ""))
    lines = [f"Mass {number}: {row['prediction']}"]
    if row["prediction"] != NOT_ASSESSABLE:
        lines[0] += f", {chance(row['p_malignant'])}, threshold {row['threshold']:.2f}"
    if "p_lesion" in row:
        lines.append(f"With its other view: {chance(row['p_lesion'])}")
    for unit in ("mm", "px"):
        if size := row.get(f"max_diameter_{unit}"):
            shape = "circularity {circularity:.2f}, spiculation {spiculation_index:.2f}"
            lines.append(f"{size:.1f} {unit} across, {shape.format_map(row)}")
    if "suggested_shape" in row:
        lines.append(f"Likely {row['suggested_shape']} and {row['suggested_margin']}")
    return "\n".join(filter(None, [*lines, row["warning"]]))


def counted(number: int, noun: str) -> str:
    ending = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}{ending}"


def rounded(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"
