"""What the image network has made of a mass just before its last layer, for larger cohorts."""

import functools

import numpy as np

from mammoshape.features import learned, references
from mammoshape.features.declaration import Feature, Subject, declare
from mammoshape.modelfile import BUNDLED, Graph, NetworkCard, parse_model
from mammoshape.segmentation.framing import mirrored

SIZE = 256 + 384  # the channels of its two members
FEATURES = [
    Feature(f"embedding_{n:03}", f"Channel {n} before the network's last layer.", network="network")
    for n in range(SIZE)
]


@functools.cache
def _network() -> Graph:
    """The bundled file, with the input of each member's last layer for its outputs."""
    import onnx

    model = onnx.load(BUNDLED / "network.onnx")
    makers = {name: node for node in model.graph.node for name in node.output}
    ends = list(makers[model.graph.output[0].name].input)
    del model.graph.output[:]
    for end in ends:
        while (node := makers[end]).op_type != "Conv":
            end = node.input[0]
        model.graph.output.add(name=node.input[0])
    return parse_model(model.SerializeToString(), NetworkCard)[0]


@declare("embedding", references.OURS, *FEATURES)
def embedding(subject: Subject) -> list[float]:
    maps = _network()(mirrored(learned.seen_by_the_network(subject)[None]))
    return list(np.concatenate([each.mean(axis=(0, 2, 3), dtype=float) for each in maps]))
