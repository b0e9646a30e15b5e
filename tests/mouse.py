"""Driving a real napari window."""

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QOpenGLWidget

from mammoshape.plugin.demo import PLUGIN, wait_for


def open_widget(viewer, name):
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)
    (canvas,) = dock.window().findChildren(QOpenGLWidget)
    return widget, canvas


def analyze_the_sample(viewer):
    viewer.open_sample(PLUGIN, "synthetic")
    widget, _ = open_widget(viewer, "Analyze")
    wait_for(widget)
    viewer.layers.selection.active = widget.bench.masses().layer
    viewer.reset_view()
    return widget


def on_canvas(viewer, canvas, world):
    y, x = (np.array(world) - viewer.scene.camera.center[-2:]) * viewer.scene.camera.zoom
    return QPoint(round(canvas.width() / 2 + x), round(canvas.height() / 2 + y))


def click_pixel(viewer, canvas, image, x, y):
    place = on_canvas(viewer, canvas, image.data_to_world((y, x))[-2:])
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=place)


def press_key(canvas, stroke):
    combination = QKeySequence(stroke)[0]
    QTest.keyClick(canvas, combination.key(), combination.keyboardModifiers())


def drag(canvas, start, end):
    QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
    for share in (0.3, 0.7, 1):
        QTest.qWait(30)
        QTest.mouseMove(canvas, start + (end - start) * share)
    QTest.qWait(30)
    QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=end)
