"""Train the outlining network on manifests of whole images with masks.

python training/segmenter.py MANIFEST... --detector FILE --out FILE [--crops MANIFEST]
"""

from collections.abc import Sequence

import backbones
import commands
import fitting
import numpy as np
import torch
from films import Film, for_training, read_crops, read_films
from generated import log_uniform
from numpy.random import Generator
from scenes import Aim, Scenes
from torch import Tensor, nn
from torch.nn import functional

from mammoshape.mammogram import Array
from mammoshape.modelfile import NetworkCard, read_model
from mammoshape.segmentation.glance import EXTENT, OTHER_KINDS, SIDE, network_input

# In a batch.
_MASSES, _OTHERS = 20, 12
_GENERATED_SHARE, _CROPS_SHARE = 0.13, 0.2
_HARD_SHARE = 0.6


class Outliner(nn.Module):
    """Gives logits of the mass at half the input's size, and logits of what the place shows."""

    def __init__(self) -> None:
        super().__init__()
        # The way from the centre, which convolutions could not tell otherwise.
        axis = torch.linspace(-1, 1, SIDE // 4)
        y, x = torch.meshgrid(axis, axis, indexing="ij")
        self.register_buffer("place", torch.stack([y, x, torch.hypot(y, x) - 0.7])[None])
        self.placing = nn.Conv2d(3, 64, 1)
        self.stages = backbones.slim_stages(channels=2)
        widths = (256, 128, 96), (96, 64, 48), (48, 64, 16)
        self.merges = nn.ModuleList(backbones.Merge(*each) for each in widths)
        self.pixels_head = nn.Conv2d(16, 1, 1)
        self.kinds_head = nn.Sequential(nn.Dropout(0.2), nn.Linear(512, 1 + len(OTHER_KINDS)))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        stages = self.stages
        half = stages.act1(stages.bn1(stages.conv1(image)))
        quarter = stages.layer1(stages.maxpool(half) + self.placing(self.place))
        eighth = stages.layer2(quarter)
        x = stages.layer3(eighth)
        kinds = self.kinds_head(torch.cat([x.mean((2, 3)), x[:, :, 2:4, 2:4].mean((2, 3))], 1))
        for merge, finer in zip(self.merges, (eighth, quarter, half), strict=True):
            x = merge(x, finer)
        return self.pixels_head(x), kinds


def random_aim(random: Generator) -> Aim:
    """As from a box of any slack, a click or an outline. The size is only a rough hint."""
    if random.random() < 0.55:
        zoom, scatter = np.exp(random.normal(0.02, 0.22)), 0.07
    else:
        zoom, scatter = log_uniform(random, 0.55, 2.2), 0.17
    return Aim(SIDE, EXTENT * zoom, random.normal(0, scatter, 2).clip(-0.36, 0.36))


class OutlineExamples:
    def __init__(self, scenes: Scenes, crops: Sequence[Film]) -> None:
        self.scenes, self.random = scenes, scenes.random
        self.on_films, self.on_crops = (
            [(film, region) for film in films for region in film.masses if region.outlined]
            for films in (scenes.films, crops)
        )

    def real_mass(self, aim: Aim) -> tuple[Array, Array]:
        use_crop = self.on_crops and self.random.random() < _CROPS_SHARE
        film, region = self.scenes.pick(self.on_crops if use_crop else self.on_films)
        return self.scenes.real_mass(film, region, aim)

    def mass(self) -> tuple[Array, Array]:
        aim, is_generated = random_aim(self.random), self.random.random() < _GENERATED_SHARE
        scene = self.scenes.generated_mass(aim) if is_generated else self.real_mass(aim)
        image, mask = self.scenes.finished(*scene, aim, coarse=0.25)
        return network_input(image), mask

    def other(self) -> tuple[Array, int]:
        aim = random_aim(self.random)
        image, kind = self.scenes.no_mass(aim, _HARD_SHARE)
        return network_input(self.scenes.finished(image, image, aim, coarse=0.25)[0]), kind


def outline_loss(logits: Tensor, masks: Tensor, weights: Tensor | None = None) -> Tensor:
    inside = logits.sigmoid()
    dice = 2 * (inside * masks).sum((1, 2, 3)) / ((inside + masks).sum((1, 2, 3)) + 1)
    errors = functional.binary_cross_entropy_with_logits(logits, masks, weights)
    return 2 * errors + 1 - dice.mean()


def train(examples: OutlineExamples, steps: int) -> Outliner:
    network = Outliner()
    is_mass = torch.tensor([0.99] * _MASSES + [0.01] * _OTHERS)

    def loss_at(step: int) -> Tensor:
        masses, masks = zip(*(examples.mass() for _ in range(_MASSES)), strict=True)
        others, other_kinds = zip(*(examples.other() for _ in range(_OTHERS)), strict=True)
        with fitting.fast_precision():
            logits, kinds = network(fitting.as_batch(masses + others))
        masks, kinds = functional.avg_pool2d(fitting.as_batch(masks), 2), kinds.float()
        return (
            outline_loss(logits[:_MASSES].float(), masks)
            + 0.4 * functional.binary_cross_entropy_with_logits(kinds[:, 0], is_mass)
            + 0.05 * functional.cross_entropy(kinds[_MASSES:, 1:], torch.tensor(other_kinds))
        )

    fitting.fit(network, loss_at, steps, rate=2e-3)
    return network


def main() -> None:
    parser = commands.parser(__doc__, steps=4200, crops=True, detector=True)
    arguments = parser.parse_args()
    random = fitting.start(arguments.seed)
    films = for_training(read_films(arguments.manifests))
    crops = for_training(read_crops(arguments.crops))
    examples = OutlineExamples(
        Scenes(films, read_model(arguments.detector, NetworkCard)[0], random), crops
    )
    network = train(examples, arguments.steps)
    model = fitting.to_onnx(network, torch.zeros(1, 2, SIDE, SIDE), ["logits", "kinds"], free=(0,))
    batches = [
        np.array([draw()[0] for draw in (examples.mass, examples.other) * 8]) for _ in range(24)
    ]
    model = fitting.quantised(model, batches)
    commands.save(model, "segmenter", films + crops, arguments, backbones.RESNET)


if __name__ == "__main__":
    main()
