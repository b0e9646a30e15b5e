"""How a diagnosis looks, in the viewer and in pictures."""

from mammoshape.diagnosis import NOT_ASSESSABLE

# From the Okabe-Ito palette, which stays distinct under the common kinds of colour blindness.
CLASS_COLOURS = {"benign": "#56B4E9", "malignant": "#E69F00", NOT_ASSESSABLE: "#BBBBBB"}
SUGGESTION_COLOUR, BOX_COLOUR = "#00FF9C", "#F0E442"
KIND_COLOURS = {"plain": "#FFFFFF", "convex": "#D55E00", "concave": "#0072B2"}


def short_chance(p_malignant: float) -> str:
    """Two decimals, without rounding to certainty."""
    if p_malignant > 0.99:
        return "> 0.99"
    return "< 0.01" if p_malignant < 0.01 else f"{p_malignant:.2f}"


def chance(p_malignant: float) -> str:
    value = short_chance(p_malignant)
    return f"p(malignant) = {value}" if value[0].isdigit() else f"p(malignant) {value}"


def caption(name: object, prediction: str, p_malignant: float) -> str:
    verdict = f"{name}: {prediction}"
    return verdict if prediction == NOT_ASSESSABLE else f"{verdict}\n{chance(p_malignant)}"


def suggestion_caption(name: str, p_mass: float) -> str:
    return f"{name}? {min(p_mass, 0.99):.2f}"


def counted(number: int, noun: str) -> str:
    ending = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}{ending}"


def rounded(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"
