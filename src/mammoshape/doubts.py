"""What can be wrong with a result. Code compares a doubt's code, never its sentence."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    """One that `blocks` makes the mass `not assessable`."""

    code: str
    message: str
    blocks: bool = False


NO_MASS = Doubt("no-mass", "The box holds no region like a mass.", blocks=True)
UNSURE_OUTLINE = Doubt("unsure-outline", "The outline is doubtful: check it.")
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
OUTLINE_DOUBTS = (NO_MASS, UNSURE_OUTLINE, BOX_OFF_IMAGE, COVERED)


def absurd_spacing(reason: str) -> Doubt:
    return Doubt(ABSURD_SPACING, f"Sizes are in pixels: a pixel size of {reason}.")


def codes_of(doubts: Iterable[Doubt]) -> str:
    """As the `doubts` column of a table."""
    return " ".join(dict.fromkeys(doubt.code for doubt in doubts))


def outline_doubts_in(codes: str) -> tuple[Doubt, ...]:
    return tuple(doubt for doubt in OUTLINE_DOUBTS if doubt.code in codes.casefold().split())
