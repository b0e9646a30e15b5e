"""Let networks recognise other copies of their training images, such as recompressed ones.

python training/known_copies.py MANIFEST... --networks FILE...

`evaluate` then leaves those copies out too.
"""

import argparse
from pathlib import Path

import onnx
from films import for_training, read_films

from mammoshape.io.files import write_atomically
from mammoshape.modelfile import NetworkCard, model_bytes, read_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--networks", nargs="+", type=Path, required=True)
    arguments = parser.parse_args()
    prints = {
        each for film in for_training(read_films(arguments.manifests)) for each in film.prints
    }
    for path in arguments.networks:
        card = read_model(path, NetworkCard)[1]
        known = tuple(sorted(prints.union(card.fingerprints)))
        card = card.model_copy(update={"fingerprints": known})
        write_atomically(path, model_bytes(onnx.load(path), card))


if __name__ == "__main__":
    main()
