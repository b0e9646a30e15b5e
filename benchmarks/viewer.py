"""Drive a real window on 4084 x 3328 16-bit DICOM: xvfb-run python benchmarks/viewer.py

With --cold, nothing has been compiled yet, as on the first use after installing. --shape gives
images of another size.
"""

import argparse
import os
import tempfile

_ARGUMENTS = argparse.ArgumentParser(description=__doc__)
_ARGUMENTS.add_argument("--cold", action="store_true")
_ARGUMENTS.add_argument("--exams", type=int, default=200)
_ARGUMENTS.add_argument("--shape", type=int, nargs=2, default=(4084, 3328))
ARGUMENTS, SCRATCH = _ARGUMENTS.parse_args(), tempfile.TemporaryDirectory()
os.environ["MAMMOSHAPE_RECOVERY"] = f"{SCRATCH.name}/recovery"
if ARGUMENTS.cold:
    os.environ["NUMBA_CACHE_DIR"] = f"{SCRATCH.name}/numba"

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import napari
import numpy as np
import psutil
import pydicom
from qtpy.QtCore import QEvent, QPoint, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QOpenGLWidget

import mammoshape as ms
from mammoshape.plugin.demo import PLUGIN

SHAPE = tuple(ARGUMENTS.shape)
PATIENCE = 60  # seconds
LEFT = Qt.MouseButton.LeftButton


class Window:
    """An action lasts until the first frame is drawn after it is done."""

    def __init__(self) -> None:
        self.viewer = napari.Viewer()
        self.viewer.window.resize(1366, 768)
        self.times: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.frames = 0
        self.canvas = None

    def open_widget(self, name: str, keep_layers: bool = False) -> None:
        self.viewer.window.remove_dock_widget("all")
        if not keep_layers:
            self.viewer.layers.clear()
        self._dock(name)
        self.turn()

    def _dock(self, name: str) -> None:
        dock, self.widget = self.viewer.window.add_plugin_dock_widget(PLUGIN, name)
        if self.canvas is None:
            (self.canvas,) = dock.window().findChildren(QOpenGLWidget)
            self.canvas.frameSwapped.connect(self._count)
        dock.window().activateWindow()

    def _count(self) -> None:
        self.frames += 1

    def turn(self) -> float:
        """Unlike QTest.qWait, this lets Python's other threads run."""
        start = time.perf_counter()
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        elapsed = time.perf_counter() - start
        time.sleep(0.001)
        return elapsed

    def time(self, name: str, action: Callable[[], object], is_done=None, rest=0.15) -> None:
        """The longest turn counts the action itself, and all work that follows it."""
        is_done = is_done or (lambda: not self.widget.busy)
        start = time.perf_counter()
        action()
        turns = [time.perf_counter() - start]
        while not is_done():
            if time.perf_counter() - start > PATIENCE:
                raise SystemExit(f"'{name}' did not end: {self.widget.status.value}")
            turns.append(self.turn())
        frames, patience = self.frames, time.perf_counter() + 0.1
        while self.frames == frames and time.perf_counter() < patience:
            turns.append(self.turn())
        elapsed = time.perf_counter() - start - (0.1 if self.frames == frames else 0)
        end = time.perf_counter() + rest
        while self.widget.busy or time.perf_counter() < end:
            turns.append(self.turn())
        self.times[name].append((1000 * elapsed, 1000 * max(turns)))

    def key(self, name: str, stroke: str, is_done=None) -> None:
        key = QKeySequence(stroke)[0]
        self.time(
            name, lambda: QTest.keyClick(self.canvas, key.key(), key.keyboardModifiers()), is_done
        )

    def on_canvas(self, image, x: float, y: float) -> QPoint:
        camera = self.viewer.scene.camera
        y, x = (np.array(image.data_to_world((y, x))) - camera.center[-2:]) * camera.zoom
        return QPoint(round(self.canvas.width() / 2 + x), round(self.canvas.height() / 2 + y))

    def until_another_diagnosis(self) -> Callable[[], bool]:
        workspace = self.widget.workspace

        def diagnosed() -> int:
            views = [workspace.views[view_id] for view_id, _ in workspace.requests]
            return sum(bool(workspace.finding(view, mark)) for view in views for mark in view.marks)

        before = diagnosed()
        return lambda: diagnosed() > before

    def click(self, name: str, tile, box: ms.Box) -> None:
        place = self.on_canvas(tile.anchor, *box.centre)
        self.time(
            "pressing the button", lambda: QTest.mousePress(self.canvas, LEFT, pos=place), rest=0
        )
        self.time(
            name,
            lambda: QTest.mouseRelease(self.canvas, LEFT, pos=place),
            self.until_another_diagnosis(),
        )

    def box(self, name: str, tile, box: ms.Box) -> None:
        start, end = (self.on_canvas(tile.anchor, *at) for at in (box.corners[:2], box.corners[2:]))
        self.time("dragging a box", lambda: QTest.mousePress(self.canvas, LEFT, pos=start))
        for _ in range(2):
            self.time("dragging a box", lambda: QTest.mouseMove(self.canvas, end))
        self.time(
            name,
            lambda: QTest.mouseRelease(self.canvas, LEFT, pos=end),
            self.until_another_diagnosis(),
        )

    def report(self) -> None:
        print(f"{'action':42}{'n':>4}{'median':>8}{'worst':>7}{'turn: median':>14}{'worst':>7}")
        for name, pairs in self.times.items():
            times, turns = zip(*pairs, strict=True)
            figures = f"{statistics.median(times):8.0f}{max(times):7.0f}"
            print(
                f"{name:42}{len(pairs):4}{figures}{statistics.median(turns):14.0f}{max(turns):7.0f}"
            )
        self.times.clear()


def large_exams(folder: Path, count: int) -> tuple[Path, list[ms.Box]]:
    """A manifest of four-view exams, and the boxes of their left CC view.

    The files are links to four, but each is read and decoded anew.
    """
    rows, sample = ["image,patient,side,view"], ms.synthetic_mammogram()
    zoom = np.divide(SHAPE, sample.image.pixels.shape)
    for file in (ms.synthetic_exams(folder / "small") / "20240312").iterdir():
        dataset = pydicom.dcmread(file)
        pixels = cv2.resize(dataset.pixel_array, SHAPE[::-1], interpolation=cv2.INTER_LINEAR)
        dataset.set_pixel_data(pixels, "MONOCHROME2", 12)
        dataset.ImagerPixelSpacing = np.round(np.divide(sample.image.spacing, zoom), 5).tolist()
        dataset.save_as(folder / file.name)
        for patient in range(count):
            (folder / f"{patient}-{file.name}").hardlink_to(folder / file.name)
            rows.append(f"{patient}-{file.name},{patient},{file.stem.replace('-', ',')}")
    (folder / "exams.csv").write_text("\n".join(rows))
    return folder / "exams.csv", [
        ms.Box(*np.tile(zoom[::-1], 2) * x.corners) for x in sample.boxes.values()
    ]


def analyze(window: Window, folder: Path, boxes: list[ms.Box]) -> None:
    window.open_widget("Analyze")
    widget = window.widget
    for number in range(3):
        first = "" if number else ", the first"
        window.time(
            f"Analyze: open an image{first}",
            lambda n=number: widget.open_file(folder / f"{n}-L-CC.dcm"),
        )
        for box in boxes:
            window.box(f"Analyze: box to diagnosis{first}", widget.bench.tile(), box)
            first = ""
    window.time("Analyze: another image", lambda: widget.image.native.setCurrentText("0-L-CC"))
    window.time("Analyze: Find masses", widget.finder.find.native.click)
    bench = widget.bench
    window.time("Analyze: the Contour tab", lambda: bench.tabs.setCurrentWidget(bench.inspector))
    window.time("Analyze: the hull", bench.inspector.switches["hull"].native.click)
    window.time("Analyze: leaving that tab", lambda: bench.tabs.setCurrentIndex(0))
    window.time("Analyze: the heat map", bench.explainer.heat_map.native.click)
    widget.workspace.note_saved(widget.workspace.views.values())
    while window.viewer.layers:
        window.viewer.layers.clear()
        window.time("Analyze: closing", lambda: None)


def step_by_step(window: Window, folder: Path, boxes: list[ms.Box]) -> None:
    window.open_widget("Segment")
    window.viewer.open(folder / "0-L-CC.dcm", plugin=PLUGIN)
    window.time("Segment: New boxes", window.widget.new_boxes.native.click)
    rectangles = [np.array([(box.y0, box.x0), (box.y1, box.x1)]) for box in boxes]
    window.widget.boxes.value.add_rectangles(rectangles)
    window.time("Segment: three masses", window.widget.run.native.click)
    window.open_widget("Measure", keep_layers=True)
    window.time("Measure: their shape", window.widget.run.native.click)
    window.time("Measure: all features", lambda: setattr(window.widget.features, "value", "all"))
    window.time("Measure: Contours", window.widget.contours.native.click)
    window.open_widget("Classify", keep_layers=True)
    window.time("Classify: three masses", window.widget.run.native.click)
    window.time("Classify: Explain", window.widget.explain.native.click)
    window.widget.reasons.close()
    window.open_widget("Train", keep_layers=True)
    window.time("Train: marking a mass", window.widget.label_controls.benign.native.click)
    window.widget.workspace.note_saved(window.widget.workspace.views.values())


def read(window: Window, manifest: Path, boxes: list[ms.Box], count: int) -> None:
    window.open_widget("Reading room")
    widget, exam_browser = window.widget, window.widget.exam_browser
    window.time("opening the list", lambda: widget.open_cohort(manifest))
    for exam in range(1, count):
        if exam <= 10:
            tile = exam_browser.tiles[1]
            window.key("accept a suggestion to diagnosis", "A", window.until_another_diagnosis())
            window.key("label", "M")
            window.key("tool", "C")
            window.click("click to diagnosis", tile, boxes[0])
            window.time("tool", widget.bench.draw.native.click)
            window.box("box to diagnosis", tile, boxes[1])
            window.key("tool", "Esc")
            for name, strokes in {
                "looser": ".",
                "next view": "VVVV",
                "enlarge": "GG",
                "zoom": "JJ",
            }.items():
                for stroke in strokes:
                    window.key(name, stroke)
            for name, strokes in {
                "preset": "W",
                "invert": "II",
                "calipers": "KK",
                "hide": "H",
            }.items():
                for stroke in strokes:
                    window.key(name, stroke)
            window.time("brush", lambda: setattr(widget.bench.masses().layer, "mode", "paint"))
        elif exam % 2:
            window.key(
                "accept a suggestion to diagnosis",
                "A",
                window.until_another_diagnosis(),
            )
        window.key(
            "next exam, of four views",
            "Return",
            lambda n=exam: exam_browser.exams.current == n and not exam_browser.is_loading,
        )
        if exam + 1 in (20, 50, 100, 200):
            print(f"after {exam + 1} exams: {psutil.Process().memory_info().rss / 1e6:.0f} MB")


def review(window: Window, folder: Path, boxes: list[ms.Box], count: int) -> None:
    rows = [f"{case}-L-CC.dcm,{boxes[case % len(boxes)]}" for case in range(count)]
    (manifest := folder / "masses.csv").write_text("\n".join(["image,x0,y0,x1,y1", *rows]))
    window.open_widget("Review")
    widget = window.widget
    window.time("Review: opening", lambda: widget.open_cohort(manifest), rest=0.5)
    for _ in range(count - 1):
        window.time(
            "Review: next case",
            widget.next.native.click,
            lambda: not widget.case_browser.is_loading,
            0.4,
        )


def main() -> None:
    folder = Path(SCRATCH.name)
    manifest, boxes = large_exams(folder, max(ARGUMENTS.exams, 3))
    window = Window()
    analyze(window, folder, boxes)
    if not ARGUMENTS.cold:
        step_by_step(window, folder, boxes)
        read(window, manifest, boxes, ARGUMENTS.exams)
        review(window, folder, boxes, min(ARGUMENTS.exams, 30))
    window.report()
    window.viewer.close()
    SCRATCH.cleanup()


if __name__ == "__main__":
    main()
