"""What a report shows of one view."""

import contextlib
import io
from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image

from mammoshape import fingerprints
from mammoshape.description.landmarks import landmarks_of
from mammoshape.detection.breast import breast_mask, pixel_size
from mammoshape.errors import InputError
from mammoshape.exam.assessing import image_of, outline_of
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.imaging import framed, resized
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Mass
from mammoshape.pipeline import Pipeline

_THUMBNAIL, _LONGEST_SIDE = 128, 900


@dataclass(frozen=True)
class Drawn:
    """An outline in a picture's millimetres: its SVG path, and the middle of its top."""

    path: str
    x: float
    y: float


@dataclass(frozen=True)
class Picture:
    """One slice, with its size in mm, which may be assumed, and its outlines by mark id."""

    jpeg: bytes
    width: float
    height: float
    frame: int | None
    outlines: dict[str, Drawn] = field(default_factory=dict)


@dataclass(frozen=True)
class Look:
    """A view's `pictures` by slice, and its masses' `thumbnails` and `fingerprints` by mark id."""

    pictures: dict[int | None, Picture] = field(default_factory=dict)
    thumbnails: dict[str, bytes] = field(default_factory=dict)
    fingerprints: dict[str, set[str]] = field(default_factory=dict)


def look_at(pipeline: Pipeline, view: View, searched: Mark) -> Look:
    """`searched` names the slice to show even if it has no mass."""
    look = Look()
    for mark in sorted(view.marks, key=lambda mark: mark.frame or 0):
        with contextlib.suppress(InputError):
            image = image_of(view, mark)
            mass = outline_of(mark, image, pipeline)
            look.thumbnails[mark.id] = _thumbnail(image, mass)
            look.fingerprints[mark.id] = fingerprints.of_pixels(image, mass)
            if image and (picture := _shown(view, image, look)):
                picture.outlines[mark.id] = _drawn(mass, pixel_size(image))
    if not look.pictures and (image := view.image(searched.frame)):
        _shown(view, image, look)
    return look


def _shown(view: View, image: Mammogram, look: Look) -> Picture | None:
    """The slice's picture, which is added to `look` the first time."""
    if image.frame not in look.pictures and _may_be_shown(view, image):
        look.pictures[image.frame] = _picture(image, bool(view.alias))
    return look.pictures.get(image.frame)


def _may_be_shown(view: View, image: Mammogram) -> bool:
    """Under pseudonyms only what is surely a mammogram, since a scanned form would show a name."""
    return not view.alias or bool(view.side and view.projection) or bool(landmarks_of(image))


def _picture(image: Mammogram, breast_alone: bool) -> Picture:
    """A label on the film may spell out a name, which `breast_alone` blacks out."""
    size, longest = pixel_size(image) * image.pixels.shape, max(image.pixels.shape)
    rows, columns = np.ceil(size / size.max() * min(longest, _LONGEST_SIDE)).astype(int).tolist()
    step, (low, high) = max(longest // (2 * _LONGEST_SIDE), 1), image.display_range()
    grey = resized(np.nan_to_num(image.pixels[::step, ::step].astype(np.float32)), (rows, columns))
    grey = ((grey - low) / (high - low)).clip(0, 1).astype(np.float32)
    if breast_alone:
        grey *= breast_mask(grey)
    return Picture(_jpeg((grey * 255).astype(np.uint8)), size[1], size[0], image.frame)


def _drawn(mass: Mass, pixel: Array) -> Drawn:
    scale, (x, _) = pixel[::-1], mass.box.centre
    lines, _ = cv2.findContours(
        np.ascontiguousarray(mass.crop).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    corner, paths = np.array([mass.box.x0, mass.box.y0]) + 0.5, []
    for line in lines:
        points = (cv2.approxPolyDP(line, 0.7, True)[:, 0] + corner) * scale
        paths.append("M{}Z".format(" ".join(f"{x:.2f},{y:.2f}" for x, y in points)))
    return Drawn("".join(paths), (x + 0.5) * scale[0], mass.box.y0 * scale[1])


def _thumbnail(image: Mammogram | None, mass: Mass) -> bytes:
    box, window = mass.box, mass.box.grown(2, 2)
    centre = np.array([box.y0 + box.y1, box.x0 + box.x1]) / 2
    extent = np.full(2, 1.7 * max(box.shape))
    inside = framed(mass.within(window), centre - (window.y0, window.x0), extent, _THUMBNAIL) > 0.5
    grey = framed(image.pixels, centre, extent, _THUMBNAIL) if image else inside / 2
    picture = np.dstack([(grey.clip(0, 1) * 255).astype(np.uint8)] * 3)
    lines, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, lines, -1, (240, 228, 66), 1, cv2.LINE_AA)
    return _jpeg(picture)


def _jpeg(pixels: Array) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=80, subsampling=0)
    return file.getvalue()
