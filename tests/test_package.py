import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from npe2 import PluginManifest
from scipy import fft

import mammoshape as ms
from mammoshape.sample import power_law_texture

from drawing import disc, picture, save


def python(code):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    run = subprocess.run([sys.executable, "-c", code], env=clean, capture_output=True, check=True)
    return run.stdout.decode().split()


def test_the_core_loads_neither_napari_nor_qt():
    loaded = python(
        "import sys, mammoshape as ms, mammoshape.cli\n"
        "s = ms.synthetic_mammogram(); ms.analyze(s.image, s.boxes['round'])\n"
        "print(*sys.modules)"
    )
    assert not {"napari", "magicgui", "qtpy", "PyQt6", "PySide6", "torch"} & set(loaded)


def test_it_analyses_where_nothing_can_be_written(tmp_path):
    package, mask = tmp_path / "mammoshape", disc(20)
    shutil.copytree(Path(ms.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Root ignores permissions, so a file stands wherever a folder would be made.
    for folder in {module.parent for module in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    image = save(tmp_path / "a.png", picture(mask))
    save(tmp_path / "m.png", mask)
    nowhere = str(image / "nowhere")
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), nowhere)
    code = (
        f"import tempfile; tempfile.tempdir = {nowhere!r}\n"
        "import mammoshape.cli as cli\n"
        f"assert cli.__file__.startswith({str(package)!r})\n"
        "cli.main('analyze a.png --mask m.png --model none'.split())"
    )
    run = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | places | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert str(mask.sum()) in run.stdout


def test_the_version_is_the_installed_one(command):
    assert command("--version") == (0, f"mammoshape {version('napari-mammoshape')}\n")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_and_a_fork_after_them_change_no_result():
    printed = python(
        "import multiprocessing, os, cv2, mammoshape as ms\n"
        "os.environ.pop('OMP_NUM_THREADS', None)\n"
        "s = ms.synthetic_mammogram()\n"
        "def show(threads):\n"
        "    cv2.setNumThreads(threads)\n"
        "    print(ms.analyze(s.image, s.boxes['spiculated']).p_malignant, flush=True)\n"
        "    cv2.setNumThreads(1)\n"
        "show(1); show(3)\n"
        "child = multiprocessing.get_context('fork').Process(target=show, args=[3], daemon=True)\n"
        "child.start(); child.join(60)"
    )
    assert printed == printed[:1] * 3


def test_onnx_runtime_is_told_not_to_report_usage():
    assert python("import os, mammoshape; print(os.environ['ORT_DISABLE_TELEMETRY'])") == ["1"]


def test_the_manifest_registers_widgets_in_the_layers_menus():
    manifest = PluginManifest.from_distribution("napari-mammoshape")
    manifest.validate_imports()
    widgets = {widget.display_name: widget.command for widget in manifest.contributions.widgets}
    for name in ("Segment", "Measure", "Classify"):
        items = manifest.contributions.menus[f"napari/layers/{name.lower()}"]
        assert widgets[name] in [item.command for item in items]


def test_the_sample_has_three_kinds_of_mass_inside_their_boxes(sample):
    assert list(sample.masses) == ["round", "lobulated", "spiculated"]
    for kind, mass in sample.masses.items():
        inside, pixels = mass.to_mask()[sample.boxes[kind].slices], sample.image.pixels
        window = pixels[sample.boxes[kind].slices]
        assert inside.sum() == mass.crop.sum()
        assert window[inside].mean() > window[~inside].mean() + 200


def test_tissue_follows_its_power_law():
    power = np.abs(fft.fft2(power_law_texture((256, 256), 3, np.random.default_rng(0)))) ** 2
    frequency = np.hypot(*np.meshgrid(*[fft.fftfreq(256)] * 2))
    band = frequency > 0.03
    assert abs(np.polyfit(np.log(frequency[band]), np.log(power[band]), 1)[0] + 3) < 0.1
