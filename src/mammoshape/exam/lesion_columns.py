"""What a table says of a mass once it knows the other views and years of its lesion."""

from collections.abc import Sequence

from mammoshape.description.position import quadrant_of
from mammoshape.exam.lesions import joined_views, joint_probabilities
from mammoshape.exam.priors import diameter_in, growth
from mammoshape.exam.view import Marked
from mammoshape.finding import chance_in
from mammoshape.io.tables import Row

NEEDED = ("prediction", "p_malignant", "estimated_quadrant", "mean_diameter_mm")


def lesion_columns(marks: Sequence[Marked], rows: Sequence[Row]) -> list[Row]:
    """Each mark's `p_lesion`, quadrant and growth. `rows` need only the `NEEDED` cells."""
    columns: list[Row] = [{} for _ in marks]
    for position, chance in joint_probabilities(marks, list(map(chance_in, rows))).items():
        columns[position]["p_lesion"] = chance
    for positions in joined_views(marks):
        halves = {  # an MLO view tells upper from lower, and a CC view outer from inner
            marks[i][0].projection: str(half)
            for i in positions
            if (half := rows[i].get("estimated_quadrant"))
        }
        if halves:
            for position in positions:
                columns[position]["estimated_quadrant"] = quadrant_of(halves)
    for position, change in growth(marks, list(map(diameter_in, rows))).items():
        columns[position] |= change
    return columns
