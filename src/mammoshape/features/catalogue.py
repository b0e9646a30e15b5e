"""All features, and the named sets of them."""

import functools
import importlib
import pkgutil
from collections.abc import Iterable
from pathlib import Path

from mammoshape.errors import choose
from mammoshape.features.declaration import MEASURERS, Feature, Measurer

type Selection = str | Iterable[str]

# Importing a module declares its features.
for _module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if _module.name not in ("catalogue", "inspection"):
        importlib.import_module(f"{__package__}.{_module.name}")

_BOUNDARY = ("xrdm", "boundary")
_PAPER = ("region", *_BOUNDARY)
_SHAPE = ("size", *_PAPER, "rdm", "shape")
_TEXTURE = ("stat", "glcm", "glrlm", "glszm", "ngtdm", "ngldm")
_ALL = (*_SHAPE, "margin", *_TEXTURE, "learned")
_FAMILIES = {
    "shape": _SHAPE,
    "paper": _PAPER,
    "region": ("region",),
    "boundary": _BOUNDARY,
    "xrdm": ("xrdm",),
    "rdm": ("rdm",),
    "margin": ("margin",),
    "texture": _TEXTURE,
    **{family: (family,) for family in _TEXTURE},
    "learned": ("learned",),
    "all": _ALL,
    "embedding": ("embedding",),
}
_ORDER = (*_ALL, "embedding")
if _unknown := {measurer.family for measurer in MEASURERS} - set(_ORDER):
    raise ValueError(f"A feature's family must be one of {_ORDER}, not {_unknown}.")

# Column order: by family, then as declared.
MEASURER_OF: dict[Feature, Measurer] = {
    feature: measurer
    for measurer in sorted(MEASURERS, key=lambda measurer: _ORDER.index(measurer.family))
    for feature in measurer.features
}
SETS: dict[str, tuple[Feature, ...]] = {
    name: tuple(f for f, measurer in MEASURER_OF.items() if measurer.family in families)
    for name, families in _FAMILIES.items()
}
BY_COLUMN: dict[str, Feature] = {
    column: feature for feature in MEASURER_OF for column in (feature.name, feature.name_in_pixels)
}
_TEXTURE_COLUMNS = {feature.name for feature in SETS["texture"]}


def select(selection: Selection) -> tuple[Feature, ...]:
    """The features that set names and column names stand for, in column order."""
    return _select(names_in(selection))


def with_whole_network(selection: Selection) -> tuple[str, ...]:
    """The selection with all `learned` features if it needs the network, which gives them all."""
    names = names_in(selection)
    return (*names, "learned") if any(feature.network for feature in select(names)) else names


def has_texture(columns: Iterable[str]) -> bool:
    return not _TEXTURE_COLUMNS.isdisjoint(columns)


def needs_the_network(columns: Iterable[str]) -> bool:
    return any(name in BY_COLUMN and BY_COLUMN[name].network for name in columns)


def names_in(selection: Selection) -> tuple[str, ...]:
    if isinstance(selection, str) or not isinstance(selection, Iterable):
        return tuple(str(selection).split(","))
    return tuple(map(str, selection))


@functools.lru_cache(maxsize=64)
def _select(names: tuple[str, ...]) -> tuple[Feature, ...]:
    chosen: set[Feature] = set()
    for name in names:
        feature = BY_COLUMN.get(name.strip().lower())
        chosen.update([feature] if feature else choose("feature or set", name, SETS))
    return tuple(feature for feature in MEASURER_OF if feature in chosen)
