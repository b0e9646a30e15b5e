"""How a run's probabilities compare with its labels. This loads scikit-learn, which is slow."""

from collections.abc import Mapping, Sequence

import numpy as np

from mammoshape.diagnosis import Model
from mammoshape.errors import InputError
from mammoshape.evidence.figures import roc_and_calibration
from mammoshape.exam.view import Marked
from mammoshape.export.figures import png_of
from mammoshape.features import FeatureRow
from mammoshape.io.tables import Row
from mammoshape.learning.dataset import Dataset, Example
from mammoshape.learning.evaluation import Evaluation, how_unseen
from mammoshape.learning.feature_tables import with_provenance
from mammoshape.learning.scores import Scores
from mammoshape.learning.validation import check_patients


def against_the_labels(
    labelled: Sequence[Marked],
    rows: Mapping[str, Row],
    fingerprints: Mapping[str, set[str]],
    model: Model | None,
) -> tuple[str, bytes | None]:
    """The figures in words, and their plots; or why there are none.

    `rows` and `fingerprints` are by mark id. Patients whom the model learnt from are left out.
    """
    if model is None:
        return "The model is gone or has changed, so its training patients are unknown.", None
    examples = []
    for view, mark in labelled:
        row = rows[mark.id]
        values = FeatureRow({name: cell for name, cell in row.items() if isinstance(cell, float)})
        with_provenance(values, row).fingerprints |= fingerprints.get(mark.id, set())
        examples.append(Example(view, mark, values))
    try:
        data = Dataset(tuple(examples), model.features).unseen(model.card.fingerprints)
        check_patients(data, 1, "An ROC curve")
    except InputError as error:
        return str(error), None
    probabilities = np.array([example.row["p_malignant"] for example in data.examples])
    about = model.card.threshold, data, how_unseen(data, model)
    result = Evaluation(data, [Scores.of_model(model.name, probabilities, *about)])
    text = "\n".join([str(result), *data.notes, *result.cautions])
    return text, png_of(roc_and_calibration(result), dpi=150)
