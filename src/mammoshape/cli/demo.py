"""mammoshape demo"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common

_FOLDER, _PICTURE = Path("mammoshape-demo"), "mammoshape-demo.png"


def demo(
    window: Annotated[
        bool, typer.Option(help="Open napari at the end. Without it, save a picture.")
    ] = True,
) -> None:
    """Analyse a synthetic exam and the one before it, write their report, and open napari.

    All goes into the folder mammoshape-demo.
    """
    from mammoshape.cli.cohort_run import run
    from mammoshape.cli.link import link
    from mammoshape.cli.report import report
    from mammoshape.cohort.batches import IN_THIS_PROCESS
    from mammoshape.cohort.searching import SearchSettings
    from mammoshape.cohort.settings import Settings
    from mammoshape.cohort.sources import source_to_search
    from mammoshape.pipeline import Pipeline
    from mammoshape.sample_exams import synthetic_exams

    exams, results = _FOLDER / "exams", _FOLDER / "results"
    common.tell(f"Writing two synthetic exams to {exams}. They show no patient.")
    synthetic_exams(exams)
    common.tell(f"\n$ mammoshape analyze {exams} --out {results}")
    source, settings = source_to_search(exams), Settings(Pipeline.load())
    run(source, settings, results, SearchSettings.named("auto", None), jobs=IN_THIS_PROCESS)
    common.tell(f"\n$ mammoshape link {results} --all")
    link(results, every=True)
    common.tell(f"\n$ mammoshape report {results}")
    report(results, IN_THIS_PROCESS)
    if not window:
        _save_picture()
    elif obstacle := _why_no_window():
        common.tell(obstacle)
        _save_picture()
    else:
        from mammoshape.plugin.demo import run_demo

        run_demo(results)


def _save_picture() -> None:
    from mammoshape.diagnosis import RESEARCH_ONLY
    from mammoshape.export.overlay import overlay_png
    from mammoshape.io.files import OutputFolder
    from mammoshape.pipeline import analyze
    from mammoshape.sample import synthetic_mammogram

    sample, folder = synthetic_mammogram(), OutputFolder(Path())
    findings = {kind: analyze(sample.image, box) for kind, box in sample.boxes.items()}
    folder.write(
        _PICTURE, overlay_png(sample.image, findings, f"Synthetic mammogram. {RESEARCH_ONLY}")
    )
    common.tell_of_files(folder)


def _why_no_window() -> str:
    on_desktop = sys.platform in ("win32", "darwin")
    has_screen = on_desktop or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if not has_screen or os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return "There is no display, so napari stays closed."
    if not any(map(find_spec, ("PyQt6", "PySide6", "PyQt5"))):
        return "napari needs a Qt binding to open a window: install the 'app' extra."
    return ""
