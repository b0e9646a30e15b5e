"""Drive a real window on a 5000 x 3500 16-bit image: xvfb-run python benchmarks/viewer.py"""

import itertools
import os
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import napari
import numpy as np
import psutil
from qtpy.QtCore import QEvent, QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QOpenGLWidget

import mammoshape as ms
from mammoshape.plugin.demo import PLUGIN

SHAPE = (5000, 3500)
LEFT = Qt.MouseButton.LeftButton


def wait_for(widget, is_done=None) -> float:
    """Run the event loop until the widget is idle, or `is_done`; return its longest turn, in ms."""
    longest = 0.0
    while True:
        start = time.perf_counter()
        QApplication.processEvents()
        longest = max(longest, time.perf_counter() - start)
        if is_done() if is_done else not widget.busy:
            return 1000 * longest
        time.sleep(0.001)


def idle(seconds: float) -> None:
    """Unlike QTest.qWait, this lets Python's other threads run."""
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.002)


def draw_boxes(viewer: napari.Viewer, pixels: np.ndarray, boxes: list[ms.Box]) -> None:
    viewer.add_image(pixels, scale=(0.035, 0.035), units=("mm", "mm"))
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Analyze")
    (canvas,) = dock.window().findChildren(QOpenGLWidget)
    idle(5)
    viewer.reset_view()
    idle(0.5)
    start = time.perf_counter()
    canvas.repaint()
    print(f"one redraw of the canvas by napari: {1000 * (time.perf_counter() - start):.0f} ms")

    start = time.perf_counter()
    widget.finder.find.native.click()
    longest = wait_for(widget, lambda: widget.finder.chosen.choices)
    elapsed = 1000 * (time.perf_counter() - start)
    print(f"search: {elapsed:.0f} ms to the suggestions; longest turn {longest:.0f} ms")
    wait_for(widget)
    widget.finder.least.value = 1
    idle(0.5)

    def on_canvas(row: int, column: int) -> QPoint:
        camera = viewer.scene.camera
        y, x = (np.array([row, column]) * 0.035 - camera.center[-2:]) * camera.zoom
        return QPoint(round(canvas.width() / 2 + x), round(canvas.height() / 2 + y))

    def diagnosed() -> int:
        table = widget.bench.masses().layer.features
        return table["p_malignant"].count() if "p_malignant" in table else 0

    for number, box in enumerate(boxes, 1):
        QTest.mousePress(canvas, LEFT, pos=on_canvas(box.y0, box.x0))
        for _ in range(2):
            QTest.mouseMove(canvas, end := on_canvas(box.y1, box.x1))
            idle(0.3)
        start = time.perf_counter()
        QTest.mouseRelease(canvas, LEFT, pos=end)
        longest = wait_for(widget, lambda number=number: diagnosed() == number)
        elapsed = 1000 * (time.perf_counter() - start)
        longest = max(longest, wait_for(widget))  # while the recovery copy is written
        print(f"box {number}: {elapsed:.0f} ms to the diagnosis; longest turn {longest:.0f} ms")
        idle(0.5)
    viewer.layers.clear()
    viewer.window.remove_dock_widget(dock)


def review_cases(viewer: napari.Viewer, pixels: np.ndarray, boxes: list[ms.Box]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cv2.imwrite(f"{folder}/a.pgm", pixels)
        rows = []
        for case, box in enumerate(itertools.islice(itertools.cycle(boxes), 201)):
            Path(folder, f"{case}.pgm").hardlink_to(f"{folder}/a.pgm")  # read anew for each case
            rows.append(f"{case}.pgm,{box}")
        (manifest := Path(folder, "m.csv")).write_text("\n".join(["image,x0,y0,x1,y1", *rows]))
        _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Review")
        widget.open_cohort(manifest)
        wait_for(widget)
        times = []
        for case in range(1, 201):
            start = time.perf_counter()
            widget.next.native.click()
            longest = wait_for(widget)
            times.append((1000 * (time.perf_counter() - start), longest))
            idle(0.01)
            if case in (20, 50, 100, 200):
                print(
                    f"after {case} cases: {psutil.Process().memory_info().rss / 1e6:.0f} MB",
                    flush=True,
                )
        step, turn = map(statistics.median, zip(*times, strict=True))
        print(f"next case: {step:.0f} ms; longest turn {turn:.0f} ms (medians)")


def main() -> None:
    os.environ["MAMMOSHAPE_RECOVERY"] = (scratch := tempfile.TemporaryDirectory()).name
    sample = ms.synthetic_mammogram()
    pixels = cv2.resize(sample.image.pixels * 16, SHAPE[::-1], interpolation=cv2.INTER_CUBIC)
    zoom = np.tile(np.divide(SHAPE, sample.image.pixels.shape)[::-1], 2)
    boxes = [ms.Box(*zoom * box.corners) for box in sample.boxes.values()]
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    draw_boxes(viewer, pixels, boxes)
    review_cases(viewer, pixels, boxes)
    viewer.close()
    scratch.cleanup()


if __name__ == "__main__":
    main()
