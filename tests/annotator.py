"""A reader at work by mouse and keys. As a script, they are killed in the fourth exam."""

import os
import sys
import time
from pathlib import Path

import napari
from qtpy.QtWidgets import QApplication

from mouse import click_pixel, open_widget, press_key

ROUND, LOBULATED, SPICULATED = (400, 470), (330, 1010), (610, 760)


def idle(room):
    while room.busy or not room.native.window().isActiveWindow():
        room.native.window().activateWindow()
        QApplication.processEvents()
        time.sleep(0.005)


def keys(room, canvas, *strokes):
    """Without waiting in between, as quick hands type."""
    idle(room)
    for stroke in strokes:
        press_key(canvas, stroke)
    idle(room)


def go_to_the_suggestion(room, canvas, point):
    while not room.editor.suggestions.chosen[1].detection.box.holds(*point):
        keys(room, canvas, "S")


def mark_the_cancer(room, canvas):
    go_to_the_suggestion(room, canvas, SPICULATED)
    keys(room, canvas, "A", "M", "5")


def mark_the_cyst_and_go_on(room, canvas):
    keys(room, canvas, "Esc", "C")
    click_pixel(room.viewer, canvas, room.exam_browser.tile.anchor, *ROUND)
    keys(room, canvas, ".", "B", "D", "Return")


if __name__ == "__main__":
    room, canvas = open_widget(viewer := napari.Viewer(), "Reading room")
    room.open_cohort(Path(sys.argv[1]))
    idle(room)
    keys(room, canvas, "N")
    for _ in range(2):
        mark_the_cancer(room, canvas)
        mark_the_cyst_and_go_on(room, canvas)
    go_to_the_suggestion(room, canvas, LOBULATED)
    keys(room, canvas, "D")
    mark_the_cancer(room, canvas)
    os.kill(os.getpid(), 9)
