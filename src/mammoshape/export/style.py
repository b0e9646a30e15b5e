"""How a diagnosis looks, in the viewer and in pictures."""

import math

# From the Okabe-Ito palette, which stays distinct under the common kinds of colour blindness.
CLASS_COLOURS = {"benign": "#56B4E9", "malignant": "#E69F00", "not assessable": "#BBBBBB"}
KIND_COLOURS = {"plain": "#FFFFFF", "convex": "#D55E00", "concave": "#0072B2"}


def caption(name: object, prediction: str, p_malignant: float) -> str:
    probability = "" if math.isnan(p_malignant) else f"\np(malignant) = {p_malignant:.2f}"
    return f"{name}: {prediction}{probability}"


def rounded(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"
