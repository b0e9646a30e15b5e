"""The training loop that the recipes share, and export to ONNX."""

import io
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime import quantization
from torch import Tensor, nn

from mammoshape.mammogram import Array


def start(seed: int = 0) -> np.random.Generator:
    """Small batches gain little from threads, and one thread makes a seed reproducible."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def fast_precision() -> torch.autocast:
    """bfloat16 where the processor has it, which about halves the time."""
    has_it = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast("cpu", torch.bfloat16, enabled=has_it)


def as_batch(images: Iterable[Array]) -> Tensor:
    """From 2D images, or ones with channels first."""
    batch = torch.tensor(np.array(list(images), np.float32))
    batch = batch[:, None] if batch.ndim == 3 else batch
    return batch.contiguous(memory_format=torch.channels_last)


def fit(network: nn.Module, loss_at: Callable[[int], Tensor], steps: int, rate: float) -> None:
    """`loss_at(step)` draws a batch and runs the network on it."""
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    began, losses = time.monotonic(), []
    for step in range(steps):
        loss = loss_at(step)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step == 19 or step % 200 == 199:
            minutes = (time.monotonic() - began) / 60
            print(f"step {step + 1}: loss {np.mean(losses):.3f}, {minutes:.1f} min", flush=True)
            losses.clear()
    network.eval()


def to_onnx(
    network: nn.Module, example: Tensor, outputs: list[str], free: tuple[int, ...] = ()
) -> onnx.ModelProto:
    """`free` are the axes of the input whose length may vary."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval().to(memory_format=torch.contiguous_format),
            (example,),
            file,
            input_names=["image"],
            output_names=outputs,
            dynamic_axes={"image": list(free)},
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def halved(model: onnx.ModelProto) -> onnx.ModelProto:
    """With weights stored as float16, at half the size. They are float32 once loaded."""
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size > 1000:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model


class _Batches(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[Array]) -> None:
        self.feeds = ({"image": np.float32(batch)} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def quantised(model: onnx.ModelProto, batches: Iterable[Array]) -> onnx.ModelProto:
    """In 8 bits, which runs about three times quicker. Layers with `head` in their name stay float.

    Weights take 7 bits, since their products would overflow on processors without VNNI.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        quantization.quantize_static(
            model,
            path,
            _Batches(batches),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_exclude=[node.name for node in model.graph.node if "head" in node.name],
            extra_options={"CalibMovingAverage": True},
        )
        return onnx.load(path)
