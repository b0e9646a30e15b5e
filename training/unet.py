"""The segmenter's network."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from mammoshape.segmentation.network import INSET, SIDE

WIDTHS = (16, 32, 64, 128, 160)


def convolution(before: int, after: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = convolution(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layer(x)


class UNet(nn.Module):
    """Gives a logit for each pixel, and one for whether the box holds a mass at all."""

    def __init__(self) -> None:
        super().__init__()
        # Each pixel's place relative to the box, which convolutions could not tell otherwise.
        axis = (torch.arange(SIDE // 2) * 2 + 1 - SIDE / 2) / (SIDE / 2 - INSET)
        y, x = torch.meshgrid(axis, axis, indexing="ij")
        self.register_buffer(
            "place", torch.stack([y.abs(), x.abs(), torch.hypot(y, x)])[None] - 0.7
        )
        self.placing = nn.Conv2d(3, WIDTHS[0], 1)
        self.stem = convolution(2, WIDTHS[0], stride=2, kernel=4)
        self.first = Residual(WIDTHS[0])
        steps = list(pairwise(WIDTHS))
        self.down = nn.ModuleList(
            nn.Sequential(convolution(a, b, stride=2), Residual(b)) for a, b in steps
        )
        self.narrow = nn.ModuleList(convolution(b, a, kernel=1) for a, b in steps)
        self.merge = nn.ModuleList(convolution(a, a) for a, _ in steps)
        self.pixels = nn.Conv2d(WIDTHS[0], 4, 3, padding=1)
        self.presence = nn.Linear(WIDTHS[-1], 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        x = self.first(self.stem(image) + self.placing(self.place))
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(x)
        presence = self.presence(x.mean((2, 3)))
        for narrow, merge, skip in zip(
            self.narrow[::-1], self.merge[::-1], skips[::-1], strict=True
        ):
            x = merge(skip + functional.interpolate(narrow(x), scale_factor=2.0))
        return functional.pixel_shuffle(self.pixels(x), 2), presence
