"""Studies of release 0.1.0 on files that it decoded otherwise than we do."""

import hashlib
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile

import mammoshape as ms
from mammoshape.exam.study import open_study, read_study, write_study
from mammoshape.exam.workspace import Workspace
from mammoshape.pipeline import Pipeline

from drawing import dicom, disc, picture, save_dicom

MASK = disc(18, (60, 60), (30, 30))  # the outline in the released study
DEEP = picture(MASK)


# Each writes a file, and gives the pixels that the release saw and those that the study now shows.
def deep_png(path, pixels):
    path.write_bytes(imagecodecs.png_encode(np.dstack([pixels] * 3)))
    return pixels >> 8, pixels


def turned_tiff(path, pixels):
    tifffile.imwrite(path, pixels, extratags=[(274, "H", 1, 6, True)])
    return pixels, pixels


def paged_tiff(path, pixels):
    for page in (pixels, pixels[::-1], pixels.T):
        tifffile.imwrite(path, page, append=True)
    return pixels, pixels


def white_tiff(path, pixels):
    negative = (pixels.min() + pixels.max() - pixels).astype("f4")
    tifffile.imwrite(path, negative, photometric="miniswhite")
    return negative, pixels


def high_bits(path, pixels):
    save_dicom(path, dicom(pixels, PixelData=(pixels << 4).tobytes(), HighBit=15))
    return (pixels << 4) % 4096, pixels


def shallow_lut(path, pixels):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 8])
    table.add_new("LUTData", "US", [value // 16 for value in range(4096)])
    save_dicom(path, dicom(pixels, VOILUTSequence=[table]))
    return pixels % 256 // 16, pixels // 16


def wide_codestream(path, pixels):
    dataset = dicom(pixels)
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEG2000Lossless
    frame = imagecodecs.jpeg2k_encode(pixels * 3, codecformat="j2k", bitspersample=14)
    dataset.PixelData = pydicom.encaps.encapsulate([frame])
    save_dicom(path, dataset)
    return (pixels * 3).clip(0, 4095), pixels * 3


def study_on(folder, seen, scale=0.1):
    with zipfile.ZipFile(Path(__file__).parent / "released/study-1.mammoshape") as archive:
        fields = json.loads(archive.read("study.json"))
    (view,) = fields["views"]
    view |= {"paths": ["image"], "sha256": hashlib.sha256(seen.astype("<f4")).hexdigest()}
    view["grid"]["scale"] = [scale, scale]
    with zipfile.ZipFile(folder / "a.mammoshape", "w") as archive:
        archive.writestr("study.json", json.dumps(fields))
    return folder / "a.mammoshape"


@pytest.mark.parametrize(
    "write",
    [deep_png, turned_tiff, paged_tiff, white_tiff, high_bits, shallow_lut, wide_codestream],
)
def test_it_opens_on_its_own_image_and_on_no_other(tmp_path, write):
    seen, shown = write(tmp_path / "image", DEEP)
    path = study_on(tmp_path, seen)
    study = read_study(path)
    write_study(tmp_path / "again.mammoshape", study)
    again = read_study(tmp_path / "again.mammoshape", lambda _: None)
    (tmp_path / "image").rename(tmp_path / "moved")
    (found,) = read_study(path, lambda _: tmp_path / "moved").views
    assert np.array_equal(found.image().pixels, shown)
    (tmp_path / "moved").rename(tmp_path / "image")
    for (view,) in (study.views, again.views):
        assert np.array_equal(view.image().pixels, shown)
        assert np.array_equal(view.marks[0].mass.to_mask(), MASK)
    # Results stay, unless they were of misread pixels.
    assert bool(study.results[0].findings) == np.array_equal(seen, shown)

    (tmp_path / "image").unlink()
    write(tmp_path / "image", picture(MASK, seed=1))
    with pytest.raises(ms.InputError, match="has changed"):
        read_study(path, lambda _: None)
    with pytest.raises(ms.InputError, match="different image"):
        read_study(path, lambda _: tmp_path / "image")


@pytest.mark.parametrize(("scale", "is_kept"), [(0.1, True), (70, False)])
def test_millimetres_from_an_absurd_spacing_are_not_kept(tmp_path, scale, is_kept):
    tifffile.imwrite(tmp_path / "image", DEEP)
    workspace = Workspace(Pipeline.load())
    study = read_study(study_on(tmp_path, DEEP, scale))
    open_study(workspace, replace(study, is_current=True))  # as if the networks were the same
    (view,) = workspace.views.values()
    assert (workspace.finding(view, view.marks[0]) is not None) == is_kept
