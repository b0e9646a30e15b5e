"""Other tools, set to do the same work: pip install scikit-image nyxus pyradiomics-cuda"""

import io
import logging
import os
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import mammoshape as ms
from mammoshape.imaging import resized, unit_range
from mammoshape.mammogram import Array
from mammoshape.modelfile import NetworkFile

type Peer = Callable[[Array, Array], object]
TEXTURE_CLASSES = ("firstorder", "glcm", "glrlm", "glszm", "ngtdm", "gldm")


def regionprops() -> Peer:
    from skimage.measure import regionprops_table

    wanted = (
        *("area", "perimeter_crofton", "solidity", "eccentricity", "feret_diameter_max"),
        *("axis_major_length", "axis_minor_length"),
    )
    return lambda image, mask: regionprops_table(mask.view(np.uint8), properties=wanted)


def nyxus() -> Peer:
    from nyxus import Nyxus

    families = ("INTENSITY", "GLCM", "GLRLM", "GLSZM", "NGTDM", "NGLDM")
    groups = [f"*ALL_{family}*" for family in families]
    tool = Nyxus(groups, coarse_gray_depth=32, n_feature_calc_threads=1)
    return lambda image, mask: tool.featurize(image, mask.view(np.uint8))


def pyradiomics(classes: tuple[str, ...] = TEXTURE_CLASSES) -> Peer:
    import SimpleITK
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    tool = RadiomicsFeatureExtractor(binCount=32, force2D=True, additionalInfo=False)
    tool.disableAllFeatures()
    for name in classes:
        tool.enableFeatureClassByName(name)
    return lambda image, mask: tool.execute(
        *map(SimpleITK.GetImageFromArray, (image, mask.view(np.uint8)))
    )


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
