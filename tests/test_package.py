import os
import subprocess
import sys

import numpy as np
from npe2 import PluginManifest
from scipy import fft

from mammoshape.sample import power_law_texture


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
