"""How a diagnosis looks, in the viewer and in pictures."""

# From the Okabe-Ito palette, which stays distinct under the common kinds of colour blindness.
CLASS_COLOURS = {"benign": "#56B4E9", "malignant": "#E69F00", "not assessable": "#BBBBBB"}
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
    return f"{name}: {prediction}\n{chance(p_malignant)}"


def rounded(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"
