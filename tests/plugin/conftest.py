import shutil
from operator import attrgetter
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("qtpy.QtWidgets", reason="needs Qt and its libraries", exc_type=ImportError)

from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

import mammoshape as ms
from mammoshape.plugin.demo import PLUGIN
from mammoshape.plugin.readers import reader_for
from mammoshape.plugin.session import session_of
from mammoshape.plugin.widgets.analyze import AnalyzeWidget
from mammoshape.plugin.widgets.classify import ClassifyWidget
from mammoshape.plugin.widgets.measure import MeasureWidget
from mammoshape.plugin.widgets.reading_room import ReadingRoomWidget
from mammoshape.plugin.widgets.review import ReviewWidget
from mammoshape.plugin.widgets.segment import SegmentWidget

from drawing import corners, disc, flower_curve, picture, raster, save
from mouse import click_pixel, drag, on_canvas, open_widget, press_key


@pytest.fixture
def viewer(qapp, qtbot):
    yield (viewer := ViewerModel())
    qtbot.waitUntil(lambda: not session_of(viewer).busy, timeout=60_000)


@pytest.fixture
def window(screen, make_napari_viewer, npe2pm, qtbot):
    """A real window, with napari's own plugin and ours."""
    with npe2pm.tmp_plugin(package="napari"), npe2pm.tmp_plugin(package=PLUGIN):
        viewer = make_napari_viewer(show=True)
        viewer.window.resize(1366, 768)
        qtbot.wait(100)
        yield viewer
        viewer.layers.clear()
        qtbot.waitUntil(lambda: not session_of(viewer).busy, timeout=60_000)


@pytest.fixture
def windowless(viewer, npe2pm, monkeypatch):
    """In place of `window`, and much quicker, where nothing needs the mouse, keys or canvas."""
    monkeypatch.setattr("napari.current_viewer", lambda: viewer)
    with npe2pm.tmp_plugin(package="napari"), npe2pm.tmp_plugin(package=PLUGIN):
        yield viewer


@pytest.fixture(scope="session")
def _synthetic_exams(tmp_path_factory):
    return ms.synthetic_exams(tmp_path_factory.mktemp("synthetic") / "exams")


@pytest.fixture
def synthetic_exams(_synthetic_exams, tmp_path):
    return shutil.copytree(_synthetic_exams, tmp_path / "synthetic")


@pytest.fixture
def open_in(qapp):
    """Open a file with our reader, and return its layers."""

    def open_file(viewer, path):
        return [viewer.add_layer(Layer.create(*data)) for data in reader_for(path, viewer)()]

    return open_file


@pytest.fixture
def press(qtbot):
    """Click a button, if one is given, wait until the widget is idle, and return its message."""

    def click(widget, button="run"):
        qtbot.waitUntil(lambda: not widget.session.busy, timeout=60_000)
        if button:
            attrgetter(button)(widget).native.click()
        qtbot.waitUntil(lambda: not widget.busy, timeout=60_000)
        return widget.status.value

    return click


@pytest.fixture
def export(press):
    """Go through a widget's Export dialog, and return its message."""

    def save(widget, folder, name, *formats):
        exporter = getattr(widget, "bench", widget).exporter
        exporter.button.native.click()
        if exporter.dialog.isVisible():
            exporter.folder.value, exporter.name.value = folder, name
            for kind, box in exporter.formats.items():
                box.value = kind in formats
            exporter.save.native.click()
        return press(widget, None)

    return save


def widget_fixture(kind):
    @pytest.fixture
    def fixture(viewer, qtbot):
        widget = kind(viewer)
        qtbot.addWidget(widget.native)
        yield widget
        widget.shut()

    return fixture


WIDGETS = SegmentWidget, MeasureWidget, ClassifyWidget, AnalyzeWidget, ReviewWidget
segmenter, measurer, classifier, analyzer, reviewer = map(widget_fixture, WIDGETS)
room = widget_fixture(ReadingRoomWidget)


@pytest.fixture
def truth():
    """A disc labelled 1 at (60, 70), and a five-lobed mass labelled 2 at about (130, 200)."""
    labels = disc(30, (200, 280), (60, 70)).astype(np.uint8)
    lobed = raster(flower_curve(5, 32, 0.2), margin=1)
    labels[92 : 92 + lobed.shape[0], 165 : 165 + lobed.shape[1]] = 2 * lobed
    return labels


@pytest.fixture
def image(viewer, truth):
    return viewer.add_image(picture(truth > 0), name="scan", scale=(0.1, 0.1), units=("mm", "mm"))


@pytest.fixture
def scans(tmp_path, truth):
    """Two patients' images of one size."""
    return [
        save(tmp_path / f"{name}.png", picture(truth > 0, blur=1 + i, seed=i))
        for i, name in enumerate("ab")
    ]


@pytest.fixture
def ui(window, press, qtbot, monkeypatch, npe2pm):
    def add(*names):
        for name in names:
            if hasattr(window, "window"):
                widget, ui.canvas = open_widget(window, name)
            else:
                (listed,) = (x for x in npe2pm.iter_widgets() if x.display_name == name)
                widget = listed.get_callable()(window)
                qtbot.addWidget(widget.native, before_close_func=lambda _, x=widget: x.shut())
            setattr(ui, name.lower().split()[-1], widget)
            ui.settle = lambda widget=widget: press(widget, None)
        ui.settle()

    def open_file(path):
        layers = window.open(path, plugin=PLUGIN)
        ui.settle()
        return layers[0]

    def mouse_drag(start, end):
        QTest.qWait(100)
        drag(ui.canvas, *(on_canvas(window, ui.canvas, point) for point in (start, end)))
        ui.settle()

    def box(box):
        press(ui.analyze, "bench.draw")
        window.layers.selection.active.add_rectangles(corners(box))
        ui.settle()
        return ui.analyze.bench.masses().layer

    def answer(dialog, path):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))

    def keys(*strokes):
        """Returns the last widget's message."""
        ui.canvas.window().activateWindow()
        qtbot.waitUntil(ui.canvas.window().isActiveWindow)
        for stroke in strokes:
            press_key(ui.canvas, stroke)
            message = ui.settle()
        return message

    def click(tile, x, y):
        click_pixel(window, ui.canvas, tile.anchor, x, y)
        return ui.settle()

    def written():
        """Each text on the canvas, with its place."""
        ui.canvas.grabFramebuffer()
        return session_of(window).glass.written

    ui = SimpleNamespace(add=add, open=open_file, drag=mouse_drag, box=box, answer=answer)
    ui.keys, ui.click, ui.written = keys, click, written
    ui.texts = lambda: [text for text, _ in written()]
    return ui
