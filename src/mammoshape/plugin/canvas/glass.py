"""A see-through sheet over napari's canvas. It is in napari's screenshots, but is no layer."""

import gc
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.qt import QtViewer
from qtpy import PYSIDE6
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QImage, QMouseEvent
from qtpy.QtWidgets import QApplication
from vispy.scene import Image
from vispy.visuals.transforms import STTransform

from mammoshape.display.captions import Area
from mammoshape.mammogram import Array
from mammoshape.plugin.binding import grids
from mammoshape.plugin.canvas.aids import Aids
from mammoshape.plugin.canvas.contrast_and_zoom import ContrastAndZoom
from mammoshape.plugin.canvas.pen import Pen

_ON_TOP = 10_000
_PRESSES = QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick
_AFTER_A_PRESS = QEvent.Type.MouseMove, QEvent.Type.MouseButtonRelease
_STEPS = np.array([(0, 0), (0, 1), (1, 0)])  # vispy has x first


def window_of(viewer: ViewerModel) -> Any:
    """The widget that shows this viewer, or None."""
    shown = (x for window in QApplication.topLevelWidgets() for x in window.findChildren(QtViewer))
    return next((widget for widget in shown if widget.viewer is viewer), None)


class _GlassImage(Image):  # type: ignore[misc]
    def update(self) -> None:
        """Do not ask for another frame: its picture is set only as one begins."""


class Glass(QObject):
    """It belongs to the canvas, and ends with it. It also takes the right mouse button."""

    def __init__(self, window: Any, aids: Aids, contrast_and_zoom: ContrastAndZoom) -> None:
        super().__init__(window.canvas.native)
        self._aids, self._contrast_and_zoom, self._view = (
            aids,
            contrast_and_zoom,
            window.canvas.view,
        )
        self._dragged_from: Any = None
        self.written: list[tuple[str, Area]] = []
        blank = np.zeros((1, 1, 4), np.uint8)
        self._sheet = _GlassImage(blank, parent=self._view.canvas.scene, texture_format="auto")
        self._sheet.order, self._sheet.transform = _ON_TOP, STTransform()
        self._sheet.set_gl_state(
            depth_test=False, blend=True, blend_func=("one", "one_minus_src_alpha")
        )
        window.canvas.events.draw.connect(self._draw, position="first")
        window.viewer.layers.events.removing.connect(self._take_context)
        aids.changed.connect(self.update)
        self._native.installEventFilter(self)

    @property
    def _native(self) -> Any:
        return self.parent()

    def update(self) -> None:
        self._native.update()

    def spare_the_collector(self) -> None:
        """Exempt all objects so far from garbage collection, until the window is hidden.

        A collection of all that napari has loaded takes 200 ms, and follows each removed layer.
        """
        if self._native.isVisible():
            gc.freeze()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        # By its type too, since PyQt may hand over a dead event's wrapper that had this address.
        kind = event.type() if event is not None else None
        if kind in (*_PRESSES, *_AFTER_A_PRESS) and isinstance(event, QMouseEvent):
            return self._drags_window(event)
        if kind == QEvent.Type.Hide:
            gc.unfreeze()
        return False

    def _take_context(self) -> None:
        """napari frees a layer in whichever OpenGL context is current, and the next frame may
        crash if that was not the canvas's."""
        if self._native.isVisible():
            self._native.makeCurrent()

    def _drags_window(self, event: Any) -> bool:
        is_right, place = event.button() == Qt.MouseButton.RightButton, event.position()
        is_plain = event.modifiers() == Qt.KeyboardModifier.NoModifier
        if (
            is_right
            and is_plain
            and event.type() in _PRESSES
            and self._contrast_and_zoom.takes_right_button
        ):
            self._dragged_from = place
        elif self._dragged_from is None:
            return False
        elif is_right or not event.buttons():
            self._dragged_from = None
        else:
            way, self._dragged_from = place - self._dragged_from, place
            self._contrast_and_zoom.drag_window(way.x(), way.y())
        return True

    def _draw(self, _: object) -> None:
        ratio, (width, height) = self._native.devicePixelRatioF(), self._view.canvas.size
        rows, columns = max(round(height * ratio), 1), max(round(width * ratio), 1)
        image = QImage(columns, rows, QImage.Format.Format_RGBA8888_Premultiplied)
        image.fill(0)
        image.setDevicePixelRatio(ratio)
        pen = Pen(image, self._to_screen())
        pen.draw(self._aids.sketches(), self._aids.note)
        self.written = pen.written
        bits: Any = image.constBits()
        content = bytes(bits) if PYSIDE6 else bits.asstring(image.sizeInBytes())
        self._sheet.set_data(np.frombuffer(content, np.uint8).reshape(rows, columns, 4))
        if self._sheet.transform.scale[0] != 1 / ratio:
            self._sheet.transform.scale = 1 / ratio, 1 / ratio

    def _to_screen(self) -> Array:
        """The 3 x 3 matrix from the world's (row, column, 1) to the screen's (x, y, 1)."""
        mapped = self._view.scene.node_transform(self._view.canvas.scene).map(_STEPS)
        return grids.matrix_to(mapped[:, :2] / mapped[:, 3:])
