"""Which of the images that a file names is the one at hand."""

import filecmp
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from mammoshape.errors import InputError
from mammoshape.io.outlines.reader_types import Outline

# Outlines are often drawn on a PNG copy, so these endings do not count.
_ENDINGS = re.compile(r"(\.(png|jpe?g|jp2|tiff?|bmp|p[gpn]m|gif|webp|dcm|dicom|ima|ljpeg))+$")
# Names that the images of every patient have, so that only their folder tells them apart.
_COMMON_NAME = re.compile(r"(l|r|left|right)?[-_ ]?(cc|mlo)[-_ ]?(l|r)?|1-\d+|0+")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio puts it before each name


@dataclass(frozen=True)
class ImageEntry:
    """What a file has for one image, which may be nothing."""

    image: str
    outlines: list[Outline]


class OutlinesByImage:
    """Those of a file that covers many images."""

    def __init__(self, entries: Iterable[ImageEntry]) -> None:
        self._all = list(entries)
        self._by_stem, self._uploaded = defaultdict(list), defaultdict(list)
        for entry in self._all:
            stem = _stem(entry.image)
            self._by_stem[stem].append(entry)
            self._uploaded[_UPLOAD_PREFIX.sub("", stem)].append(entry)

    def outlines_of(self, image: Path | None, file: Path) -> list[Outline]:
        """The outlines of the entry whose path ends most like the image's."""
        if image is None:
            return [outline for entry in self._all for outline in entry.outlines]
        stem = _stem(image.name)
        namesakes = self._by_stem.get(stem) or self._uploaded.get(stem, [])
        scores = [_likeness(entry.image, image) for entry in namesakes]
        top = max(scores, default=None)
        best = [entry for entry, score in zip(namesakes, scores, strict=True) if score == top]
        if len({entry.image for entry in best}) > 1:
            names = ", ".join(entry.image for entry in best[:3])
            raise InputError(f"it has no outline for this image: its folder is none of {names}.")
        if best and _is_another(best[0].image, image, file):
            raise InputError(
                f"it has no outline for this image, but for its namesake, {best[0].image}."
            )
        if not (outlines := [outline for entry in best for outline in entry.outlines]):
            raise InputError(f"it has no outline for this image, {image.name}.")
        return outlines


def check_named_image(named: str, image: Path | None, file: Path) -> None:
    """For a file about one image. The two may have been renamed together since."""
    if image is None or not named:
        return
    stem = _stem(image.name)
    if stem == _stem(file.stem) and file.absolute().parent == image.absolute().parent:
        return
    renamed = str(PureWindowsPath(named).parent / image.name)
    if stem in (_stem(named), _stem(file.stem)) and not _is_another(renamed, image, file):
        return
    raise InputError(
        f"it has no outline for this image, {image.name}, but for {named}. If they are the same, "
        "put the file beside the image, under the image's name."
    )


def check_namesake(image: Path | None, file: Path) -> None:
    """For a file that only its own name ties to an image."""
    if image is None:
        return
    if _is_different(image.with_name(file.stem + image.suffix), image):
        raise InputError(f"it has no outline for this image, but for {file.stem}{image.suffix}.")
    if _is_different(file.with_suffix(image.suffix), image):
        raise InputError("it has no outline for this image, but for the one that lies beside it.")
    if _are_numbered_apart(file.absolute().parent.name, image.absolute().parent.name):
        raise InputError(f"it has no outline for this image, but for one in {file.parent.name}.")


def is_picture_name(name: str) -> bool:
    return bool(_ENDINGS.search(_folded(name)))


def _are_numbered_apart(one: str, other: str) -> bool:
    """Whether they differ only in a number, as the folders `p1` and `p2` of two patients do."""
    return one != other and re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _stem(name: str) -> str:
    return _ENDINGS.sub("", _folded(name.replace("\\", "/").rpartition("/")[2]))


def _folder_pairs(named: str, image: Path) -> list[tuple[str, str]]:
    """From the innermost folder outwards."""
    path = PureWindowsPath(named)
    listed = [part for part in path.parent.parts if part not in ("..", path.anchor)]
    own = image.absolute().parent.parts
    return [(_folded(a), _folded(b)) for a, b in zip(listed[::-1], own[::-1], strict=False)]


def _likeness(named: str, image: Path) -> tuple[int, bool, bool]:
    """For ranking: how many inner folders match, whether all do, and whether the ending does."""
    same = [a == b for a, b in _folder_pairs(named, image)]
    shared = len(same) if all(same) else same.index(False)
    return shared, all(same), _folded(PureWindowsPath(named).name) == _folded(image.name)


def _is_another(named: str, image: Path, file: Path) -> bool:
    """Whether a path that ends in the image's name is that of a namesake.

    Data sets get moved, so another folder alone does not prove it.
    """
    folder = Path(*PureWindowsPath(named).parent.parts)
    pairs = _folder_pairs(named, image)
    differing = [(a, b) for a, b in pairs if a != b]
    if pairs and not differing:
        return False
    if differing:
        has_common_name = differing[0] == pairs[0] and _COMMON_NAME.fullmatch(_stem(named))
        if has_common_name or _are_numbered_apart(*differing[0]):
            return True
    # An absolute path is not followed, because it may lead to a network share.
    places = [] if PureWindowsPath(named).anchor else [file.parent / folder]
    parents = image.absolute().parents
    if 0 < len(pairs) < len(parents):
        inner = PureWindowsPath(named).parent.parts[-len(pairs) :]
        places.append(parents[len(pairs)].joinpath(*inner))
    return any(_is_different(place / image.name, image) for place in places)


def _is_different(other: Path, image: Path) -> bool:
    return other.is_file() and image.is_file() and not filecmp.cmp(other, image, shallow=False)
