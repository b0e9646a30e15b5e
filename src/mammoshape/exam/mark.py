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
    """`id` never changes, and no other mark of the view has it.

    The `mass` comes from the `prompt`, from the `mask`, or from a brush. A run's outlines stay
    packed until `stored` is called. `frame` is the slice of a stack.

    A `group` is one set of outlines, such as a reader's; it is shown as one labels layer, in
    which the mark has the value `number`.

    `label` is pathology, which only a table gives, and `reader_label` is a person's own call.
    `opinion` is that person's too, and `clicks`, which are not saved, corrected the outline.
    `overruled` says that a person takes it for a mass, whatever the networks say.
    Marks with the same `lesion` show one mass. A mark from a manifest has its row's `position`, its
    `cells` as they were typed, and the `problem` that keeps it from being analysed, if any.
    A row that `is_search` has no mass yet: it asks a run to search its image.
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
        """Whether it says something of one particular mass, which must never pass to another."""
        said = self.best_label or self.lesion or self.decision or self.overruled or self.opinion
        return bool(said) or self.is_listed or self.keeps_its_outline

    @property
    def is_a_miss(self) -> bool:
        """Whether its outline was declined, and nobody has said or done anything about that."""
        return self.mass is not None and NO_MASS in self.mass.doubts and not self.holds_work
