"""Train a detector on manifests of whole images with boxes or masks.

python training/detector.py MANIFEST... --out FILE
"""

from collections.abc import Sequence

import backbones
import commands
import fitting
import numpy as np
import torch
from detector_examples import DetectorExamples
from films import Film, for_training, read_films
from torch import Tensor, nn
from torch.nn import functional

from mammoshape.detection.breast import breast_in
from mammoshape.detection.peaks import SIDE_MULTIPLE, candidates
from mammoshape.mammogram import Array
from mammoshape.modelfile import Graph

_FILMS = 16  # in a batch
_SIDE = 128
# The last steps see larger squares, since a whole image has fewer borders than a small square.
_LAST_SHARE, _LAST_SIDE, _LAST_FILMS = 0.12, 192, 8
_FIRST_MINING, _MINING_EVERY = 600, 800  # steps
_FALSE_MARKS = 3  # of each film


class DetectorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = backbones.slim_stages()
        self.merge = backbones.Merge(256, 128, 64)
        self.head = nn.Conv2d(64, 5, 1)
        self.head.bias.data[0] = -4

    def forward(self, image: Tensor) -> Tensor:
        *_, fine, coarse = self.stages(image)
        return self.head(self.merge(coarse, fine))


def loss_of(maps: Tensor, targets: Tensor) -> Tensor:
    heat, weight = targets[:, 0], targets[:, 5]
    errors = functional.binary_cross_entropy_with_logits(maps[:, 0], heat, reduction="none")
    focused = errors * (maps[:, 0].sigmoid() - heat).abs()  # the many easy cells hardly count
    geometry = (maps[:, 1:] - targets[:, 1:5]).abs().sum(1) * heat
    return ((focused + 0.25 * geometry) * weight).sum() / len(maps)


def false_marks(film: Film, graph: Graph, count: int) -> list[Array]:
    found = candidates(breast_in(film.image), graph)
    return [each.centre for each in found if film.is_normal_at(each.centre, 5)][:count]


def train(films: Sequence[Film], steps: int, seed: int) -> DetectorNetwork:
    examples, network = DetectorExamples(films, fitting.start(seed)), DetectorNetwork()

    def graph(batch: Array) -> list[Array]:
        with torch.no_grad(), fitting.fast_precision():
            return [network(fitting.as_batch(batch)).float().numpy()]

    def loss_at(step: int) -> Tensor:
        if step % _MINING_EVERY == _FIRST_MINING:
            network.eval()
            examples.false_marks = {f: false_marks(f, graph, _FALSE_MARKS) for f in films}
            network.train()
        is_last = step > (1 - _LAST_SHARE) * steps
        side, count = (_LAST_SIDE, _LAST_FILMS) if is_last else (_SIDE, _FILMS)
        squares, targets = zip(*(x for _ in range(count) for x in examples.pair(side)), strict=True)
        with fitting.fast_precision():
            maps = network(fitting.as_batch(squares))
        return loss_of(maps.float(), fitting.as_batch(targets))

    fitting.fit(network, loss_at, steps, rate=2e-3)
    return network


def main() -> None:
    parser = commands.parser(__doc__, steps=2900)
    arguments = parser.parse_args()
    films = for_training(read_films(arguments.manifests))
    network = train(films, arguments.steps, arguments.seed)
    example = torch.zeros(1, 1, SIDE_MULTIPLE, SIDE_MULTIPLE)
    model = fitting.to_onnx(network, example, ["maps"], free=(0, 2, 3))
    examples = DetectorExamples(films, np.random.default_rng(0))
    batches = [np.array([examples.pair(256)[0][0] for _ in range(4)])[:, None] for _ in range(24)]
    commands.save(fitting.quantised(model, batches), "detector", films, arguments, backbones.RESNET)


if __name__ == "__main__":
    main()
