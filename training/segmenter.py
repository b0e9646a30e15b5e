"""Train the `auto` segmenter on a manifest with images and masks. One core, about 20 minutes.

python training/segmenter.py $MAMMOSHAPE_DATA/cbis-train/outlines.csv --also images-soft
"""

import argparse
import functools
import zlib
from pathlib import Path

import numpy as np
import onnx
import recipe
import torch
from outline_examples import Examples
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from unet import UNet

import mammoshape as ms
from mammoshape import fingerprints
from mammoshape.exam.manifest import read_manifest
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import Marked, View, marks_in
from mammoshape.io.files import write_atomically
from mammoshape.learning.outline_scores import box_for, overlap
from mammoshape.modelfile import BUNDLED, NetworkCard, model_bytes, read_model
from mammoshape.segmentation import Segmenter
from mammoshape.segmentation.framing import FLIPS
from mammoshape.segmentation.network import SIDE
from mammoshape.segmentation.network import network as outline_with

HELD_OUT_PERCENT = 15
_SCENES = 8
_LEARNING_RATE = 4e-3


def is_held_out(view: View, mark: Mark) -> bool:
    return zlib.crc32((view.patient or mark.id).encode()) % 100 < HELD_OUT_PERCENT


def fit(examples: Examples, steps: int) -> UNet:
    network = UNet().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, steps, pct_start=0.1)
    for step in range(steps):
        scenes = zip(*(examples.scene() for _ in range(_SCENES)), strict=True)
        images, masks = (torch.tensor(np.concatenate(part)) for part in scenes)
        with recipe.fast_precision():
            logits, presence = network(images.contiguous(memory_format=torch.channels_last))
        logits, has_mass = logits.float()[:, 0], (masks.amax((1, 2)) > 0).float()
        inside = logits.sigmoid()
        dice = 2 * (inside * masks).sum((1, 2)) / ((inside + masks).sum((1, 2)) + 1)
        pixels = cross_entropy(logits, masks, reduction="none").mean((1, 2))
        loss = ((pixels + 1 - dice) * has_mass).mean()
        loss = loss + 0.1 * cross_entropy(presence.float()[:, 0], has_mass)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 1000 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return network


def complete_card(path: Path, marks: list[Marked], folders: list[str]) -> None:
    """Add the fingerprints of the training images, and Dice on the others' last image folder."""
    graph, card = read_model(path, NetworkCard)
    segmenter = Segmenter("auto", functools.partial(outline_with, graph=graph))
    scores, prints = [], set()
    for view, mark in marks:
        truth, copies = ms.read_mask(mark.mask.path), recipe.copies(view, folders)
        if is_held_out(view, mark):
            found = ms.segment(copies[-1], box_for(mark, truth), segmenter)
            scores.append(overlap(found, truth, (1, 1))[0])
        else:
            prints.update(*(fingerprints.of_pixels(ms.Mammogram(x), truth) for x in copies))
    figures = {"held-out masses": len(scores), "mean Dice from loose boxes": np.mean(scores)}
    note = f"It learnt from {100 - HELD_OUT_PERCENT}% of the patients, and from generated masses."
    card = card.model_copy(
        update={"figures": figures, "notes": (note,), "fingerprints": tuple(sorted(prints))}
    )
    write_atomically(path, model_bytes(onnx.load(path), card))
    print(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--also", nargs="*", default=[], help="folders with copies of the images")
    parser.add_argument("--source", default=recipe.CBIS_SOURCE, help="the data's credit")
    parser.add_argument("--steps", type=int, default=14000)
    parser.add_argument("--out", type=Path, default=BUNDLED / "segmenter.onnx")
    arguments = parser.parse_args()
    recipe.use_one_thread()
    torch.manual_seed(0)

    marks = marks_in(read_manifest(arguments.manifest))
    real = [
        recipe.near_mass(pixels, ms.read_mask(mark.mask.path))
        for view, mark in marks
        if not is_held_out(view, mark)
        for pixels in recipe.copies(view, arguments.also)
    ]
    network = fit(Examples(real, np.random.default_rng(0)), arguments.steps)
    graph = recipe.to_onnx(network, torch.zeros(len(FLIPS), 2, SIDE, SIDE), ["logits", "presence"])
    card = NetworkCard(name="segmenter", training_data=arguments.source)
    write_atomically(arguments.out, model_bytes(graph, card))  # safe before the scoring
    complete_card(arguments.out, marks, arguments.also)


if __name__ == "__main__":
    main()
