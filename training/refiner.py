"""Train the network that refines a rough outline at the image's own resolution.

python training/refiner.py MANIFEST... --segmenter FILE --out FILE

Drawn masks hold no spicules, so it learns them from generated masses, and from spicules that are
added to real ones.
"""

from itertools import pairwise
from pathlib import Path

import backbones
import commands
import fitting
import numpy as np
import torch
from films import for_training, read_crops, read_films
from generated import log_uniform, spicules_around
from scenes import Aim, Scenes
from segmenter import OutlineExamples, outline_loss
from torch import Tensor, nn
from torch.nn import functional

from mammoshape.imaging import blurred, resized, signed_distance
from mammoshape.mammogram import Array
from mammoshape.modelfile import Graph, NetworkCard, read_model
from mammoshape.segmentation import glance
from mammoshape.segmentation.refining import SIDE_MULTIPLE, inner, network_input

WIDTHS = (16, 24, 48, 64)
_SCENES = 6  # in a batch
_SIDES = (96, 320)
_GENERATED_SHARE, _SPICULED_SHARE = 0.64, 0.08
_TIP_WEIGHT, _SIDE_WEIGHT = 40, 20


class Refiner(nn.Module):
    """A small U-Net that adds to the rough logits, which are its input's second channel."""

    def __init__(self) -> None:
        super().__init__()
        conv = backbones.convolution
        self.stem = nn.Sequential(conv(2, WIDTHS[0], 2, kernel=4), conv(WIDTHS[0], WIDTHS[0]))
        steps = list(pairwise(WIDTHS))
        self.down = nn.ModuleList(nn.Sequential(conv(a, b, 2), conv(b, b)) for a, b in steps)
        self.narrow = nn.ModuleList(conv(b, a, kernel=1) for a, b in steps)
        self.merge = nn.ModuleList(conv(a, a) for a, _ in steps)
        self.head = nn.Conv2d(WIDTHS[0], 4, 3, padding=1)
        self.register_buffer("gains", torch.tensor([1, 0.2])[:, None, None])

    def forward(self, image: Tensor) -> Tensor:
        x, skips = self.stem(image * self.gains), []
        for down in self.down:
            skips.append(x)
            x = down(x)
        for narrow, merge in zip(self.narrow[::-1], self.merge[::-1], strict=True):
            x = merge(skips.pop() + functional.interpolate(narrow(x), scale_factor=2.0))
        return image[:, 1:] + functional.pixel_shuffle(self.head(x), 2)


def with_spicules(image: Array, mask: Array, random: np.random.Generator) -> tuple[Array, Array]:
    radius = np.sqrt(mask.sum() / np.pi)
    beyond = signed_distance(mask > 0.5) / radius
    contrast = image[beyond < -0.3].mean() - image[(beyond > 0.1) & (beyond < 0.6)].mean()
    cover = spicules_around(mask, random)
    fading = np.exp(-beyond.clip(0) * random.uniform(0.2, 1.3)) * (1 + 8 * beyond).clip(0, 1)
    shadow = blurred(cover, max(radius * log_uniform(random, 0.01, 0.04), 0.3)) * fading
    gain = max(contrast, 0.08) * random.uniform(0.4, 1)
    return image + np.float32(gain) * shadow, np.maximum(mask, cover)


def scene(examples: OutlineExamples, side: int) -> tuple[Array, Array, Array]:
    """An image, its mask, and how much each pixel counts."""
    random, draw = examples.random, examples.random.random()
    # The size scatters widely, or the network would lean on it.
    aim = Aim(side, glance.EXTENT * np.exp(random.normal(0, 0.2)), random.normal(0, 0.05, 2))
    is_exact = draw < _GENERATED_SHARE + _SPICULED_SHARE
    if draw < _GENERATED_SHARE:
        image, mask = examples.scenes.generated_mass(aim)
    else:
        image, mask = examples.real_mass(aim)
        if is_exact:
            image, mask = with_spicules(image, mask, random)
    image, mask = examples.scenes.finished(image, mask, aim, coarse=0.3 if side < 128 else 0.04)
    if not is_exact:
        return image, mask, np.ones_like(mask)
    return image, mask, 1 + extra_weight(mask, aim.across)


def extra_weight(mask: Array, across: float) -> Array:
    """Spicules have too few pixels to count otherwise. Their sides count too, to keep them thin."""
    thin = mask * (1 - 2 * blurred(mask, 0.035 * across)).clip(0)
    return _TIP_WEIGHT * thin**2 + _SIDE_WEIGHT * blurred(thin, 0.02 * across)


def batch(examples: OutlineExamples, rough: Graph) -> tuple[Array, Array, Array]:
    side = SIDE_MULTIPLE * round(log_uniform(examples.random, *_SIDES) / SIDE_MULTIPLE)
    images, *targets = zip(*(scene(examples, side) for _ in range(_SCENES)), strict=True)
    seen = [glance.network_input(resized(image, (glance.SIDE,) * 2)) for image in images]
    logits = (resized(each[0], (glance.SIDE,) * 2) for each in rough(np.array(seen))[0])
    inputs = np.array([network_input(*pair) for pair in zip(images, logits, strict=True)])
    return inputs, *np.array(targets)[..., inner(side), inner(side)]


def train(examples: OutlineExamples, rough: Graph, steps: int) -> Refiner:
    network = Refiner()

    def loss_at(step: int) -> Tensor:
        inputs, masks, weights = map(fitting.as_batch, batch(examples, rough))
        with fitting.fast_precision():
            return outline_loss(network(inputs).float(), masks, weights)

    fitting.fit(network, loss_at, steps, rate=5e-3)
    # Batch statistics differ with the batch's image size. Train on with the fixed ones that the
    # saved network will use.
    fitting.fit(network.eval(), loss_at, steps, rate=3e-3)
    return network


def main() -> None:
    parser = commands.parser(__doc__, steps=3600, crops=True)
    parser.add_argument("--segmenter", type=Path, required=True, help="gives the rough outlines")
    arguments = parser.parse_args()
    random = fitting.start(arguments.seed)
    films = for_training(read_films(arguments.manifests))
    crops = for_training(read_crops(arguments.crops))
    rough = read_model(arguments.segmenter, NetworkCard)[0]
    network = train(OutlineExamples(Scenes(films, None, random), crops), rough, arguments.steps)
    model = fitting.to_onnx(network, torch.zeros(1, 2, 96, 96), ["logits"], free=(2, 3))
    commands.save(fitting.halved(model), "refiner", films + crops, arguments)


if __name__ == "__main__":
    main()
