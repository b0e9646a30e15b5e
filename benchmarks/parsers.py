"""Damage valid files at random, and check that each gives a result or a clear error, quickly.

python benchmarks/parsers.py [ROUNDS]. Memory is capped at 4 GB, and each file at 10 seconds.
"""

from timing import DATA, print_row  # isort: skip

import json
import random
import re
import resource
import signal
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import onnx
from mammoshape.plugin.files import studies
from napari.components import ViewerModel

import mammoshape as ms
from mammoshape.exam.manifest import read_manifest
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
        words = [m.span() for m in re.finditer(r'"[^"]*"|[\w.-]+', text[:20000])] or [(0, 0)]
        start, end = RANDOM.choice(words)
        end += RANDOM.choice([0, 0, 0, RANDOM.randrange(200), len(text)])
        text = text[:start] + RANDOM.choice(TOKENS) + text[end:]
    return text


def fuzz(name: str, text: str, read: Callable[[str], object], rounds: int) -> None:
    refused, slowest = 0, 0.0
    for _ in range(rounds):
        start = time.perf_counter()
        signal.alarm(10)
        try:
            read(damaged(text))
        except ms.InputError:
            refused += 1
        slowest = max(slowest, time.perf_counter() - start)
    print_row(name, rounds, refused, slowest)


def main(folder: Path, rounds: int) -> None:
    def through(name: str, reader: Callable[[Path], object]) -> Callable[[str], object]:
        return lambda text: ((folder / name).write_text(text), reader(folder / name))

    graph, viewer = onnx.load(BUNDLED / "paper-mlp.onnx"), ViewerModel()
    card = json.loads(graph.metadata_props[0].value) | {"fingerprints": []}
    mass = ms.synthetic_mammogram().masses["lobulated"].crop
    layers = (
        viewer.add_image(mass * 9.0),
        viewer.add_labels(mass * 1),
        viewer.add_shapes([[1, 1], [90, 90]]),
    )
    studies.write(str(folder / "a.mammoshape"), [layer.as_layer_data_tuple() for layer in layers])
    with zipfile.ZipFile(folder / "a.mammoshape") as archive:
        index, pixels = archive.read("study.json").decode(), archive.read("image-0.npy")

    def read_card(text: str) -> object:
        graph.metadata_props[0].value = text
        onnx.save(graph, folder / "a.onnx")
        return ms.analyze(None, mass, folder / "a.onnx").explain()

    def read_study(text: str) -> object:
        with zipfile.ZipFile(folder / "b.mammoshape", "w") as archive:
            archive.writestr("study.json", text)
            archive.writestr("image-0.npy", pixels)
        return studies.read(folder / "b.mammoshape")

    print_row("parser", "files", "refused", "slowest, s")
    for name in ("formats/ddsm/C_0003_1.RIGHT_CC.OVERLAY", "formats/inbreast/22580192.xml"):
        fuzz(
            Path(name).suffix,
            (DATA / name).read_text(),
            through(Path(name).name, ms.read_mask),
            rounds,
        )
    fuzz(
        "manifest",
        (DATA / "mias/boxes.csv").read_text()[:400],
        through("m.csv", read_manifest),
        rounds,
    )
    fuzz("model card", json.dumps(card), read_card, rounds)
    fuzz("study", index, read_study, rounds)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
