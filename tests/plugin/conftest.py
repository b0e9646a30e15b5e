import numpy as np
import pytest

pytest.importorskip("qtpy.QtWidgets", reason="needs Qt and its libraries", exc_type=ImportError)

from napari.components import ViewerModel
from qtpy.QtCore import QThreadPool

from mammoshape.plugin.widgets.analyze import AnalyzeWidget
from mammoshape.plugin.widgets.classify import ClassifyWidget
from mammoshape.plugin.widgets.measure import MeasureWidget
from mammoshape.plugin.widgets.review import ReviewWidget
from mammoshape.plugin.widgets.segment import SegmentWidget

from drawing import disc, flower_curve, picture, raster


@pytest.fixture(autouse=True)
def _threads_finish(qapp):
    yield
    QThreadPool.globalInstance().waitForDone()
    qapp.processEvents()


@pytest.fixture
def viewer(qapp):
    return ViewerModel()


@pytest.fixture
def press(qtbot):
    """Click a button, if one is given, wait until the widget is idle, and return its message."""

    def click(widget, button="run"):
        if button:
            getattr(widget, button).native.click()
        qtbot.waitUntil(lambda: not widget.busy, timeout=60_000)
        return widget.status.value

    return click


def widget_fixture(kind):
    @pytest.fixture
    def fixture(viewer, qtbot):
        widget = kind(viewer)
        qtbot.addWidget(widget.native)
        return widget

    return fixture


WIDGETS = SegmentWidget, MeasureWidget, ClassifyWidget, AnalyzeWidget, ReviewWidget
segmenter, measurer, classifier, analyzer, reviewer = map(widget_fixture, WIDGETS)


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
