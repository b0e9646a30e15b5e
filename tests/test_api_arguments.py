"""The API takes what other libraries take, and refuses the rest with InputError alone."""

import contextlib
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import mammoshape as ms

from drawing import disc, picture, save

MASK = disc(20, (120, 120), (60, 60))
IMAGE, BOX = picture(MASK), ms.Box(30, 30, 90, 90)
WRONG = [
    *(None, "", "nothing", "a\0b", b"bytes", 3, -1, 2.5, 10**400, float("nan"), True, object()),
    *([], [1, 2], (1, 2, 3), ["a"] * 4, [[1], [1, 2]], {"a": 1}, {1, 2}, np.zeros((2, 2, 9)), BOX),
]


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """A sound call of each public function, by keyword."""
    folder = tmp_path_factory.mktemp("api")
    image, mask = save(folder / "i.png", IMAGE), save(folder / "m.png", MASK * np.uint8(255))
    (manifest := folder / "m.csv").write_text("image,mask\ni.png,m.png\n")
    finding, levels = ms.analyze(IMAGE, BOX, "paper-knn"), np.ones((4, 4), int)
    table, labels = pd.DataFrame({"circularity": [0.1, 0.2, 0.8, 0.9]}), [1, 1, 0, 0]
    fitted, on = LogisticRegression().fit(table, labels), {"image": IMAGE}
    stages = {"model": "paper-knn", "segmenter": "polar", "features": "shape"}
    return {
        ms.Box: {"x0": 1, "y0": 1, "x1": 5, "y1": 5},
        ms.Mammogram: {"pixels": IMAGE, "spacing": 0.1},
        ms.read_image: {"path": image, "frame": 0, "spacing": 0.1},
        ms.read_mask: {"path": mask, "outline": 1, **on},
        ms.read_annotation: {"path": mask, "outline": 1, **on},
        ms.segment: {"box": BOX, "method": "polar", **on},
        ms.correct: {"mass": MASK, "include": [(82, 60)], "exclude": [], "looser": 1, **on},
        ms.measure: {"mass": MASK, "features": "circularity", "spacing": 0.1, **on},
        ms.analyze: {"box": BOX, "spacing": 0.1, **stages, **on},
        ms.load_model: {"model": "paper-knn", "threshold": 0.5},
        finding.model.predict: {"row": finding.features},
        finding.model.diagnose: {"row": finding.features},
        ms.joint_probability: {"probabilities": [0.2, 0.4]},
        ms.save: {"findings": finding, "path": folder / "a.csv"},
        ms.analyze_cohort: {
            "manifest": manifest,
            "out": None,
            "threshold": 0.5,
            "jobs": 0,
            **stages,
        },
        ms.read_exams: {"source": manifest},
        ms.save_model: {
            "pipeline": fitted,
            "path": folder / "m.onnx",
            "features": table,
            "labels": labels,
            "threshold": 0.5,
        },
        ms.texture.glcm: {"levels": levels, "mask": levels},
        ms.texture.intensity_statistics: {"values": levels, "mask": levels},
    }


def test_any_wrong_argument_raises_only_input_error(calls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    escaped = []
    with warnings.catch_warnings(action="ignore"):
        for function, sound in calls.items():
            function(**sound)
            for name, value in ((name, value) for name in sound for value in WRONG):
                try:
                    with contextlib.suppress(ms.InputError):
                        function(**sound | {name: value})
                except Exception as error:
                    escaped.append(f"{function.__name__}({name}={value!r:.20}): {error!r:.90}")
    assert not escaped, "\n".join(escaped)


@pytest.mark.parametrize(
    "box", [BOX.corners, list(BOX.corners), np.array(BOX.corners), pd.Series(BOX.corners)]
)
def test_four_numbers_are_a_box(box):
    expected = ms.segment(IMAGE, BOX).fingerprint
    assert ms.segment(IMAGE, box).fingerprint == ms.analyze(IMAGE, box).mass.fingerprint == expected
    with pytest.raises(ms.InputError, match="not an outline"):
        ms.measure(IMAGE, box)


def test_paths_are_images_and_masks(tmp_path):
    image, mask = save(tmp_path / "i.png", IMAGE), save(tmp_path / "m.png", MASK * np.uint8(255))
    finding = ms.analyze(str(image), mask)
    assert finding.p_malignant == ms.analyze(IMAGE, MASK).p_malignant
    assert finding.row()["image"] == "i.png"
    assert ms.measure(image, str(mask))["area_px2"] == MASK.sum()


def test_cells_of_a_csv_file_make_a_box():
    assert ms.Box("30", "30", "90.2", "90") == BOX


def test_one_point_needs_no_list():
    alone, listed = (ms.correct(IMAGE, MASK, include=given) for given in ((85, 60), [(85, 60)]))
    assert alone.fingerprint == listed.fingerprint
    assert alone.to_mask()[60, 85]


def test_joint_probabilities_by_group():
    table = pd.DataFrame({"lesion": [1, 1, 2], "p": [0.2, 0.8, 0.4]})
    assert table.groupby("lesion").p.apply(ms.joint_probability).tolist() == pytest.approx(
        [0.5, 0.4]
    )
    with pytest.raises(ms.InputError, match="from 0 to 1"):
        ms.joint_probability([30, 40])
