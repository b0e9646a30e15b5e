"""What the recipes share: the cohort's credit, precision, and export to ONNX."""

import io
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

import mammoshape as ms
from mammoshape.exam.view import Marked, View
from mammoshape.imaging import resized
from mammoshape.learning.validation import patient_folds
from mammoshape.mammogram import Array

CBIS_SOURCE = (
    "A reduced copy of the CBIS-DDSM training split (Lee et al. 2017, The Cancer Imaging Archive, "
    "CC BY 3.0), assembled from public derivatives: 8-bit windows at a quarter of the resolution."
)
_WINDOW = 2.3  # times the mass
_LARGEST_MASS = 140  # pixels


def data_folder() -> Path:
    return Path(os.environ["MAMMOSHAPE_DATA"])


def folds_of(marks: Sequence[Marked]) -> Array:
    malignant = np.array([mark.label == "malignant" for _, mark in marks])
    return patient_folds(malignant, np.array([view.patient for view, _ in marks]))


def use_one_thread() -> None:
    """Small batches gain little from threads, and one thread makes a seed reproducible."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def fast_precision() -> torch.autocast:
    """bfloat16 where the processor has it, which about halves the time."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def copies(view: View, folders: Sequence[str]) -> list[Array]:
    """The view's image, and any files of the same name in these folders beside its own."""
    others = (view.file.parent.with_name(folder) / view.file.name for folder in folders)
    return [ms.read_image(path).pixels for path in (view.file, *others)]


def near_mass(pixels: Array, mass: ms.Mass) -> tuple[Array, Array]:
    """Image and mask in float32, cut to a square around the mass and shrunk if it is large."""
    box, size = mass.box, max(mass.box.shape)
    window = box.grown(*((_WINDOW * size - side) / 2 for side in box.shape)).clipped(pixels.shape)
    shape = tuple(round(side * min(_LARGEST_MASS / size, 1)) for side in window.shape)
    parts = pixels[window.slices], mass.within(window)
    return tuple(resized(part.astype(np.float32), shape) for part in parts)


def to_onnx(network: torch.nn.Module, example: torch.Tensor, outputs: list[str]) -> onnx.ModelProto:
    """Export with weights stored as float16, at half the size. They are float32 once loaded."""
    file = io.BytesIO()
    network = network.eval().to(memory_format=torch.contiguous_format)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network, (example,), file, input_names=["image"], output_names=outputs, dynamo=False
        )
    model = onnx.load_from_string(file.getvalue())
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size > 1000:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model
