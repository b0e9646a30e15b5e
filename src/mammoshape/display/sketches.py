"""What is drawn over one view: lines and captions, at (row, column) places in its image."""

import math
import weakref
from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import find_objects, label
from skimage.measure import find_contours

from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.diagnosis.explanation import HeatMap
from mammoshape.display.details import Details
from mammoshape.display.films import Film
from mammoshape.exam.mark import Click, Mark
from mammoshape.exam.suggestions import Suggestion
from mammoshape.export.style import (
    BOX_COLOUR,
    CLASS_COLOURS,
    SUGGESTION_COLOUR,
    short_chance,
    suggestion_caption,
)
from mammoshape.io.tables import Row
from mammoshape.mammogram import Array
from mammoshape.mass import Box, Mass
from mammoshape.prompts import bounds

# A lesion's distances from the nipple differ by less in most pairs of views: see docs/reading.md.
BAND_MM = 20
_AID_COLOUR = "#FF7BD5"
_BORDERS: weakref.WeakKeyDictionary[Mass, list[Array]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Stroke:
    """Its `width` is in the screen's pixels, at any zoom. One that `is_filled` is an area."""

    points: Array
    colour: str
    width: float = 1.2
    is_dashed: bool = False
    is_filled: bool = False


@dataclass(frozen=True, eq=False)
class Caption:
    """It stands next to these `points`."""

    text: str
    colour: str
    points: Array
    is_selected: bool = False


@dataclass
class Sketch:
    """`to_world` is the 3 x 3 matrix that places the image of this `shape`."""

    to_world: Array
    shape: tuple[int, ...]
    title: str = ""
    is_current: bool = False
    strokes: list[Stroke] = field(default_factory=list)
    captions: list[Caption] = field(default_factory=list)
    clicks: list[Click] = field(default_factory=list)
    heat_map: HeatMap | None = None

    def add_mark(self, mark: Mark, row: Row, is_selected: bool) -> None:
        """A doubtful outline is dashed, and its caption has a question mark."""
        if mark.mass is None:
            if mark.prompt:
                self.strokes.append(
                    Stroke(corners(bounds(mark.prompt)), BOX_COLOUR, is_dashed=True)
                )
            return
        is_rejected = mark.decision == "rejected"
        prediction = NOT_ASSESSABLE if is_rejected else str(row.get("prediction", ""))
        colour = CLASS_COLOURS.get(prediction, BOX_COLOUR)
        is_dashed = prediction == NOT_ASSESSABLE or bool(row.get("warning"))
        for border in borders_of(mark.mass):
            self.strokes.append(Stroke(border, colour, 1.5 if is_selected else 1, is_dashed))
        text = f"{mark.number} rejected" if is_rejected else caption_of(mark, row)
        self.captions.append(Caption(text, colour, corners(mark.mass.box), is_selected))
        self.clicks += mark.clicks

    def add_suggestion(self, suggestion: Suggestion, is_next: bool) -> None:
        points = corners(suggestion.detection.box)
        text = suggestion_caption(suggestion.name, suggestion.detection.p_mass)
        self.strokes.append(Stroke(points, SUGGESTION_COLOUR, 1.6 if is_next else 1, not is_next))
        self.captions.append(Caption(text, SUGGESTION_COLOUR, points, is_next))

    def add_calipers(self, details: Details) -> None:
        if details.calipers is None:
            return
        about = details.description
        for ends, length in zip(details.calipers, (about.long_axis, about.short_axis), strict=True):
            down, across = 0.04 * (ends[1] - ends[0])
            ticks = [end + np.array([(across, -down), (-across, down)]) for end in ends]
            self.strokes += [Stroke(line, _AID_COLOUR, 1) for line in (ends, *ticks)]
            self.captions.append(Caption(f"{length:.1f} {about.unit}", _AID_COLOUR, ends[1:]))

    def add_band(self, film: Film, distance_mm: float) -> None:
        """Two arcs. Between them lies a mass that is this far from the nipple on the other view."""
        landmarks, arcs = film.landmarks, []
        assert landmarks is not None
        angles = math.atan2(*landmarks.inward) + np.linspace(-1.5, 1.5, 151)
        ways = np.column_stack([np.sin(angles), np.cos(angles)]) / landmarks.pixel
        for radius in (distance_mm - BAND_MM, distance_mm + BAND_MM):
            if radius <= 0:
                continue
            arc = landmarks.nipple + radius * ways
            cells = np.floor(arc * film.breast.shape / self.shape).astype(int)
            inside = ((cells >= 0) & (cells < film.breast.shape)).all(axis=1)
            inside[inside] = film.breast[tuple(cells[inside].T)]
            arcs += [arc[run] for (run,) in filter(None, find_objects(label(inside)[0]))]
        self.strokes += [Stroke(arc, _AID_COLOUR, 1.6, is_dashed=True) for arc in arcs]
        if arcs:
            lowest = arcs[-1][[arcs[-1][:, 0].argmax()]]
            self.captions.append(Caption(f"{distance_mm:.0f} ± {BAND_MM} mm", _AID_COLOUR, lowest))


def caption_of(mark: Mark, row: Row) -> str:
    """Such as `2 benign? 0.15`, and then what the reader has said."""
    words = [str(mark.number)]
    if (prediction := row.get("prediction")) == NOT_ASSESSABLE:
        words.append(NOT_ASSESSABLE)
    elif prediction:
        words.append(f"{prediction}?" if row["warning"] else str(prediction))
        words.append(short_chance(float(row["p_malignant"])))
    said = mark.reader_label[:1].upper(), mark.opinion.category
    return " ".join([*words, *(f"[{word}]" for word in said if word)])


def borders_of(mass: Mass) -> list[Array]:
    """Closed lines along the edges of its pixels."""
    if mass not in _BORDERS:
        lines = find_contours(np.pad(mass.crop, 1), 0.5, "high")
        _BORDERS[mass] = [line + np.array([mass.box.y0 - 1, mass.box.x0 - 1]) for line in lines]
    return _BORDERS[mass]


def corners(box: Box) -> Array:
    """As a closed line along the edges of its pixels."""
    left, top, right, bottom = (edge - 0.5 for edge in box.corners)
    return np.array([(top, left), (top, right), (bottom, right), (bottom, left), (top, left)])
