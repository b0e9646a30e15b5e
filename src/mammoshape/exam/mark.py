"""One mass on one view."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from mammoshape.doubts import NO_MASS, Doubt
from mammoshape.mass import Mass
from mammoshape.origins import TRACED, Automatic, Origin
from mammoshape.prompts import Prompt

type Decision = Literal["", "accepted", "corrected", "rejected"]

OWN = ""  # the group of the marks that boxes make


@dataclass(frozen=True)
class MaskFile:
    """An outline that is not read yet, with what its manifest says of it."""

    path: Path
    outline: str | None = None
    origin: Origin = TRACED
    doubts: tuple[Doubt, ...] = ()


SHAPES = ("oval", "round", "irregular")
MARGINS = ("circumscribed", "obscured", "microlobulated", "indistinct", "spiculated")
CATEGORIES = ("0", "1", "2", "3", "4", "4A", "4B", "4C", "5", "6")


@dataclass(frozen=True)
class Opinion:
    """What a reader says of a mass, in the words and categories of BI-RADS' fifth edition."""

    shape: str = ""
    margin: str = ""
    category: str = ""
    comment: str = ""

    def __bool__(self) -> bool:
        return self != Opinion()

    def in_words(self, call: str) -> str:
        """With the reader's call, such as `malignant, BI-RADS 4A, irregular`."""
        category = self.category and f"BI-RADS {self.category}"
        return ", ".join(filter(None, (call, category, self.shape, self.margin, self.comment)))


class Click(NamedTuple):
    """A point that was to be inside the outline, or outside."""

    x: float
    y: float
    include: bool


@dataclass(frozen=True, slots=True)
class Mark:
    """One mass on one view, with all that people have said of it.

    Attributes
    ----------
    id
        Its name, which never changes. No other mark of the view has it.
    prompt
        The `Box`, `Point` or `Detection` that says where it is, or None.
    mass
        Its outline, or None if that is not made or not loaded yet.
    mask
        The file that a manifest names for its outline, or None.
    stored
        For a mark from a results folder, a function that unpacks its outline.
    frame
        Its slice, from 0, if the image is a stack.
    group, number
        A group is one set of outlines, such as a reader's. The viewer shows it as one labels
        layer, in which this mark has the value `number`.
    label
        The pathology, which only a table gives: `benign`, `malignant` or empty.
    reader_label, opinion
        A person's own call, and their description in BI-RADS words.
    clicks
        The points by which the outline was corrected. They are not saved.
    lesion
        The same name on the marks that show one mass in several views or years.
    decision
        In a review: `accepted`, `corrected` or `rejected`.
    overruled
        Whether a person takes it for a mass, whatever the networks say.
    position, cells, problem
        For a row of a manifest: its place from 0, its cells as they were typed, and why it cannot
        be analysed, if so.
    is_search
        Whether it is no mass yet, but asks a run to search its image.
    """

    id: str
    prompt: Prompt | None = None
    mass: Mass | None = None
    mask: MaskFile | None = None
    stored: Callable[[], Mass] | None = None
    frame: int | None = None
    group: str = OWN
    number: int = 0
    label: str = ""
    reader_label: str = ""
    opinion: Opinion = Opinion()
    clicks: tuple[Click, ...] = field(default=(), compare=False)
    lesion: str = ""
    decision: Decision = ""
    overruled: bool = False
    position: int | None = None
    cells: Mapping[str, str] = field(default_factory=dict)
    problem: str = ""
    is_search: bool = False

    @property
    def best_label(self) -> str:
        """Pathology where there is one, or else the reader's call."""
        return self.label or self.reader_label

    @property
    def is_listed(self) -> bool:
        """Whether it is a row of a cohort."""
        return self.position is not None

    @property
    def keeps_its_outline(self) -> bool:
        """Whether a person made or approved the outline, so that no segmenter may replace it."""
        if self.mass is None:
            return False
        return self.decision == "accepted" or not isinstance(self.mass.origin, Automatic)

    @property
    def holds_work(self) -> bool:
        """Whether a person or a table has said something of this mass, which must not be lost or
        pass to another mass when its box moves."""
        said = self.best_label or self.lesion or self.decision or self.overruled or self.opinion
        return bool(said) or self.is_listed or self.keeps_its_outline

    @property
    def is_a_miss(self) -> bool:
        """Whether the networks see no mass in its outline, and nobody has worked on it since."""
        return self.mass is not None and NO_MASS in self.mass.doubts and not self.holds_work
