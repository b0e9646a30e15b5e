"""Whole runs of the command, beside pyradiomics' batch run: python benchmarks/cohort.py"""

from timing import DATA, milliseconds, print_row  # isort: skip

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from radiomics_peers import TEXTURE_CLASSES

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.view import marks_in

MAMMOSHAPE = [sys.executable, "-m", "mammoshape"]
# A fresh parent reports its children's peak memory without this process's own.
MEASURE = (
    "import resource, subprocess, sys\n"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True)\n"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def run(*command: object) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process."""
    start = time.perf_counter()
    memory = subprocess.check_output([sys.executable, "-c", MEASURE, *map(str, command)])
    return time.perf_counter() - start, float(memory)


def analyze(manifest: Path, jobs: int, *options: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as out:
        return run(*MAMMOSHAPE, "analyze", manifest, "--out", out, "--jobs", jobs, *options)


def written(path: Path, header: str, rows: list[str]) -> Path:
    path.write_text("\n".join([header, *rows]))
    return path


def pyradiomics(folder: Path, rows: list[str]) -> tuple[float, float]:
    setting = {"binCount": 32, "additionalInfo": False, "label": 255}
    parameters = {"setting": setting, "featureClass": dict.fromkeys(TEXTURE_CLASSES)}
    (folder / "parameters.json").write_text(json.dumps(parameters))
    batch = written(folder / "batch.csv", "Image,Mask", rows)
    options = (
        "--param",
        folder / "parameters.json",
        "--jobs",
        2,
        "-f",
        "csv",
        "-o",
        folder / "p.csv",
    )
    measured = run(
        Path(os.environ["PEER_PYTHON"]).with_name("pyradiomics"), batch, *options, "-od", folder
    )
    assert (folder / "p.csv").read_text().count("\n") > len(rows)
    return measured


def main(folder: Path) -> None:
    rows = [
        f"{view.file},{mark.mask.path}"
        for view, mark in marks_in(read_manifest(DATA / "cbis-train/outlines.csv"))
    ]
    manifest, texture = (
        written(folder / "once.csv", "image,mask", rows),
        ("--model", "none", "--features", "texture"),
    )
    for copy in range(10):  # other paths, or each image would be decoded only once
        (folder / str(copy)).symlink_to(DATA)
    tenfold = [
        row.replace(str(DATA), str(folder / str(copy))) for copy in range(10) for row in rows
    ]
    analyze(written(folder / "warm.csv", "image,mask", rows[:2]), 1, "--features", "all")

    print_row("run", "s", "MB")
    print_row("pyradiomics, texture, 1,287 rows, 2 cores", *pyradiomics(folder, rows))
    print_row("texture, 1,287 rows, 2 cores", *analyze(manifest, 2, *texture))
    print_row(
        "texture, 12,870 rows, 2 cores",
        *analyze(written(folder / "ten.csv", "image,mask", tenfold), 2, *texture),
    )
    for jobs in (1, 2):
        print_row(
            f"box to diagnosis, 1,287 rows, {jobs} core(s)",
            *analyze(DATA / "cbis-train/boxes.csv", jobs),
        )

    for name in ("ge-ffdm-jpeg-lossless.dcm", "MG1_J2KI"):
        image = ms.read_image(path := DATA / "formats/dicom" / name)
        y, x = np.argwhere(image.pixels > image.pixels.mean()).mean(axis=0)  # within the breast
        box = ms.Box(x, y, x, y).grown(200, 200)
        copies = [f"{folder}/{copy}/formats/dicom/{name},{box}" for copy in range(10)]
        decoding = milliseconds(lambda path=path: ms.read_image(path), 2)
        share = decoding / (
            decoding + milliseconds(lambda image=image, box=box: ms.analyze(image, box))
        )
        measured = analyze(written(folder / "dicom.csv", "image,x0,y0,x1,y1", copies), 2)
        print_row(f"10 times {name}, 2 cores; decoding is {share:.0%} of a row", *measured)
    print_row("--help", *run(*MAMMOSHAPE, "--help"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
