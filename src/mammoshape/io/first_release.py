"""Images as release 0.1.0 decoded them. Its studies know an image by a hash of those pixels.

Nothing here may change, right or wrong.
"""

import contextlib
from pathlib import Path

import numpy as np

from mammoshape.errors import InputError, reading
from mammoshape.io.images import is_dicom, is_tiff, open_image
from mammoshape.io.limits import check_size
from mammoshape.mammogram import Array, as_grey
from mammoshape.mass import Shape


def first_release_pixels(path: Path) -> tuple[Array, bool]:
    """The pixels, and whether they now lie elsewhere, as a TIFF's pages and orientation may do.

    Of a stack that has not moved, it gives only the middle frame.
    """
    frames = open_image(path).frames
    with reading(path):
        if is_tiff(path):
            stack, is_turned = _tiff(path)
            if is_turned or len(stack) != frames:
                return np.squeeze([as_grey(frame) for frame in stack]), True
            return stack[frames // 2], False
        return _dicom(path) if is_dicom(path) else _picture(path), False


def tiff_layout(path: Path) -> tuple[Shape, int, int] | None:
    """The stored size, the orientation and today's number of frames, if it is a sound TIFF."""
    import tifffile

    from mammoshape.io.tiff import orientation_of

    with contextlib.suppress(InputError), reading(path):
        if is_tiff(path):
            with tifffile.TiffFile(path) as tiff:
                page = tiff.series[0].keyframe
                size = page.imagelength, page.imagewidth
                return size, orientation_of(page), open_image(path).frames
    return None


def _picture(path: Path) -> Array:
    from PIL import Image, ImageOps

    with Image.open(path) as picture:
        return np.array(ImageOps.exif_transpose(picture))


def _tiff(path: Path) -> tuple[Array, bool]:
    import tifffile

    from mammoshape.io.tiff import orientation_of

    with tifffile.TiffFile(path) as tiff:
        series, page = tiff.series[0], tiff.series[0].keyframe
        plane = page.imagelength, page.imagewidth
        check_size(plane, series.size // (plane[0] * plane[1]))
        pixels = series.asarray()
        if "S" in series.axes:
            pixels = np.moveaxis(pixels, series.axes.index("S"), -1)
        pixels = pixels.reshape(-1, *plane, page.samplesperpixel)
        if page.colormap is not None:
            pixels = page.colormap.T[pixels[..., 0]]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            pixels = (1 << page.bitspersample) - 1 - pixels
        return pixels, orientation_of(page) != 1


def _dicom(path: Path) -> Array:
    from pydicom.pixels.processing import apply_voi

    from mammoshape.io import dicom, dicom_fields, dicom_grey, dicom_pixels

    dataset, frames = dicom.read_dataset(path)
    stored = dicom_pixels.decoded_frame(dataset, frames // 2, frames)
    syntax = dataset.file_meta.TransferSyntaxUID
    if not syntax.is_little_endian and dataset.preamble is None:
        stored = stored.byteswap()
    if dataset.PixelRepresentation and stored.dtype.kind == "u":
        stored = dicom_pixels.low_bits(stored.view(f"i{stored.itemsize}"), dataset.BitsStored)
    elif syntax in dicom_pixels.DECODERS:
        stored = np.clip(stored, *dicom_pixels.value_range(dataset.BitsStored, dataset))
    else:
        stored = dicom_pixels.low_bits(stored, dataset.BitsStored)
    header = dicom_fields.frame_header(dataset, frames // 2)
    return dicom_grey.presented(as_grey(stored), header, apply_voi)[0]
