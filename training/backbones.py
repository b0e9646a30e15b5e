"""ImageNet networks from timm, for grey images, cut short. Each is pinned to one commit."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

RESNET, EFFICIENTNET = "resnet18.a1_in1k", "efficientnet_b0.ra_in1k"
_COMMITS = {
    RESNET: "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    EFFICIENTNET: "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
}


def credit(*names: str) -> str:
    sources = (f"timm/{name} at {_COMMITS[name][:8]}" for name in names)
    return f"It starts from {' and '.join(sources)} (Apache 2.0)."


def _pretrained(name: str, **options: object) -> nn.Module:
    pinned = {"hf_hub_id": f"timm/{name}@{_COMMITS[name]}"}
    return timm.create_model(name, True, pretrained_cfg_overlay=pinned, **{"in_chans": 1} | options)


def resnet_stages(channels: int = 1, drop_path: float = 0) -> nn.Module:
    """It gives maps of 64, 64, 128 and 256 channels, at strides 2, 4, 8 and 16."""
    options = {"in_chans": channels, "drop_path_rate": drop_path, "out_indices": (0, 1, 2, 3)}
    return _pretrained(RESNET, features_only=True, **options)


def slim_stages(channels: int = 1) -> nn.Module:
    """Without the finest stage's second block, which takes a sixth of the time."""
    stages = resnet_stages(channels, drop_path=0.05)
    del stages.layer1[1]
    return stages


def convolution(before: int, after: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class Merge(nn.Module):
    """One step of a decoder: a coarse map is enlarged and joined with a finer one."""

    def __init__(self, coarse: int, fine: int, after: int) -> None:
        super().__init__()
        self.coarse, self.fine = (convolution(width, after, kernel=1) for width in (coarse, fine))
        self.joined = convolution(after, after)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        enlarged = functional.interpolate(self.coarse(coarse), scale_factor=2.0)
        return self.joined(enlarged + self.fine(fine))


def resnet(outputs: int) -> nn.Module:
    """The first three of four stages."""
    return nn.Sequential(*resnet_stages().values(), nn.Dropout2d(0.2), nn.Conv2d(256, outputs, 1))


def efficientnet(outputs: int) -> nn.Module:
    """The first six of seven stages."""
    whole = _pretrained(EFFICIENTNET)
    neck = nn.Conv2d(192, 384, 1, bias=False), nn.BatchNorm2d(384), nn.SiLU()
    body = whole.conv_stem, whole.bn1, *whole.blocks[:6]
    return nn.Sequential(*body, *neck, nn.Dropout2d(0.2), nn.Conv2d(384, outputs, 1))


class Pair(nn.Module):
    """Each member takes half of the views. It gives maps whose means are the logits."""

    def __init__(self, members: list[nn.Module], outputs: int) -> None:
        super().__init__()
        self.members, self.outputs = nn.ModuleList(members), outputs

    def forward(self, views: Tensor) -> Tensor:
        halves = zip(self.members, (views[:2], views[2:]), strict=True)
        maps = [member(half)[:, : self.outputs] for member, half in halves]
        # Both sizes divide 28, so repeating cells keeps each mean.
        return torch.cat(
            [functional.interpolate(m, scale_factor=28 / int(m.shape[-1])) for m in maps]
        )
