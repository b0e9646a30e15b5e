"""The diagnosis network: two ImageNet networks from timm's weights, for grey images, cut short."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

RESNET, EFFICIENTNET = "timm/resnet18.a1_in1k", "timm/efficientnet_b0.ra_in1k"


class Weights:
    """Builds layers from named tensors, which give their sizes too."""

    def __init__(self, model: str, stem: str) -> None:
        self.tensors = load_file(hf_hub_download(model, "model.safetensors"))
        self.tensors[f"{stem}.weight"] = self.tensors[f"{stem}.weight"].sum(1, keepdim=True)

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self.tensors

    def conv(self, name: str, stride: int = 1) -> nn.Module:
        after, before, kernel, _ = self.tensors[f"{name}.weight"].shape
        groups, bias = after if name.endswith("_dw") else 1, f"{name}.bias" in self.tensors
        layer = nn.Conv2d(before * groups, after, kernel, stride, kernel // 2, 1, groups, bias)
        return self._loaded(layer, name)

    def norm(self, name: str) -> nn.Module:
        return self._loaded(nn.BatchNorm2d(len(self.tensors[f"{name}.weight"])), name)

    def _loaded(self, layer: nn.Module, name: str) -> nn.Module:
        layer.load_state_dict({key: self.tensors[f"{name}.{key}"] for key in layer.state_dict()})
        return layer


class BasicBlock(nn.Module):
    def __init__(self, w: Weights, name: str) -> None:
        super().__init__()
        stride = 2 if w.has(f"{name}.downsample.0") else 1
        first = w.conv(f"{name}.conv1", stride), w.norm(f"{name}.bn1"), nn.ReLU(inplace=True)
        self.body = nn.Sequential(*first, w.conv(f"{name}.conv2"), w.norm(f"{name}.bn2"))
        self.skip = nn.Sequential()
        if stride > 1:
            self.skip.extend([w.conv(f"{name}.downsample.0", 2), w.norm(f"{name}.downsample.1")])

    def forward(self, x: Tensor) -> Tensor:
        return (self.skip(x) + self.body(x)).relu()


class MobileBlock(nn.Module):
    def __init__(self, w: Weights, name: str, stride: int) -> None:
        super().__init__()
        expands = w.has(f"{name}.conv_pwl")
        norms = (w.norm(f"{name}.bn{i}") for i in (1, 2, 3))
        wide = [w.conv(f"{name}.conv_pw"), next(norms), nn.SiLU()] if expands else []
        self.widen = nn.Sequential(*wide, w.conv(f"{name}.conv_dw", stride), next(norms), nn.SiLU())
        squeeze, excite = (w.conv(f"{name}.se.conv_{part}") for part in ("reduce", "expand"))
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), squeeze, nn.SiLU(), excite, nn.Sigmoid())
        self.narrow = nn.Sequential(w.conv(f"{name}.conv_pw{'l' * expands}"), next(norms))

    def forward(self, x: Tensor) -> Tensor:
        wide = self.widen(x)
        result = self.narrow(wide * self.gate(wide))
        return x + result if x.shape == result.shape else result


def resnet(outputs: int) -> nn.Module:
    """The first three of four stages."""
    w = Weights(RESNET, "conv1")
    stem = w.conv("conv1", 2), w.norm("bn1"), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
    blocks = (BasicBlock(w, f"layer{stage}.{i}") for stage in (1, 2, 3) for i in (0, 1))
    return nn.Sequential(*stem, *blocks, nn.Dropout2d(0.2), nn.Conv2d(256, outputs, 1))


def efficientnet(outputs: int) -> nn.Module:
    """The first six of seven stages."""
    w = Weights(EFFICIENTNET, "conv_stem")
    stages = ((1, 1), (2, 2), (2, 2), (3, 2), (3, 1), (4, 2))
    blocks = (
        MobileBlock(w, f"blocks.{stage}.{i}", 1 if i else stride)
        for stage, (count, stride) in enumerate(stages)
        for i in range(count)
    )
    neck = nn.Conv2d(192, 384, 1, bias=False), nn.BatchNorm2d(384), nn.SiLU()
    stem = w.conv("conv_stem", 2), w.norm("bn1"), nn.SiLU()
    return nn.Sequential(*stem, *blocks, *neck, nn.Dropout2d(0.2), nn.Conv2d(384, outputs, 1))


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
