"""How a reader tells the plugin what its layers show: by a note in each layer's metadata."""

from dataclasses import dataclass

from mammoshape.exam.mark import OWN
from mammoshape.exam.study import Study

ARRIVAL = "mammoshape"  # the key in the metadata
# Two roles that no study has: boxes to outline, and outlines that belong to no image.
PROMPTS, ALONE = "prompts", "alone"


@dataclass(frozen=True)
class Arrival:
    """The note. The binding takes it out of the metadata when the layer is added to a viewer.

    `role` is that of a study's `SavedLayer`, or one of the two above. `columns` are those of the
    layer's features that hold our results.
    """

    role: str
    study: Study | None = None
    view_id: str | None = None
    group: str = OWN
    columns: tuple[str, ...] = ()
