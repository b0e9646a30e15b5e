"""Other tools, set to do the same work."""

import io
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import mammoshape as ms
from mammoshape.imaging import resized, unit_range
from mammoshape.mammogram import Array
from mammoshape.modelfile import NetworkFile

type Peer = Callable[[Array, Array], object]


def regionprops() -> Peer:
    from skimage.measure import regionprops_table

    wanted = (
        *("area", "perimeter_crofton", "solidity", "eccentricity", "feret_diameter_max"),
        *("axis_major_length", "axis_minor_length"),
    )
    return lambda image, mask: regionprops_table(mask.view(np.uint8), properties=wanted)


def in_peer_python(name: str, pairs: list[tuple[Array, Array]]) -> float:
    """Milliseconds for each (image, mask), of one of the `PEERS` in radiomics_peers.py."""
    script = Path(__file__).with_name("radiomics_peers.py")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "pairs.npz", *(array for pair in pairs for array in pair))
        return float(subprocess.check_output([os.environ["PEER_PYTHON"], script, name, file]))


def loose_box(mask: Array) -> ms.Box:
    return ms.Mass.from_mask(mask).box.loosened(np.full(4, 0.12))


def sam() -> Callable[[Array, ms.Box], ms.Mass]:
    """SAM 2.1 tiny on the box and as much again around it: pip install torch transformers"""
    import torch
    from transformers import Sam2Model

    torch.set_num_threads(1)
    model = Sam2Model.from_pretrained("facebook/sam2.1-hiera-tiny").eval()
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

    def segment(pixels: Array, box: ms.Box) -> ms.Mass:
        window = box.loosened(np.full(4, 0.5)).clipped(pixels.shape)
        grey = torch.tensor(resized(unit_range(pixels[window.slices]), (1024, 1024)))
        rows, columns = box.slices_within(window)
        corners = np.array([columns.start, rows.start, columns.stop, rows.stop])
        prompt = torch.tensor(corners * 1024 / np.tile(window.shape[::-1], 2)).float()
        with torch.no_grad():
            result = model(
                ((grey - mean) / deviation)[None],
                input_boxes=prompt[None, None],
                multimask_output=False,
            )
        logits = resized(result.pred_masks.squeeze().numpy(), window.shape)
        return ms.Mass.from_crop(logits > 0, (window.y0, window.x0), pixels.shape)

    return segment


def yolo() -> Callable[[Array], object]:
    """YOLO11n at 1,024 pixels with its resizing, in ONNX Runtime: pip install ultralytics

    Its weights are untrained, which costs the same.
    """
    os.environ["YOLO_OFFLINE"] = "true"
    import torch
    from ultralytics.nn.tasks import DetectionModel

    file, network = io.BytesIO(), DetectionModel("yolo11n.yaml", nc=1, verbose=False).eval().fuse()
    network.model[-1].export = True
    torch.onnx.export(network, (torch.zeros(1, 3, 1024, 1024),), file, dynamo=False)
    graph = NetworkFile(Path("yolo11n.onnx"), file.getvalue()).run

    def search(pixels: Array) -> object:
        zoom = 1024 / max(pixels.shape)
        small = unit_range(cv2.resize(pixels, None, None, zoom, zoom, cv2.INTER_LINEAR))
        square = np.pad(small, [(0, 1024 - side) for side in small.shape])
        return graph(np.stack([square] * 3)[None])

    return search
