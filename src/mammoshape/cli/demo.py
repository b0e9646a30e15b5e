"""mammoshape demo"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common

_PICTURE = "mammoshape-demo.png"


def demo(
    window: Annotated[
        bool, typer.Option(help="Without a window, print the table and save a picture.")
    ] = True,
) -> None:
    """Analyse a synthetic mammogram and show the results in napari."""
    if window:
        if not (obstacle := _why_no_window()):
            from mammoshape.plugin.demo import run_demo

            run_demo()
            return
        common.tell(obstacle)

    from mammoshape.diagnosis import RESEARCH_ONLY
    from mammoshape.export.overlay import overlay_png
    from mammoshape.finding import FOR_PROGRAMS
    from mammoshape.io.files import OutputFolder
    from mammoshape.io.tables import columns_of
    from mammoshape.pipeline import analyze
    from mammoshape.sample import synthetic_mammogram

    sample = synthetic_mammogram()
    findings = {
        kind: analyze(sample.image, box, features="shape") for kind, box in sample.boxes.items()
    }
    rows = [{"synthetic mass": kind, **found.row()} for kind, found in findings.items()]
    common.print_table([name for name in columns_of(rows) if name not in FOR_PROGRAMS], rows)
    folder = OutputFolder(Path())
    picture = overlay_png(sample.image, findings, f"Synthetic mammogram. {RESEARCH_ONLY}")
    folder.write(_PICTURE, picture)
    common.tell_of_files(folder)
    common.tell(RESEARCH_ONLY)


def _why_no_window() -> str:
    on_desktop = sys.platform in ("win32", "darwin")
    has_screen = on_desktop or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if not has_screen or os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return "There is no display, so napari stays closed."
    if not any(map(find_spec, ("PyQt6", "PySide6", "PyQt5"))):
        return "napari needs a Qt binding to open a window: install the 'app' extra."
    return ""
