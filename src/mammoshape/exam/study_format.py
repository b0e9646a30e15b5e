"""What `study.json` holds. Views are referred to by their position."""

from typing import Literal, Self

from pydantic import FiniteFloat, JsonValue

from mammoshape.doubts import Doubt
from mammoshape.exam.saved import Coordinate, Part, SavedMass, SavedModel, SavedView, Whole
from mammoshape.exam.workspace import Task
from mammoshape.features import FeatureRow
from mammoshape.features.catalogue import has_texture
from mammoshape.finding import Finding, word_columns
from mammoshape.io.tables import Row
from mammoshape.mammogram import describe_spacing
from mammoshape.prompts import box_of, p_mass_of

FORMAT_VERSION = 2


class SavedFinding(Part):
    features: dict[str, float]
    reasons: dict[str, str] = {}
    p_malignant: float
    prediction: Literal["", "benign", "malignant", "not assessable"]
    doubts: tuple[Doubt, ...] = ()
    words: dict[str, dict[str, float]] = {}
    fingerprints: list[str] = []

    @classmethod
    def of(cls, finding: Finding) -> Self:
        row = finding.features
        return cls(
            features=row,
            reasons=row.reasons,
            p_malignant=finding.p_malignant,
            prediction=finding.prediction,  # type: ignore[arg-type]
            doubts=finding.doubts,
            words=finding.words,
            fingerprints=sorted(row.fingerprints),
        )

    def from_networks(self) -> Row:
        """The cells that another model or network would change."""
        row: Row = {k: v for k, v in self.features.items() if k.startswith("learned_")}
        if self.prediction:
            row = {"prediction": self.prediction, "p_malignant": self.p_malignant} | row
        return row | word_columns(self.words)

    def to_finding(self, task: Task) -> Finding:
        view, mark, row = task.view, task.mark, FeatureRow(self.features)
        assert mark.mass is not None
        row.reasons, row.doubts = self.reasons, list(self.doubts)
        row.origin, row.fingerprints = mark.mass.origin, set(self.fingerprints)
        row.texture = task.pipeline.texture_in_use if has_texture(row) else None
        return Finding(
            mass=mark.mass,
            features=row,
            p_malignant=self.p_malignant,
            prediction=self.prediction,
            doubts=self.doubts,
            words={kind: chances for kind, chances in self.words.items() if chances},
            image=None,
            box=box_of(mark.prompt, mark.mass),
            spacing=view.spacing,
            pixel_size=describe_spacing(
                view.spacing, view.spacing_source if view.has_image else ""
            ),
            model=task.pipeline.model,
            p_mass=p_mass_of(mark.prompt),
        )


class SavedResults(Part):
    """The results that one group of marks was asked to have, and its findings by mark id."""

    view: int
    group: str
    features: tuple[str, ...]
    diagnosis: bool
    findings: dict[str, SavedFinding] = {}


class LayerPlacement(Part):
    """napari's placement of a layer."""

    scale: list[Coordinate]
    translate: list[Coordinate]
    units: list[str]
    rotate: list[list[Coordinate]]
    shear: list[Coordinate]
    affine: list[list[Coordinate]]


class SavedLayer(Part):
    """How the viewer showed something.

    An `image`, `boxes` or `marks` layer shows that part of its `view`. Any `other` is the user's
    own, and holds its data: `vertices` for each shape, point or vector, or `labels` as number,
    frame and pixels. `columns` are features that are not ours, and `looks` options of the layer.
    """

    role: Literal["image", "boxes", "marks", "other"]
    kind: Literal["image", "labels", "shapes", "points", "vectors"]
    name: str
    view: int | None = None
    group: str = ""
    grid: LayerPlacement | None = None
    contrast: tuple[FiniteFloat, FiniteFloat] | None = None
    looks: dict[str, JsonValue] = {}
    columns: dict[str, list[JsonValue]] = {}
    vertices: list[list[list[Coordinate]]] = []
    shape: tuple[Whole, ...] = ()
    labels: list[tuple[int, Whole | None, SavedMass]] = []


class StudyIndex(Part):
    """`measuring_hash` is that of the features which the findings were computed with."""

    format_version: int = FORMAT_VERSION
    views: list[SavedView]
    model: SavedModel | None = None
    segmenter: str = "auto"
    measuring_hash: str = ""
    results: list[SavedResults] = []
    layers: list[SavedLayer] = []
