"""What the scripts that train a network share: their arguments, and saving it with its card."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import backbones
import onnx
from films import Film

from mammoshape.io.files import write_atomically
from mammoshape.modelfile import NetworkCard, model_bytes


def parser(
    description: str, steps: int, crops: bool = False, detector: bool = False
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--source", default="", help="the data's credit, for the card")
    if detector:
        parser.add_argument("--detector", type=Path, required=True, help="finds hard negatives")
    if crops:
        parser.add_argument("--crops", type=Path, nargs="*", default=[], help="more manifests")
    return parser


def save(
    model: onnx.ModelProto,
    name: str,
    films: Iterable[Film],
    arguments: argparse.Namespace,
    *started_from: str,
) -> None:
    card = NetworkCard(
        name=name,
        training_data=arguments.source or ", ".join(path.name for path in arguments.manifests),
        notes=(backbones.credit(*started_from),) if started_from else (),
        fingerprints=sorted({each for film in films for each in film.prints}),
    )
    write_atomically(arguments.out, model_bytes(model, card))
