"""All that is known of one analysed mass, and what it was computed from."""

import math
from dataclasses import dataclass, field

from mammoshape import fingerprints, texture_settings
from mammoshape.description import Description, describe
from mammoshape.diagnosis import NOT_ASSESSABLE, Model
from mammoshape.diagnosis.explanation import Explanation, explain_mass
from mammoshape.doubts import Doubt, codes_of
from mammoshape.errors import InputError
from mammoshape.features import FeatureRow, learned
from mammoshape.io.tables import Row
from mammoshape.mammogram import Mammogram, Spacing
from mammoshape.mass import CORNERS, Box, Mass

VERDICT = ("p_malignant", "prediction", "warning", "error")
SUGGESTIONS = ("suggested_shape", "suggested_margin")
PROVENANCE = ("pixel_size", "outline_origin", "model", "model_sha256", "threshold")
FOR_PROGRAMS = ("doubts", "fingerprints")
MEANINGS = {
    "index": "The mass's value in the labels layer.",
    "p_malignant": "The model's probability that the mass is malignant.",
    "prediction": "The class at the model's threshold.",
    "suggested_shape": "The likeliest BI-RADS shape word, and its probability.",
    "suggested_margin": "The likeliest BI-RADS margin word, and its probability.",
    "p_mass": "The detector's probability that there is a mass here at all.",
    "overruled": "A person said that this is a mass, which the networks may not have seen.",
    "p_lesion": "The joint probability of the views of this lesion.",
    "warning": "Doubts about this mass, and why any value is missing.",
    "outline_origin": "Who made the outline: a segmenter, a person after it, or a person alone.",
    texture_settings.COLUMN: "How grey values were resampled and binned for texture features.",
    "doubts": "A code for each warning.",
    "fingerprints": "Hashes by which a model recognises the images that it learnt from.",
}


@dataclass(frozen=True, eq=False)
class Finding:
    """One analysed mass: its outline, features and diagnosis. `ms.analyze` makes it.

    Attributes
    ----------
    mass : Mass
        The outline.
    features : FeatureRow
        The measurements, by column.
    p_malignant : float
        The model's probability that the mass is malignant. NaN without a model.
    prediction : str
        `benign`, `malignant` or `not assessable`. Empty without a model. Do not use the
        probability of a mass that is not assessable.
    doubts : tuple of Doubt
        What may be wrong with this result.
    warnings : tuple of str
        The doubts' messages.
    words : dict
        Under `shape` and `margin`, the probability of each BI-RADS word, likeliest first.
        Empty without a diagnosis.
    p_mass : float or None
        The detector's probability that this is a mass at all, if a detector found it.
    image : Mammogram or None
        The image that was analysed.
    box : Box
        The box that was outlined. For a click or a given outline, the outline's bounds.
    spacing : (float, float) or None
        The (row, column) pixel size in mm that was used.
    pixel_size : str
        The same in words, with its source.
    model : Model or None
        The model that gave the diagnosis.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> finding = ms.analyze(sample.image, sample.boxes["spiculated"])
    >>> finding.prediction, finding.describe().margin
    ('malignant', 'spiculated')
    >>> finding.row()["pixel_size"]
    '0.12 mm (given)'
    """

    mass: Mass = field(repr=False)
    features: FeatureRow = field(repr=False)
    p_malignant: float
    prediction: str
    doubts: tuple[Doubt, ...]
    words: dict[str, dict[str, float]] = field(repr=False)
    image: Mammogram | None = field(repr=False)
    box: Box = field(repr=False)
    spacing: Spacing | None = field(repr=False)
    pixel_size: str = field(repr=False)
    model: Model | None = field(repr=False)
    p_mass: float | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(doubt.message for doubt in self.doubts)

    def explain(self) -> Explanation:
        """Say why the mass got its probability. See docs/models.md#explanations.

        Returns
        -------
        Explanation
            What moved the probability, how the mass compares with the training masses, and a heat
            map of the network's evidence.

        Raises
        ------
        InputError
            If the mass was measured without a model.
        """
        if self.model is None:
            raise InputError("This mass was measured without a model, so it has no probability.")
        return explain_mass(self.image, self.mass, self.model, self.spacing)

    def describe(self) -> Description:
        """Describe the mass as a radiologist writes it down.

        Returns
        -------
        Description
            Its axes, place, density, shape and margin.
        """
        return describe(self.image, self.mass, self.spacing, self.words)

    def row(self) -> Row:
        """Give the finding as a row of a table.

        Returns
        -------
        dict
            The features, the diagnosis and what they were computed from, by column.
        """
        row: Row = dict(self.features)
        if self.model:
            row |= {"p_malignant": self.p_malignant, "prediction": self.prediction}
        row |= {"warning": " ".join(self.warnings), "error": ""}
        return row | word_columns(self.words) | self.provenance()

    def provenance(self) -> Row:
        """The columns that say what the finding was computed from."""
        row: Row = {"image": self.image.name if self.image else ""}
        if self.image and self.image.frame is not None:
            row["frame"] = self.image.frame
        row |= dict(zip(CORNERS, self.box.corners, strict=True))
        row |= {"pixel_size": self.pixel_size, "outline_origin": str(self.mass.origin)}
        row |= model_columns(self.model)
        if self.features.texture:
            row[texture_settings.COLUMN] = str(self.features.texture)
        if self.p_mass is not None:
            row["p_mass"] = self.p_mass
        prints = fingerprints.as_cell(self.features.fingerprints)
        return row | {"doubts": codes_of(self.doubts), "fingerprints": prints}


def chance_in(row: Row) -> float | None:
    """The probability of malignancy, of all views once they are joined. None if not assessable."""
    if row.get("prediction", NOT_ASSESSABLE) == NOT_ASSESSABLE:
        return None
    return float(row.get("p_lesion", row["p_malignant"]))


def for_the_screen(row: Row) -> Row:
    """A mass that is not assessable shows no probability, which would be read as a diagnosis."""
    if row.get("prediction") != NOT_ASSESSABLE:
        return row
    hidden = ("p_malignant", "explanation", *(feature.name for feature in learned.FEATURES))
    return {name: math.nan if name in hidden else cell for name, cell in row.items()}


def word_columns(words: dict[str, dict[str, float]]) -> Row:
    """The likeliest word of each kind."""
    row: Row = {}
    for kind, chances in words.items():
        if chances:
            word = max(chances, key=chances.__getitem__)
            row[f"suggested_{kind}"] = f"{word} ({chances[word]:.2f})"
    return row


def model_columns(model: Model | None) -> Row:
    if model is None:
        return {"model": "none"}
    return {"model": model.name, "model_sha256": model.sha256, "threshold": model.card.threshold}
