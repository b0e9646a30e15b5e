"""What can be wrong with a result. Code compares a doubt's code, never its sentence."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Doubt:
    """Something that may be wrong with an outline or a diagnosis.

    Attributes
    ----------
    code : str
        A fixed word for programs to compare, such as `at-edge` or `no-mass`.
    message : str
        A sentence for people. Its wording may change between releases.
    blocks : bool
        Whether it makes the mass `not assessable`.
    """

    code: str
    message: str
    blocks: bool = False


NO_MASS = Doubt("no-mass", "There is no region like a mass here.", blocks=True)
LOOKS_LIKE = {
    kind: Doubt(kind, f"It looks like {words}.", blocks=True)
    for kind, words in {
        "tissue": "normal tissue",
        "muscle": "the pectoral muscle",
        "nipple": "the nipple or the skin",
        "calcification": "a lone calcification",
        "label": "a label, a marker or the film's edge",
    }.items()
}
OVERRULED = Doubt("overruled", "A person has said that it is a mass.")
UNSURE_OUTLINE = Doubt("unsure-outline", "The outline is doubtful: check it.")
BESIDE_THE_CLICK = Doubt("beside-click", "The outline lies beside the click: check it.")
BOX_OFF_IMAGE = Doubt("box-off-image", "The box is partly off the image.")
COVERED = Doubt("covered", "Another mass covers part of this one.")
SPECKS = Doubt("specks", "The outline leaves out specks beside the largest piece.")
HOLES = Doubt("holes", "The outline ignores holes in the mask.")
RECTANGLE = Doubt(
    "rectangle",
    "The outline is a plain rectangle. If it is a box around the mass, give it as a box.",
)
AT_EDGE = Doubt("at-edge", "The mass touches the image's edge; only what shows is measured.")
UNLIKE_TRAINING = Doubt(
    "unlike-training", "This is unlike the masses that the network learnt from.", blocks=True
)
NOT_TRACED = Doubt(
    "not-traced", "The model learnt from traced outlines, and this one is automatic."
)
INVERTED = Doubt(
    "inverted",
    "The image looks inverted, with white air and dark tissue. Invert it, or use its DICOM file.",
    blocks=True,
)
COLOURED = Doubt(
    "coloured", "A coloured marker lies on or near the mass. Use an image without it.", blocks=True
)
ABSURD_SPACING = "absurd-spacing"

# These arise while outlining, so measuring the same pixels again cannot bring them back.
OUTLINE_DOUBTS = (
    NO_MASS,
    *LOOKS_LIKE.values(),
    UNSURE_OUTLINE,
    BESIDE_THE_CLICK,
    BOX_OFF_IMAGE,
    COVERED,
)
# These are a network's opinion, which a person can overrule.
_OPINIONS = {doubt.code for doubt in (NO_MASS, *LOOKS_LIKE.values(), UNLIKE_TRAINING)}


def can_be_overruled(doubt: Doubt) -> bool:
    return doubt.blocks and doubt.code in _OPINIONS


def yielding(doubts: Iterable[Doubt]) -> list[Doubt]:
    """For a mass that a person vouches for: the networks' doubts stay, but no longer block."""
    return [replace(doubt, blocks=False) if can_be_overruled(doubt) else doubt for doubt in doubts]


def absurd_spacing(reason: str) -> Doubt:
    return Doubt(ABSURD_SPACING, f"Sizes are in pixels: a pixel size of {reason}.")


def codes_of(doubts: Iterable[Doubt]) -> str:
    """As the `doubts` column of a table."""
    return " ".join(dict.fromkeys(doubt.code for doubt in doubts))


def outline_doubts_in(codes: str) -> tuple[Doubt, ...]:
    return tuple(doubt for doubt in OUTLINE_DOUBTS if doubt.code in codes.casefold().split())
