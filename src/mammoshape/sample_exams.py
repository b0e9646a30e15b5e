"""The synthetic mammogram as DICOM files: a four-view exam, and the one of a year before."""

import io
import itertools
from os import PathLike
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from mammoshape.checks import as_path, as_whole_number
from mammoshape.io.files import OutputFolder
from mammoshape.mammogram import Mammogram
from mammoshape.sample import MASSES, MassPlaces, breast, exposed

_DATES = "20240312", "20230307"
_LEFT_MASSES = {
    "CC": MASSES,
    "MLO": {"round": (560, 470, 60), "lobulated": (1030, 300, 74), "spiculated": (790, 640, 57)},
}
_EARLIER_SIZE = {"spiculated": 0.62}
_VIEWS = {"CC": ("399162004", "cranio-caudal"), "MLO": ("399368009", "medio-lateral oblique")}


def synthetic_exams(folder: str | PathLike[str], seed: int = 0) -> Path:
    """Write a four-view exam of a patient who does not exist, and her exam of a year before.

    The left breast has a round, a lobulated and a spiculated mass, and the spiculated one has
    grown. The latest left CC view is the image of `ms.synthetic_mammogram(seed)`.

    Parameters
    ----------
    folder : str or Path
        Where to write the eight DICOM files, in a subfolder for each date. It is made if needed.
    seed : int, default 0
        Another seed gives other tissue and other outlines.

    Returns
    -------
    Path
        The folder.

    Examples
    --------
    >>> import mammoshape as ms
    >>> folder = ms.synthetic_exams("exams")
    >>> sorted(file.name for file in (folder / "20240312").iterdir())
    ['L-CC.dcm', 'L-MLO.dcm', 'R-CC.dcm', 'R-MLO.dcm']
    """
    out = OutputFolder(as_path(folder))
    seed = abs(as_whole_number(seed, "The seed"))
    for side, projection in itertools.product("LR", _VIEWS):
        for name, content in _files(seed, side, projection).items():
            out.write(name, content)
    return out.root


def _files(seed: int, side: str, projection: str) -> dict[str, bytes]:
    """One view of one breast on both dates, by file name."""
    is_the_sample = (side, projection) == ("L", "CC")
    random = np.random.default_rng(seed if is_the_sample else [seed, ord(side), len(projection)])
    tissue = breast(random, oblique=projection == "MLO")
    now = _LEFT_MASSES[projection] if side == "L" else {}
    files = {}
    for date, masses in zip(_DATES, (now, _a_year_before(now)), strict=True):
        image = exposed(tissue, masses, random).image
        content = _as_dicom(image, f"{seed} {date}", date, side, projection)
        files[f"{date}/{side}-{projection}.dcm"] = content
    return files


def _a_year_before(masses: MassPlaces) -> MassPlaces:
    return {
        kind: (row + 12, column - 8, round(radius * _EARLIER_SIZE.get(kind, 1)))
        for kind, (row, column, radius) in masses.items()
    }


def _as_dicom(image: Mammogram, study: str, date: str, side: str, projection: str) -> bytes:
    assert image.spacing is not None
    dataset, is_left = Dataset(), side == "L"
    dataset.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
    pixels = image.pixels if is_left else np.ascontiguousarray(image.pixels[:, ::-1])
    dataset.set_pixel_data(pixels, "MONOCHROME2", 12)
    view = _code(*_VIEWS[projection])
    view.ViewModifierCodeSequence = []
    downward = ("F" if projection == "MLO" else "") + ("R" if is_left else "L")
    tags = {
        "StudyInstanceUID": _uid(study),
        "SeriesInstanceUID": _uid(study, side, projection),
        "SOPInstanceUID": _uid(study, side, projection, "image"),
        "PatientID": "SYNTHETIC",
        "PatientName": "Synthetic^Sample",
        "StudyDate": date,
        "Modality": "MG",
        "ImageType": ["DERIVED", "SECONDARY", ""],
        "PresentationIntentType": "FOR PRESENTATION",
        "ImageLaterality": side,
        "ViewPosition": projection,
        "ViewCodeSequence": [view],
        "AnatomicRegionSequence": [_code("76752008", "Breast")],
        "OrganExposed": "BREAST",
        "PatientOrientation": ["A" if is_left else "P", downward],
        "ImagerPixelSpacing": list(image.spacing),
        "PositionerType": "MAMMOGRAPHIC",
        "PixelIntensityRelationship": "LOG",
        "PixelIntensityRelationshipSign": -1,
        "RescaleIntercept": 0,
        "RescaleSlope": 1,
        "RescaleType": "US",
        "WindowCenter": 1750,
        "WindowWidth": 3200,
        "PresentationLUTShape": "IDENTITY",
        "LossyImageCompression": "00",
        "BurnedInAnnotation": "NO",
    }
    may_be_empty = (
        "PatientBirthDate PatientSex StudyTime StudyID AccessionNumber ReferringPhysicianName "
        "SeriesNumber InstanceNumber Manufacturer DetectorType AcquisitionContextSequence"
    )
    for keyword, value in (tags | dict.fromkeys(may_be_empty.split())).items():
        setattr(dataset, keyword, value)
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _code(value: str, meaning: str) -> Dataset:
    item = Dataset()
    item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning = value, "SCT", meaning
    return item


def _uid(*parts: str) -> uid.UID:
    return uid.generate_uid(entropy_srcs=["napari-mammoshape", *parts])
