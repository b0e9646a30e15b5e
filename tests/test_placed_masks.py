"""NRRD, NIfTI and DICOM SEG, in and out, against SimpleITK and highdicom."""

import gzip
from dataclasses import replace

import highdicom as hd
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pydicom import uid
from pydicom.sr.codedict import codes

import mammoshape as ms
from mammoshape.io.outlines import annotations_in, is_outline_file
from mammoshape.origins import Automatic

from drawing import dicom, disc, item, picture, save, save_dicom

SHAPE = (60, 80)
MASS, OTHER = disc(9, SHAPE, (20, 25)) | disc(4, SHAPE, (27, 33)), disc(7, SHAPE, (42, 60))
PIXELS = picture(MASS | OTHER)
ORIENTATION = [0, 1, 0, 0, 0, -1]
BOTH = pytest.mark.parametrize("name", ["m.seg.nrrd", "m.nii.gz"])
KINDS = ["picture", "projection", "placed", "tiff stack", "tomosynthesis"]


def tagged(pixels, **tags):
    empty = "PatientName PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime"
    ids = {f"{name}UID": uid.generate_uid() for name in ("StudyInstance", "SeriesInstance")}
    return dicom(
        pixels, **dict.fromkeys(empty.split()), **ids, **{"PatientID": "A", "Modality": "MG"} | tags
    )


def tomosynthesis(path, shear=0, **tags):
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=ORIENTATION)],
        PixelMeasuresSequence=[
            item(PixelSpacing=[0.1, 0.2], SliceThickness=2, SpacingBetweenSlices=2)
        ],
    )
    places = [item(ImagePositionPatient=[7 - 2 * k, -30 + shear * k, 12]) for k in range(5)]
    dataset = tagged(
        np.stack([PIXELS + k for k in range(5)]),
        SOPClassUID=uid.BreastTomosynthesisImageStorage,
        FrameOfReferenceUID=uid.generate_uid(),
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[item(PlanePositionSequence=[p]) for p in places],
        **tags,
    )
    return save_dicom(path, dataset)


def scan(folder, kind):
    """The image, which in a stack is slice 3."""
    if kind == "picture":
        return ms.read_image(save(folder / "a.png", PIXELS))
    if kind == "tiff stack":
        tifffile.imwrite(folder / "a.tif", np.stack([PIXELS + k for k in range(5)]))
        return ms.read_image(folder / "a.tif", frame=3)
    if kind == "tomosynthesis":
        return ms.read_image(tomosynthesis(folder / "a.dcm"), frame=3)
    tags = {"ImagerPixelSpacing": [0.1, 0.2], "EstimatedRadiographicMagnificationFactor": 1.5}
    if kind == "placed":
        tags |= {"ImagePositionPatient": [3, -4, 5], "ImageOrientationPatient": ORIENTATION}
    return ms.read_image(save_dicom(folder / "a.dcm", tagged(PIXELS, **tags)))


def as_itk(image):
    read = sitk.ReadImage(image.path)
    return read if read.GetDimension() == 3 else sitk.JoinSeries([read])


def drawn_on(image, labels):
    """A label volume as a program built on ITK makes it."""
    reference = as_itk(image)
    voxels = np.zeros(reference.GetSize()[::-1], np.uint8)
    voxels[image.frame or 0] = labels
    volume = sitk.GetImageFromArray(voxels)
    volume.CopyInformation(reference)
    return volume


CHANGES = {
    "whole": lambda volume, k: volume,
    "cropped": lambda volume, k: volume[12:45, 8:36, k : k + 1],
    "flipped": lambda volume, k: sitk.Flip(volume, [False, True, True]),
    "permuted": lambda volume, k: sitk.PermuteAxes(volume, [2, 0, 1]),
    "cropped and turned": lambda volume, k: sitk.DICOMOrient(volume[12:45, 8:36, :], "IRA"),
    "padded": lambda volume, k: sitk.ConstantPad(volume, [2, 3, 0], [4, 1, 0]),
}


@BOTH
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_volume_is_placed_by_its_geometry(tmp_path, name, kind, change):
    image = scan(tmp_path, kind)
    sitk.WriteImage(CHANGES[change](drawn_on(image, MASS), image.frame or 0), tmp_path / name, True)
    assert is_outline_file(tmp_path / name)
    assert np.array_equal(ms.read_mask(tmp_path / name, image).to_mask(), MASS)
    if image.frame:
        with pytest.raises(ms.InputError, match="only for 3"):
            ms.read_mask(tmp_path / name, ms.read_image(image.path, frame=1))


@pytest.mark.parametrize("name", ["m.nrrd", "m.nii"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_bare_array_is_taken_in_stored_order(tmp_path, name, kind):
    sitk.WriteImage(sitk.GetImageFromArray(MASS.astype(np.int16)), tmp_path / name)
    for image in (scan(tmp_path, kind), PIXELS, None):
        assert np.array_equal(ms.read_mask(tmp_path / name, image).to_mask(), MASS)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_labels_that_nibabel_has_scaled(tmp_path, kind):
    nibabel.save(kind((MASS + 2.0 * OTHER).T, np.eye(4), dtype=np.int16), tmp_path / "m.nii.gz")
    assert np.array_equal(ms.read_mask(tmp_path / "m.nii.gz", PIXELS, 2).to_mask(), OTHER)


@pytest.mark.parametrize(("unit", "per_mm"), [("meter", 0.001), ("micron", 1000)])
def test_a_cropped_nifti_in_other_units(tmp_path, unit, per_mm):
    affine = np.diag([-0.2, -0.1, 1, 1])  # its x and y point the other way
    affine[:2, 3] = -0.2 * 12, -0.1 * 8
    affine[:3] *= per_mm
    volume = nibabel.Nifti1Image(MASS[8:36, 12:45].T[..., None].astype(np.uint8), affine)
    volume.header.set_xyzt_units(unit)
    nibabel.save(volume, tmp_path / "m.nii")
    mass = ms.read_mask(tmp_path / "m.nii", scan(tmp_path, "projection"))
    assert np.array_equal(mass.to_mask(), MASS)


@BOTH
def test_a_finer_volume_is_resampled_with_a_notice(tmp_path, name):
    image = scan(tmp_path, "placed")
    finer = sitk.Expand(drawn_on(image, MASS), [2, 2, 1], sitk.sitkNearestNeighbor)
    sitk.WriteImage(finer, tmp_path / name)
    mass = ms.read_mask(tmp_path / name, image)
    assert np.array_equal(mass.to_mask(), MASS)
    assert "rescaled" in mass.warnings[0]


@BOTH
def test_the_volume_of_another_image_is_refused(tmp_path, name):
    image = scan(tmp_path, "placed")
    moved, tilted = drawn_on(image, MASS), drawn_on(image, MASS)
    moved.SetOrigin((3, 90, 5))
    tilted.SetDirection((0, 0, -1, 0.8, 0.6, 0, 0.6, -0.8, 0))
    for volume in (moved, tilted, drawn_on(image, MASS)[:70, :50]):
        sitk.WriteImage(volume, tmp_path / name)
        with pytest.raises(ms.InputError, match="origin"):
            ms.read_mask(tmp_path / name, image)


def test_slicers_layers_and_names(tmp_path):
    inner = disc(4, SHAPE, (20, 25))
    header = {
        "space": "right-anterior-superior",
        "space directions": [[np.nan] * 3, [-1, 0, 0], [0, -1, 0], [0, 0, 1]],
        "space origin": [0, 0, 0],
        "kinds": ["list", "domain", "domain", "domain"],
        "Segmentation_ConversionParameters": "Reference image geometry|"
        "-1;0;0;0;0;-1;0;0;0;0;1;0;0;0;0;1;0;79;0;59;0;0;|Text&",
    }
    for n, (label, layer, value) in enumerate([("Mass", 0, 1), ("Core", 1, 1), ("Node", 0, 2)]):
        fields = {"Name": label, "Layer": layer, "LabelValue": value}
        header |= {f"Segment{n}_{key}": str(text) for key, text in fields.items()}
    layers = np.array([MASS + 2 * OTHER, inner], np.uint8)[:, :55, :75]
    nrrd.write(str(path := tmp_path / "s.seg.nrrd"), layers.transpose(0, 2, 1)[..., None], header)
    found = annotations_in(path, ms.Mammogram(PIXELS))
    assert [a.name for a in found] == ["Mass", "Core", "Node"]
    for annotation, mask in zip(found, (MASS, inner, OTHER), strict=True):
        assert np.array_equal(ms.read_mask(path, PIXELS, annotation.choice).to_mask(), mask)
    with pytest.raises(ms.InputError, match="another image"):
        ms.read_mask(path, np.zeros((90, 90)), "Mass")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("sizes: 90000 90000 1", "limit"),
        ("sizes: 4 4 1", "not of the size"),
        ("sizes: 4 4 1\ndata file: a.raw", "another file"),
    ],
)
def test_a_volume_is_not_unpacked_beyond_its_header(tmp_path, fields, message):
    header = f"NRRD0004\ntype: uchar\ndimension: 3\nencoding: gzip\n{fields}\n\n"
    (tmp_path / "m.nrrd").write_bytes(header.encode() + gzip.compress(bytes(10**6)))
    with pytest.raises(ms.InputError, match=message):
        ms.read_mask(tmp_path / "m.nrrd")


def finding(image, mask):
    return ms.analyze(image, mask, None)


@BOTH
@pytest.mark.parametrize("kind", KINDS)
def test_an_export_lies_on_its_image_in_itk(tmp_path, name, kind):
    image = scan(tmp_path, kind)
    ms.save([finding(image, MASS), finding(image, OTHER)], tmp_path / name)
    saved, expected = sitk.ReadImage(tmp_path / name), drawn_on(image, MASS + 2 * OTHER)
    assert np.array_equal(sitk.GetArrayFromImage(saved), sitk.GetArrayFromImage(expected))
    for aspect in ("GetOrigin", "GetSpacing", "GetDirection"):  # NIfTI keeps these in float32
        assert getattr(saved, aspect)() == pytest.approx(getattr(expected, aspect)(), abs=1e-5)
    assert np.array_equal(ms.read_mask(tmp_path / name, image, 2).to_mask(), OTHER)


@BOTH
def test_an_export_has_the_given_spacing_and_no_date(tmp_path, name):
    image = ms.read_image(save(tmp_path / "a.png", PIXELS), spacing=(0.07, 0.09))
    for _ in range(2):
        ms.save(finding(image, MASS), tmp_path / name)
    assert not (tmp_path / "earlier-1").exists()
    assert sitk.ReadImage(tmp_path / name).GetSpacing() == pytest.approx((0.09, 0.07, 1))
    assert np.array_equal(ms.read_mask(tmp_path / name, PIXELS).to_mask(), MASS)


CASES = {
    "apart": [(3, MASS), (3, OTHER)],
    "holes and pieces": [(3, MASS & ~disc(3, SHAPE, (20, 25)) | OTHER)],
    "overlapping": [(3, MASS), (3, disc(4, SHAPE, (20, 25))), (3, OTHER)],
    "slices": [(1, MASS), (4, MASS)],
}
REFUSED = {
    ("m.png", "overlapping"): "overlap",
    ("m.nii.gz", "overlapping"): "overlap",
    ("m.png", "slices"): "one slice",
    ("m.seg.dcm", "slices"): "one slice",
}


@pytest.mark.parametrize("name", ["m.png", "m.zip", "m.seg.dcm", "m.seg.nrrd", "m.nii.gz"])
@pytest.mark.parametrize("case", CASES)
def test_every_export_reads_back_or_is_refused(tmp_path, name, case):
    path, stack = tmp_path / name, tomosynthesis(tmp_path / "a.dcm")
    findings = [finding(ms.read_image(stack, frame=k), mask) for k, mask in CASES[case]]
    if reason := REFUSED.get((name, case)):
        with pytest.raises(ms.InputError, match=reason):
            ms.save(findings, path)
        return
    ms.save(findings, path)
    assert len(annotations_in(path, findings[0].image, every_frame=True)) == len(findings)
    for number, one in enumerate(findings, 1):
        assert ms.read_mask(path, one.image, number).fingerprint == one.mass.fingerprint
    if case == "slices":
        with pytest.raises(ms.InputError, match="'1' is not among them"):
            ms.read_mask(path, findings[1].image, 1)


@given(arrays(bool, (7, 9)).filter(np.any), st.sampled_from(["m.zip", "m.seg.nrrd", "m.nii.gz"]))
def test_any_pixels_come_back(tmp_path_factory, mask, name):
    path = tmp_path_factory.mktemp("back") / name
    ms.save(finding(None, mask), path)
    assert np.array_equal(ms.read_mask(path, np.zeros(mask.shape)).to_mask(), mask)


def test_an_nrrd_segment_states_its_extent_along_i_j_and_k(tmp_path):
    ms.save(finding(scan(tmp_path, "tiff stack"), MASS), tmp_path / "m.seg.nrrd")
    voxels, header = nrrd.read(str(tmp_path / "m.seg.nrrd"))
    ends = [end for axis in np.nonzero(voxels) for end in (axis.min(), axis.max())]
    assert [int(end) for end in header["Segment0_Extent"].split()] == ends


def test_names_come_back_from_nrrd(tmp_path):
    masks = {"2": MASS, "é: a": disc(4, SHAPE, (20, 25)), "1": OTHER}
    ms.save({name: finding(PIXELS, mask) for name, mask in masks.items()}, tmp_path / "m.seg.nrrd")
    for name, mask in masks.items():
        assert np.array_equal(ms.read_mask(tmp_path / "m.seg.nrrd", PIXELS, name).to_mask(), mask)
    assert sitk.ReadImage(tmp_path / "m.seg.nrrd").GetNumberOfComponentsPerPixel() == 2


def segmentation(stack, volume, kind):
    """A SEG that only its frame of reference and geometry tie to the stack."""
    description = hd.seg.SegmentDescription(1, "mass", codes.SCT.Mass, codes.SCT.Mass, "MANUAL")
    about = hd.UID(), 1, hd.UID(), 1, "maker", "model", "1", "1"
    dataset = hd.seg.Segmentation([pydicom.dcmread(stack)], volume, kind, [description], *about)
    for groups in dataset.PerFrameFunctionalGroupsSequence:
        groups.pop("DerivationImageSequence", None)
    for keyword in ("SourceImageSequence", "ReferencedSeriesSequence"):
        dataset.pop(keyword, None)
    return save_dicom(stack.with_name("s.dcm"), dataset)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize(
    "change",
    [
        lambda v: v,
        lambda v: v[1:, 5:40, 8:50].flip_spatial([0, 1]),
        lambda v: v.permute_spatial_axes([0, 2, 1]),
    ],
)
def test_a_segmentation_is_placed_by_its_geometry(tmp_path, kind, change):
    stack, voxels = tomosynthesis(tmp_path / "a.dcm"), np.zeros((5, *SHAPE), np.uint8)
    voxels[3] = MASS
    volume = hd.Volume.from_attributes(
        array=voxels,
        image_position=[7, -30, 12],
        image_orientation=ORIENTATION,
        pixel_spacing=[0.1, 0.2],
        spacing_between_slices=-2,
        coordinate_system="PATIENT",
    )
    assert volume.map_indices_to_reference(np.array([[3, 0, 0]]))[0] == pytest.approx([1, -30, 12])
    path = segmentation(stack, change(volume), kind)
    (found,) = annotations_in(path, ms.read_image(stack, frame=0), every_frame=True)
    assert (found.name, found.frame) == ("mass", 3)
    assert np.array_equal(found.where.to_mask(), MASS)
    with pytest.raises(ms.InputError, match="only for 3"):
        ms.read_mask(path, ms.read_image(stack, frame=2))
    for patient, reason in (("B", "another patient"), ("A", "another frame of reference")):
        other = ms.read_image(tomosynthesis(tmp_path / "b.dcm", PatientID=patient), frame=3)
        with pytest.raises(ms.InputError, match=reason):
            annotations_in(path, other, every_frame=True)


def test_a_segmentation_on_a_sheared_stack(tmp_path):
    """Each slice starts two columns further along, so slice 3 starts 1.2 mm from slice 0."""
    stack = tomosynthesis(tmp_path / "a.dcm", shear=0.4)
    volume = hd.Volume.from_attributes(
        array=MASS[None].astype(np.uint8),
        image_position=[1, -28.8, 12],
        image_orientation=ORIENTATION,
        pixel_spacing=[0.1, 0.2],
        spacing_between_slices=2,
        coordinate_system="PATIENT",
    )
    path = segmentation(stack, volume, "BINARY")
    assert np.array_equal(ms.read_mask(path, ms.read_image(stack, frame=3)).to_mask(), MASS)


@pytest.mark.parametrize(
    ("kind", "points", "radii"),
    [
        ("CIRCLE", [(40, 25), (49, 37)], (15, 15)),
        ("ELLIPSE", [(20, 25), (60, 25), (40, 15), (40, 35)], (20, 10)),
    ],
)
def test_the_round_regions_of_a_report(tmp_path, kind, points, radii):
    image = scan(tmp_path, "projection")
    ms.save(finding(image, MASS), path := tmp_path / "m.sr.dcm")
    report = pydicom.dcmread(path)
    for element in report.iterall():
        if element.keyword == "GraphicType":
            element.value = kind
        elif element.keyword == "GraphicData":
            element.value = np.ravel(points).astype(float).tolist()
    report.save_as(path)
    y, x = np.indices(SHAPE) + 0.5
    expected = np.hypot((x - 40) / radii[0], (y - 25) / radii[1]) < 1
    assert np.array_equal(ms.read_mask(path, image).to_mask(), expected)


def test_other_dicom_objects_are_named(tmp_path):
    dataset = dicom(PIXELS, SOPClassUID=uid.RTStructureSetStorage)
    del dataset.PixelData
    with pytest.raises(ms.InputError, match="RT Structure Set"):
        ms.read_mask(save_dicom(tmp_path / "rt.dcm", dataset))


@pytest.mark.parametrize("name", ["m.seg.dcm", "m.sr.dcm", "m.seg.nrrd"])
def test_an_outline_comes_back_with_its_origin_and_its_slice(tmp_path, name):
    stack, other = tomosynthesis(tmp_path / "a.dcm"), tomosynthesis(tmp_path / "b.dcm")
    mass = replace(ms.Mass.from_mask(MASS), origin=Automatic("polar", 1))
    ms.save(finding(ms.read_image(stack, frame=3), mass), tmp_path / name)
    (tmp_path / "m.csv").write_text(f"image,mask\na.dcm,{name}")
    (row,) = ms.analyze_cohort(tmp_path / "m.csv", model=None, jobs=0).to_dict("records")
    assert (row["frame"], row["outline_origin"]) == (3, "automatic (polar 1)")
    back = ms.read_mask(tmp_path / name, ms.read_image(stack, frame=3))
    assert back.fingerprint == mass.fingerprint
    if name.endswith(".dcm"):
        with pytest.raises(ms.InputError, match="no outline for this image"):
            ms.read_mask(tmp_path / name, ms.read_image(other, frame=3))
