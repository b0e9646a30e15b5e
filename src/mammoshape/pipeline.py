"""The stages together: outline, measure, diagnose."""

import functools
import hashlib
import math
from dataclasses import dataclass
from os import PathLike
from typing import Self

from mammoshape import fingerprints
from mammoshape.arguments import (
    AnyImage,
    AnyMass,
    AnyPrompt,
    as_image,
    as_mass,
    as_where,
)
from mammoshape.diagnosis import NOT_ASSESSABLE, Diagnosis, Model
from mammoshape.diagnosis.birads_words import suggested_words
from mammoshape.diagnosis.image_doubts import image_doubts
from mammoshape.diagnosis.model import as_model
from mammoshape.doubts import (
    NO_MASS,
    OVERRULED,
    RECTANGLE,
    absurd_spacing,
    can_be_overruled,
    yielding,
)
from mammoshape.errors import InputError
from mammoshape.features import measure
from mammoshape.features.catalogue import (
    BY_COLUMN,
    SETS,
    Selection,
    has_texture,
    names_in,
    select,
    with_whole_network,
)
from mammoshape.features.declaration import Feature
from mammoshape.finding import Finding
from mammoshape.mammogram import (
    Mammogram,
    Spacing,
    as_spacing,
    describe_spacing,
    is_believable,
    why_absurd,
)
from mammoshape.mass import Mass
from mammoshape.modelfile import bundled_sha256
from mammoshape.origins import TRACED
from mammoshape.prompts import Prompt, box_of, p_mass_of
from mammoshape.segmentation import AnySegmenter, Segmenter, as_segmenter, segment
from mammoshape.segmentation.declining import reasons_to_decline
from mammoshape.texture_settings import USUAL, TextureSettings, as_texture


@dataclass(frozen=True)
class Pipeline:
    """Loaded stages. `features` are those to report: by default `shape` and the model's.

    `texture` holds unless the model has texture settings of its own.
    """

    model: Model | None
    segmenter: Segmenter
    features: tuple[str, ...] | None = None
    texture: TextureSettings | None = None

    @classmethod
    def load(
        cls,
        model: Model | str | PathLike[str] | None = "default",
        segmenter: AnySegmenter = "auto",
        features: Selection | None = None,
        threshold: float | None = None,
        texture: TextureSettings | None = None,
    ) -> Self:
        """Wrong settings fail here, before any long work."""
        model = None if model is None else as_model(model, threshold)
        shown = None if features is None else names_in(features)
        pipeline = cls(model, as_segmenter(segmenter), shown, as_texture(texture))
        if model and (own := [name for name in model.features if name not in BY_COLUMN]):
            raise InputError(
                f"{model.name} takes columns that only a table has ({', '.join(own[:3])}), so it "
                "cannot analyse images. Evaluate it on such a table."
            )
        columns = [feature.name for feature in select(pipeline.measured)]
        if texture and not has_texture(columns):
            raise InputError("Texture settings need texture features, such as the set `texture`.")
        if texture and model and model.texture not in (None, texture):
            raise InputError(f"{model.name} needs its own texture settings: {model.texture}.")
        return pipeline

    @property
    def measured(self) -> tuple[str, ...]:
        shown = ("shape",) if self.features is None else self.features
        return with_whole_network((*shown, *self.model.features)) if self.model else shown

    @property
    def texture_in_use(self) -> TextureSettings:
        return (self.model and self.model.texture) or self.texture or USUAL

    @property
    def reported(self) -> tuple[Feature, ...]:
        return select(self.measured if self.features is None else self.features)

    @property
    def hashes(self) -> dict[str, str | None]:
        """One for each stage."""
        return {
            "segmenter": self.segmenter.sha256,
            "features": measuring_hash(),
            "model": self.model.sha256 if self.model else None,
        }

    @functools.cached_property
    def results_key(self) -> tuple[object, ...]:
        """Equal for two pipelines that give the same result for the same outline."""
        model = self.model and (self.model.sha256, self.model.name, self.model.card.threshold)
        return model, self.features, self.texture

    def outline(self, image: Mammogram | None, where: Prompt | Mass) -> Mass:
        """Outline the mass at a prompt, or take the given outline."""
        if not isinstance(where, Prompt):
            return as_mass(where, image)
        if image is None:
            raise InputError("A box or a point needs an image.")
        return segment(image, where, self.segmenter)

    def assess(
        self,
        image: Mammogram | None,
        mass: Mass,
        prompt: Prompt | None = None,
        spacing: Spacing | None = None,
        overruled: bool = False,
    ) -> Finding:
        """Measure and diagnose an outline. `spacing` overrides the image's.

        `overruled` says that a person takes it for a mass, whatever the networks say.
        """
        image = image and image.with_spacing(spacing)
        spacing, source, absurd = _believed_spacing(image, mass, spacing)
        row = measure(image, mass, self.measured, spacing=spacing, texture=self.texture_in_use)
        row.fingerprints |= fingerprints.of_pixels(image, mass)
        if image:
            row.doubts += image_doubts(image, mass)
        elif absurd:
            row.doubts.append(absurd_spacing(absurd))
        if self.model and mass.crop.all():
            row.doubts.append(RECTANGLE)
        if self.model and image and mass.origin == TRACED and NO_MASS not in mass.doubts:
            row.doubts += yielding(reasons_to_decline(image, mass))
        if overruled and any(map(can_be_overruled, row.doubts)):
            row.doubts = [*yielding(row.doubts), OVERRULED]
        if self.model is None:
            diagnosis = Diagnosis(math.nan, "", row.all_doubts())
        elif absurd and not row.keys() >= set(self.model.features):  # it needs millimetres
            diagnosis = Diagnosis(math.nan, NOT_ASSESSABLE, row.all_doubts())
        else:
            diagnosis = self.model.diagnose(row)
        return Finding(
            mass=mass,
            features=row if self.features is None or not self.model else row.only(self.features),
            p_malignant=diagnosis.p_malignant,
            prediction=diagnosis.prediction,
            doubts=diagnosis.doubts,
            words=suggested_words(row) if self.model and diagnosis.is_assessable else {},
            image=image,
            box=box_of(prompt, mass),
            spacing=spacing,
            pixel_size=f"unknown: {absurd}" if absurd else describe_spacing(spacing, source),
            model=self.model,
            p_mass=p_mass_of(prompt),
        )


def _believed_spacing(
    image: Mammogram | None, mass: Mass, given: Spacing | None
) -> tuple[Spacing | None, str, str]:
    """The spacing to measure with, its source, and the reason if one was turned down."""
    stated, source, shape = given, "given", mass.image_shape
    if image:
        stated = image.spacing or image.absurd_spacing
        source, shape = image.spacing_source, image.pixels.shape
    if stated is None or is_believable(stated, shape):
        return stated, source, ""
    return None, source, why_absurd(stated, source, shape)


@functools.cache
def measuring_hash() -> str:
    """Of every feature's version, and of the network that doubts traced outlines."""
    versions = sorted((feature.name, feature.version) for feature in SETS["all"])
    return hashlib.sha256(repr((versions, bundled_sha256("segmenter"))).encode()).hexdigest()


def analyze(
    image: AnyImage | None,
    box: AnyPrompt | AnyMass,
    model: Model | str | PathLike[str] | None = "default",
    *,
    segmenter: AnySegmenter = "auto",
    features: Selection | None = None,
    spacing: float | Spacing | None = None,
    overrule: bool = False,
    texture: TextureSettings | None = None,
) -> Finding:
    """Outline, measure and classify one mass.

    Parameters
    ----------
    image : Mammogram, array, path or None
        The image. With None, only an outline's own features can be measured.
    box : Box, Point, Detection, four numbers, Mass, mask or path
        Where the mass is. A box, a click or a detection is outlined first. A `Mass`, a mask or an
        outline file keeps its outline.
    model : Model, str, path or None, default "default"
        The classifier: `default`, `paper-knn`, `paper-mlp`, or a model file. None only measures.
    segmenter : str or path, default "auto"
        How to outline: `auto`, `polar`, `levelset`, `sobel`, or an ONNX file. See docs/outlines.md.
    features : str or sequence of str, optional
        The sets and columns to report, from docs/features.md. By default `shape` and the model's.
    spacing : float or (float, float), optional
        The pixel size in mm, as one number or (row, column). By default the image's.
    overrule : bool, default False
        Give a diagnosis even where the networks see no mass. The finding's doubts then say so.
    texture : TextureSettings, optional
        How to resample and bin grey values, if `features` has texture features.

    Returns
    -------
    Finding
        The outline, its features, the probability of malignancy, and any doubts about them.

    Raises
    ------
    InputError
        If the box is off the image or of constant grey, or a name or a file cannot be used.

    Examples
    --------
    >>> import mammoshape as ms
    >>> sample = ms.synthetic_mammogram()
    >>> finding = ms.analyze(sample.image, sample.boxes["spiculated"])
    >>> finding.prediction, next(iter(finding.words["margin"]))
    ('malignant', 'spiculated')
    >>> traced = ms.analyze(sample.image, sample.masses["round"], model=None, features="iec")
    >>> list(traced.features)
    ['iec']
    """
    pipeline = Pipeline.load(model, segmenter, features, texture=texture)
    spacing = None if spacing is None else as_spacing(spacing)
    image = None if image is None else as_image(image).with_spacing(spacing)
    where = as_where(box, image)
    prompt = where if isinstance(where, Prompt) else None
    return pipeline.assess(image, pipeline.outline(image, where), prompt, spacing, overrule)
