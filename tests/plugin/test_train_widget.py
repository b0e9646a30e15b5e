import numpy as np
import pandas as pd
import pytest
from qtpy.QtWidgets import QFileDialog

import mammoshape as ms
from mammoshape.modelfile import BUNDLED
from mammoshape.plugin.widgets.train import TrainWidget

from drawing import flower_curve, picture, raster, save


@pytest.fixture
def trainer(viewer, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "m.onnx"), ""))
    widget = TrainWidget(viewer)
    qtbot.addWidget(widget.native)
    return widget


def mask_of(i):
    return raster(flower_curve(6, 25 + i, 0.3 if i % 2 else 0.02), margin=20)


@pytest.fixture
def manifest(trainer, press, tmp_path, monkeypatch):
    rows = [f"{save(tmp_path / f'{i}.png', mask_of(i)).name},{i % 2},{i}" for i in range(14)]
    (tmp_path / "m.csv").write_text("\n".join(["mask,label,patient", *rows]))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "m.csv"), ""))
    press(trainer, "open")


def test_training_on_marked_masses(viewer, trainer, press, tmp_path):
    assert "No mass is marked" in press(trainer, "train")
    trainer.training["features"].value = "paper"
    for i in range(10):
        viewer.add_image(picture(mask_of(i), seed=i))
        trainer.label_controls.masses.value = layer = viewer.add_labels(mask_of(i).astype(np.uint8))
        trainer.label_controls.patient.value = f"patient {i}"
        press(trainer, "label_controls.malignant" if i % 2 else "label_controls.benign")
        if i == 3:
            assert "at least 5 patients; there are 2" in press(trainer, "train")
    assert layer.features.loc[0, ["label", "patient"]].tolist() == ["malignant", "patient 9"]
    assert "cross-validation by patient" in press(trainer, "train")
    assert ms.analyze(None, mask_of(15), tmp_path / "m.onnx").prediction == "malignant"
    assert trainer.plot.native.minimumHeight() == trainer.plot.native.pixmap().height() > 100


def test_evaluating_on_a_manifest(trainer, manifest, press, tmp_path):
    trainer.choice.name.value = "paper-mlp"
    assert "AUC 1.000" in press(trainer, "evaluate")
    press(trainer, "train")
    trainer.choice.load(tmp_path / "m.onnx")
    press(trainer, None)
    assert "training data" in press(trainer, "evaluate")


def test_cancelling_saves_nothing(trainer, manifest, press, qtbot, tmp_path):
    trainer.train.native.click()
    trainer.work.cancel.native.click()
    assert trainer.status.value == "Cancelled."
    qtbot.wait(300)
    assert not (tmp_path / "m.onnx").exists()


def test_opening_a_model_lets_training_go_on(trainer, manifest, press, tmp_path):
    trainer.train.native.click()
    trainer.choice.load(BUNDLED / "paper-knn.onnx")
    assert "Saved" in press(trainer, None)
    assert ms.load_model(tmp_path / "m.onnx").card.validation[0].masses == 14
    assert trainer.choice.name.current_choice == "paper-knn.onnx"


def test_calibrating_comparing_and_saving_a_report(trainer, manifest, press, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
    assert "no report yet" in press(trainer, "save")
    trainer.choice.name.value, trainer.rivals.value = "paper-mlp", ["paper-knn"]
    trainer.evaluating["scores"].value = "patient"
    assert "paper-knn - patient: AUC" in press(trainer, "evaluate")
    press(trainer, "save")
    expected = ms.evaluate(tmp_path / "m.csv", ["paper-mlp", "paper-knn"], scores="patient", jobs=0)
    assert pd.read_csv(tmp_path / "out/metrics.csv").value.tolist() == pytest.approx(
        expected.metrics.value.tolist(), nan_ok=True
    )

    assert "Type the prevalence" in press(trainer, "shift")
    assert "the Brier score goes from" in press(trainer, "calibrate")
    trainer.calibrating["prevalence"].value = 0.02
    press(trainer, "shift")
    assert ms.load_model(tmp_path / "m.onnx").card.prevalence == 0.02

    assert "Open both" in press(trainer, "agree")
    press(trainer, "open_other")
    assert "Dice: 1.000" in press(trainer, "agree")
