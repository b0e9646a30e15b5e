"""Damage valid files at random, and check that each gives a result or a clear error, quickly.

python benchmarks/parsers.py [ROUNDS]. Memory is capped at 4 GB, and each file at 10 seconds.
"""

from timing import DATA, print_row  # isort: skip

import gzip
import json
import logging
import random
import re
import resource
import signal
import sys
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import AnyStr

import imagecodecs
import numpy as np
import onnx
import tifffile
from annotation_samples import annotations

import mammoshape as ms
from mammoshape.display.studies import layers_of
from mammoshape.errors import reading
from mammoshape.exam.edits import new_mark
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.study import Study, read_study, write_study
from mammoshape.exam.view import View
from mammoshape.fingerprints import pixel_hash
from mammoshape.io.outlines import annotations_in
from mammoshape.modelfile import BUNDLED

TOKENS = (
    "",
    "-1",
    "0",
    "1e999",
    "99999999999",
    "NaN",
    "null",
    "[]",
    "{}",
    '"',
    '""',
    ",",
    "#",
    "\0",
    "\n",
)
RANDOM = random.Random(0)


def damaged(text: str) -> str:
    for _ in range(RANDOM.randint(1, 3)):
        pattern = RANDOM.choice([r'"[^"]*"|[\w.-]+', r"[\d.-]+"])
        words = [m.span() for m in re.finditer(pattern, text[:20000])] or [(0, 0)]
        start, end = RANDOM.choice(words)
        end += RANDOM.choice([0, 0, 0, RANDOM.randrange(200), len(text)])
        text = text[:start] + RANDOM.choice(TOKENS) + text[end:]
    return text


def damaged_bytes(content: bytes) -> bytes:
    """Mostly in the header."""
    changed = bytearray(content)
    for _ in range(RANDOM.randint(1, 4)):
        place = RANDOM.randrange(min(len(changed), RANDOM.choice([64, 400, 400, len(changed)])))
        changed[place] = RANDOM.choice([0, 1, 127, 255, *b"09- ", RANDOM.randrange(256)])
    return bytes(changed[: RANDOM.choice([None] * 9 + [RANDOM.randrange(len(changed))])])


def too_slow(*_: object) -> None:
    raise SystemExit("A file took over 10 seconds.")


def fuzz[AnyStr: (bytes, str)](
    name: str, content: AnyStr, read: Callable[[AnyStr], object], rounds: int
) -> None:
    read(content)  # or every damaged copy would be refused for the same reason
    refused, capped, slowest = 0, 0, 0.0
    for _ in range(rounds):
        start = time.perf_counter()
        signal.alarm(10)
        try:
            read(damaged(content) if isinstance(content, str) else damaged_bytes(content))
        except ms.InputError as error:
            capped += isinstance(error.__cause__, MemoryError)
            refused += 1
        slowest = max(slowest, time.perf_counter() - start)
    signal.alarm(0)
    print_row(name, rounds, refused, capped, slowest)


def fuzz_outlines(folder: Path, rounds: int) -> None:
    mask = np.pad(ms.synthetic_mammogram().masses["lobulated"].crop[::3, ::3], 20)
    tifffile.imwrite(folder / "scan.tif", mask * np.uint8(99) + np.eye(*mask.shape, dtype=np.uint8))
    image = ms.read_image(folder / "scan.tif")

    def read(content: str | bytes) -> object:
        (folder / "notes").write_bytes(content.encode() if isinstance(content, str) else content)
        return annotations_in(folder / "notes", image)

    def exported(name: str) -> bytes:
        ms.save(ms.analyze(image, mask, None), folder / name)
        return (folder / name).read_bytes()

    tifffile.imwrite(folder / "mask.tif", mask * np.uint8(255))
    header, _, voxels = exported("a.seg.nrrd").partition(b"\n\n")
    binary = {
        "NRRD": header + b"\n\n" + voxels,
        "NIfTI": gzip.decompress(exported("a.nii.gz")),
        "ImageJ": (DATA / "formats/imagej/composite-rect-in-rect.roi").read_bytes(),
        "PNG mask": exported("a.png"),
        "TIFF mask": (folder / "mask.tif").read_bytes(),
    }
    for name, content in (annotations(*mask.shape) | binary).items():
        fuzz(name, content, read, rounds)
    fuzz(
        "NRRD header", header.decode(), lambda text: read(text.encode() + b"\n\n" + voxels), rounds
    )

    scan = ms.read_image(DATA / "formats/dicom/tomosynthesis-4-frames.dcm", frame=2)
    finding = ms.analyze(scan, np.pad(np.ones((28, 28)), 50), None)

    def read_dicom(content: bytes) -> object:
        (folder / "b.dcm").write_bytes(content)
        return annotations_in(folder / "b.dcm", scan)

    for name, path in {"SEG": folder / "a.seg.dcm", "SR": folder / "a.sr.dcm"}.items():
        ms.save(finding, path)
        fuzz(f"DICOM {name}", path.read_bytes(), read_dicom, rounds)


def fuzz_images(folder: Path, rounds: int) -> None:
    def read(content: bytes) -> object:
        (folder / "image").write_bytes(content)
        return ms.read_image(folder / "image", frame=0)

    pixels = ms.synthetic_mammogram().image.pixels[::12, ::12]
    tifffile.imwrite(folder / "stack.tif", [pixels] * 5, photometric="minisblack")
    files = {
        "PNG image": imagecodecs.png_encode(np.dstack([pixels] * 3)),
        "TIFF stack": (folder / "stack.tif").read_bytes(),
        "DICOM image": (DATA / "formats/dicom/tomosynthesis-4-frames.dcm").read_bytes(),
    }
    for name, content in files.items():
        fuzz(name, bytes(content), read, rounds)


def main(folder: Path, rounds: int) -> None:
    def through(name: str, reader: Callable[[Path], object]) -> Callable[[str], object]:
        return lambda text: ((folder / name).write_text(text), reader(folder / name))

    graph = onnx.load(BUNDLED / "paper-mlp.onnx")
    card = json.loads(graph.metadata_props[0].value) | {"fingerprints": []}
    mass = ms.synthetic_mammogram().masses["lobulated"].crop
    view = View("scan", None, mass * 9.0, mass.shape, pixel_hash(mass * 9.0))
    outlined = new_mark(
        view, "Masses", 1, prompt=ms.Box(1, 1, 90, 90), mass=ms.Mass.from_mask(mass)
    )
    write_study(folder / "a.mammoshape", Study([view.with_mark(outlined)]))
    with zipfile.ZipFile(folder / "a.mammoshape") as archive:
        index, pixels = archive.read("study.json").decode(), archive.read("image-0.npy")

    def read_card(text: str) -> object:
        graph.metadata_props[0].value = text
        onnx.save(graph, folder / "a.onnx")
        return ms.analyze(None, mass, folder / "a.onnx").explain()

    def open_study(text: str) -> object:
        with zipfile.ZipFile(folder / "b.mammoshape", "w") as archive:
            archive.writestr("study.json", text)
            archive.writestr("image-0.npy", pixels)
        with reading(folder / "b.mammoshape"):  # as napari's reader does
            return layers_of(read_study(folder / "b.mammoshape"))

    print_row("parser", "files", "refused", "by the memory cap", "slowest, s")
    for name in ("formats/ddsm/C_0003_1.RIGHT_CC.OVERLAY", "formats/inbreast/22580192.xml"):
        fuzz(
            Path(name).suffix,
            (DATA / name).read_text(),
            through(Path(name).name, ms.read_mask),
            rounds,
        )
    fuzz_outlines(folder, rounds)
    fuzz_images(folder, rounds)
    fuzz(
        "manifest",
        (DATA / "mias/boxes.csv").read_text()[:400],
        through("m.csv", read_manifest),
        rounds,
    )
    fuzz("model card", json.dumps(card), read_card, rounds)
    fuzz("study", index, open_study, rounds)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    warnings.filterwarnings("ignore", module="pydicom")  # about each damaged tag
    for library in ("tifffile", "roifile"):
        logging.getLogger(library).disabled = True
    signal.signal(signal.SIGALRM, too_slow)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
