"""Files that a release wrote. They are never regenerated."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import mammoshape as ms
from mammoshape.plugin.files import studies

from drawing import disc

RELEASED = Path(__file__).parents[1] / "released"


def test_a_model_of_format_1():
    model = ms.load_model(RELEASED / "model-1.onnx")  # log odds 2 - 4 circularity
    assert model.predict({"circularity": 0.25}) == pytest.approx(expit(1))


def test_a_study_of_format_1():
    (_, image, _), (boxes, _, _), (labels, masses, _) = studies.read(
        RELEASED / "study-1.mammoshape"
    )
    assert (list(image["scale"]), len(boxes)) == ([0.1, 0.1], 1)
    assert np.array_equal(labels, disc(18, (60, 60), (30, 30)))
    assert masses["features"]["area_mm2"][0] == pytest.approx(labels.sum() / 100)
