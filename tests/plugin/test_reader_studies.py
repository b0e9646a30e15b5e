"""Named readers, and what a blind one must not see in any widget."""

import pytest
from qtpy.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMessageBox,
    QWidget,
)

from mammoshape.export.style import BOX_COLOUR, CLASS_COLOURS

from drawing import picture, read_csv, save

NAMES = "Segment", "Measure", "Classify", "Train", "Review", "Analyze", "Reading room"
PATHOLOGY = ["benign"] * 4 + ["malignant"] * 4


@pytest.fixture
def manifest(tmp_path, truth):
    """Sorted by pathology, which every name gives away."""
    rows = ["id,image,x0,y0,x1,y1,label,patient,note"]
    for n, label in enumerate(PATHOLOGY):
        save(tmp_path / f"secret-{n}.png", picture(truth > 0, seed=n))
        rows.append(f"secret-{n},secret-{n}.png,158,85,248,176,{label},secret{n},secret")
    (tmp_path / "m.csv").write_text("\n".join(rows))
    return tmp_path / "m.csv"


def sit_down(ui, path, name, blind=None):
    ui.room.reader.value = name
    ui.room.open_cohort(path, blind)
    return ui.settle()


def rows_of(manifest, reader):
    return read_csv(manifest.with_name("m-review") / "readers" / reader / "manifest.csv")


def everything_written(window, ui):
    texts = [*ui.texts(), *(x.name for x in window.layers)]
    texts += [x.features.to_string() for x in window.layers if hasattr(x, "features")]
    for widget in ui.canvas.window().findChildren(QWidget):
        texts.append(widget.toolTip())
        if isinstance(widget, QLabel | QLineEdit):
            texts.append(widget.text())
        elif isinstance(widget, QComboBox):
            texts += map(widget.itemText, range(widget.count()))
        elif isinstance(widget, QAbstractItemView) and (model := widget.model()):
            cells = (model.index(row, n) for row in range(model.rowCount()) for n in range(2))
            texts += [str(cell.data()) for cell in cells]
    return "\n".join(texts)


def test_readers_work_apart_from_pathology_and_from_each_other(ui, manifest):
    ui.add("Reading room")
    sit_down(ui, manifest, "Reader A")
    ui.room.opinion.shape.value, ui.room.opinion.margin.value = "irregular", "spiculated"
    ui.keys("M", "4", "4", "4", ".")
    sit_down(ui, manifest, "Reader B")
    card = ui.room.bench.card.text
    assert "Reader A: malignant, BI-RADS 4B, irregular, spiculated" in card
    assert ("Pathology: benign" in card, "You:" in card) == (True, False)
    ui.keys("B", "2")
    names = "reader", "label", "reader_label", "reader_category", "reader_shape", "review"
    assert [
        [rows_of(manifest, x)[0].get(n, "") for n in names] for x in ("reader a", "reader b")
    ] == [
        ["Reader A", "benign", "malignant", "4B", "irregular", "corrected"],
        ["Reader B", "benign", "benign", "2", "", ""],
    ]
    sit_down(ui, manifest, " reader  a")
    assert "You: malignant, BI-RADS 4B" in ui.room.bench.card.text


def test_a_blind_reader_sees_no_answer_in_any_widget(window, ui, manifest, press):
    ui.add(*NAMES)
    sit_down(ui, manifest, "A")
    for _ in PATHOLOGY:
        ui.room.opinion.comment.native.insert("secret")
        ui.room.opinion.keep_comment()
        ui.keys("Return")
    telling = "secret", "Pathology:", "p(malignant) =", "1 malignant", "1 benign"
    assert sum(word in everything_written(window, ui) for word in telling) == 4

    sit_down(ui, manifest, "B", blind=True)
    for widget, button in (
        (ui.measure, "run"),
        (ui.classify, "run"),
        (ui.classify, "explain"),
        (ui.segment, "finder.find"),
        (ui.analyze, "bench.exporter.button"),
    ):
        assert "blind" in press(widget, button)
    ui.room.bench.explainer.heat_map.value = True
    ui.room.bench.tabs.setCurrentWidget(ui.room.bench.similar)
    ui.keys("C")
    ui.click(ui.room.exam_browser.tile, 70, 60)
    written = everything_written(window, ui)
    assert [line for line in written.splitlines() if any(x in line for x in telling)] == []
    (sketch,) = ui.room.session.aids.sketches()
    assert not any(x.is_dashed or x.colour in CLASS_COLOURS.values() for x in sketch.strokes)
    assert [caption.colour for caption in sketch.captions] == [BOX_COLOUR] * 2
    assert (sketch.heat_map, ui.texts()[-2:]) == (None, ["2", "1"])
    assert ui.room.bench.explainer.chart.factors == ()
    order = [exam.patient for exam in ui.room.exam_browser.exams.exams]
    assert order != sorted(order)


def test_a_slip_does_not_end_a_blind_study(ui, manifest, command, monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr(QMessageBox, "question", lambda *about: asked.append(about))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "else"))
    ui.add("Review", "Reading room")
    (blocked := manifest.with_name("m-review")).touch()
    sit_down(ui, manifest, "Ana", blind=True)
    ui.keys("Return")
    ui.room.session.cohort.close()
    ui.room.blind.value = False
    sit_down(ui, elsewhere := tmp_path / "else/m-review", "Ana")
    assert (ui.room.blind.value, ui.room.position.value) == (True, "2 of 8 (1 read): Exam 2")
    assert "Give one of them" in command("analyze", elsewhere, "--out", tmp_path / "out")[1]

    sit_down(ui, elsewhere, "Anna", blind=False)
    ui.review.open_cohort(manifest)
    ui.settle()
    assert (len(asked), ui.room.exam_browser.exams.reader.name, blocked.is_file()) == (
        2,
        "Ana",
        True,
    )


def test_blindness_lasts_and_its_end_is_recorded(ui, manifest, monkeypatch):
    ui.add("Reading room")
    sit_down(ui, manifest, "B", blind=True)
    ui.keys("3")
    first = ui.room.exam_browser.tile.view.patient
    ui.room.session.cohort.close()
    ui.room.blind.value = False
    assert "blind study is under way" in sit_down(ui, manifest, "")
    sit_down(ui, manifest, "B")
    assert (ui.room.blind.value, ui.room.exam_browser.tile.view.patient) == (True, first)
    assert {row["reader_blind"] for row in rows_of(manifest, "b")} == {"yes"}

    for answer, is_blind in (("No", True), ("Yes", False)):
        monkeypatch.setattr(
            QMessageBox, "question", lambda *_, x=answer: QMessageBox.StandardButton[x]
        )
        ui.room.blind.native.click()
        ui.settle()
        assert ("Pathology" not in ui.room.bench.card.text) == ui.room.blind.value == is_blind
    ui.room.blind.native.click()
    ui.settle()
    assert {row["reader_blind"] for row in rows_of(manifest, "b")} == {"no"}
