"""Each call on one mass, from a small image to a huge one: python benchmarks/calls.py

Then the command on one image from a cold shell, on all cores.
"""

from timing import DATA, SHELL, milliseconds, print_row  # isort: skip

import functools
import subprocess
import sys
from collections.abc import Callable

import cv2

import mammoshape as ms

DICOM = DATA / "formats/dicom"
COMMANDS = {
    "search of a digital image, JPEG lossless": [DICOM / "ge-ffdm-jpeg-lossless.dcm"],
    "search of a film, JPEG 2000": [DICOM / "MG1_J2KI"],
    "a box on a picture of 1024 x 1024": [
        DATA / "mias/all-mias/mdb010.pgm",
        "--box",
        "480,560,570,640",
    ],
}


def calls_on(image: ms.Mammogram) -> dict[str, Callable[[], object]]:
    box = ms.detect(image)[0].box
    finding, click = ms.analyze(image, box), ms.Point(*box.centre)
    beside = box.x0, click.y
    return {
        "detect": lambda: ms.detect(image),
        "segment, from a box": lambda: ms.segment(image, box),
        "segment, from a click": lambda: ms.segment(image, click),
        "correct, by one point": lambda: ms.correct(image, finding.mass, include=[beside]),
        "measure, all": lambda: ms.measure(image, finding.mass, "all"),
        "analyze": lambda: ms.analyze(image, box),
        "explain": finding.explain,
    }


def in_python() -> None:
    sample = ms.synthetic_mammogram().image
    small, huge = (
        ms.Mammogram(cv2.resize(sample.pixels, None, None, zoom, zoom), sample.spacing[0] / zoom)
        for zoom in (0.25, 6)
    )
    images = [small, ms.read_image(DICOM / "MG1_J2KI"), huge]
    print_row("ms", *(" x ".join(map(str, image.pixels.shape)) for image in images))
    calls = [calls_on(image) for image in images]
    for name in calls[0]:
        print_row(name, *(milliseconds(each[name]) for each in calls))


def from_a_shell() -> None:
    print_row("mammoshape analyze", "s")
    for name, arguments in COMMANDS.items():
        command = [sys.executable, "-m", "mammoshape", "analyze", *arguments]
        run = functools.partial(subprocess.run, command, env=SHELL, capture_output=True, check=True)
        print_row(name, milliseconds(run) / 1000)


if __name__ == "__main__":
    in_python()
    from_a_shell()
