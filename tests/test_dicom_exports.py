"""SEG and SR, as judged by dicom3tools' dciodvfy and DCMTK's dsrdump."""

import shutil
import subprocess
import warnings
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.sr.codedict import codes
from shapely import Polygon, contains_xy

import mammoshape as ms
from mammoshape.doubts import NO_MASS
from mammoshape.origins import Automatic, Corrected, Traced

from drawing import dicom, disc, item, picture, read_csv, save_dicom

MASK = disc(20, (71, 83))
BREAST, LEFT, RIGHT = "76752008", "7771000", "24028007"  # SNOMED CT


def run(tool, path):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}: install Debian's dicom3tools and dcmtk")
    return subprocess.run([tool, path], capture_output=True, encoding="utf-8", errors="replace")


def checked(findings, folder):
    """Both exports, once the tools have passed them, and the report as dsrdump prints it."""
    paths = {"Segmentation": folder / "a.seg.dcm", "ComprehensiveSR": folder / "a.sr.dcm"}
    for kind, path in paths.items():
        ms.save(findings, path)
        verdict = run("dciodvfy", path)
        lines = verdict.stderr.splitlines()
        assert [line for line in lines if "Error" in line] == []
        assert (verdict.returncode, kind in lines) == (0, True)
    dump = run("dsrdump", paths["ComprehensiveSR"])
    assert dump.returncode == 0
    assert [line for line in dump.stderr.splitlines() if "ISO_IR 192" not in line] == []
    seg, sr = paths.values()
    return hd.seg.segread(seg), hd.sr.srread(sr), dump.stdout


def scan(folder, pixels=None, **tags):
    """A mammogram's file. A tag of None is left out."""
    ids = {name: uid.generate_uid() for name in ("StudyInstanceUID", "SeriesInstanceUID")}
    with warnings.catch_warnings(action="ignore"):  # about the slips that are meant
        dataset = dicom(picture(MASK) if pixels is None else pixels, Modality="MG", **ids)
        save_dicom(folder / "scan.dcm", dataset)
        dataset = pydicom.dcmread(folder / "scan.dcm")
        for keyword, value in tags.items():
            if value is None:
                delattr(dataset, keyword)
            else:
                setattr(dataset, keyword, value)
        dataset.save_as(folder / "scan.dcm")
    return folder / "scan.dcm"


def finding_on(path, mask=MASK, frame=None):
    return ms.analyze(ms.read_image(path, frame=frame), mask, "paper-mlp")


def sites(seg, sr):
    """The site and side that each export states."""
    (region,) = seg.SegmentSequence[0].AnatomicRegionSequence
    modifiers = [code.CodeValue for code in region.get("AnatomicRegionModifierSequence", [])]
    (site,) = sr.content.get_planar_roi_measurement_groups()[0].finding_sites
    return {
        (region.CodeValue, *modifiers),
        (site.value.value, *([site.laterality.value] if site.laterality else [])),
    }


@pytest.mark.parametrize(
    ("name", "frame", "side"),
    [
        ("ge-ffdm-jpeg-lossless.dcm", None, [RIGHT]),
        ("MG1_J2KI", None, [LEFT]),
        ("tomosynthesis-4-frames.dcm", 2, [LEFT]),
        ("monochrome1-jpeg-12bit.dcm", None, [RIGHT]),
        ("monochrome1-jpeg-ls.dcm", None, [RIGHT]),
        ("modality-lut.dcm", None, []),
    ],
)
def test_real_headers(data, tmp_path, name, frame, side):
    image = ms.read_image(data / "formats/dicom" / name, frame=frame)
    mask = disc(30, image.pixels.shape)
    seg, sr, _ = checked(ms.analyze(image, mask, "paper-mlp"), tmp_path)
    assert sites(seg, sr) == {(BREAST, *side)}
    assert np.array_equal(ms.read_mask(tmp_path / "a.seg.dcm", image).to_mask(), mask)
    source = pydicom.dcmread(image.path, stop_before_pixels=True)
    for export in (seg, sr):
        classes = {e.value for e in export.iterall() if e.keyword == "ReferencedSOPClassUID"}
        assert classes == {source.SOPClassUID}
        for keyword in ("PatientID", "PatientName", "StudyInstanceUID", "StudyDate", "StudyTime"):
            assert export[keyword].value == source[keyword].value


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"Modality": None},
        {"SOPClassUID": None, "SOPInstanceUID": None},
        {"PixelSpacing": [0.1, 0.1], "PatientOrientation": ["P", "L"]},
        {"FrameOfReferenceUID": "1.2.3", "ImagerPixelSpacing": [0.1, 0.1]},
        {"FrameOfReferenceUID": "1.2.3", "ImagePositionPatient": [0, 0, 0]},
        {"PatientOrientation": "CC", "BodyPartExamined": "Left Breast"},
        {"PatientSex": "Female", "PatientBirthDate": "00000000", "PatientAge": "45"},
        {"StudyDate": "2020-02-03", "StudyTime": "noon", "AccessionNumber": "7" * 30},
        {"PatientIdentityRemoved": "YES", "ClinicalTrialSponsorName": ""},
        {"LossyImageCompression": "01", "ReferencedStudySequence": []},
        {"LossyImageCompression": "", "ImageLaterality": "B"},
    ],
    ids=" ".join,
)
def test_stripped_and_careless_headers(tmp_path, tags):
    seg, sr, _ = checked(finding_on(scan(tmp_path, **tags)), tmp_path)
    assert np.array_equal(seg.pixel_array, MASK)
    assert sites(seg, sr) == {(BREAST,)}


def test_names_keep_their_letters(tmp_path):
    finding = finding_on(
        scan(tmp_path, SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Zoë")
    )
    seg, sr, _ = checked({"腫瘤\\" * 30: finding, " ": finding}, tmp_path)
    assert seg.PatientName == sr.PatientName == "Müller^Zoë"
    assert [s.SegmentLabel for s in seg.SegmentSequence] == ["腫瘤" * 10 + "腫", "mass"]


def test_every_feature_can_be_reported(tmp_path):
    image = ms.read_image(scan(tmp_path, PixelSpacing=[0.1, 0.1]))
    _, sr, _ = checked(ms.analyze(image, MASK, None, features="all"), tmp_path)
    (group,) = sr.content.get_planar_roi_measurement_groups()
    assert len(group.get_measurements()) > 100


@pytest.mark.parametrize("is_placed", [True, False])
def test_a_slice_of_a_stack(tmp_path, is_placed):
    slices = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[1, 2, 10 + z])],
            PlaneOrientationSequence=[item(ImageOrientationPatient=[0, 1, 0, 1, 0, 0])],
            PixelMeasuresSequence=[item(PixelSpacing=[0.1, 0.2], SliceThickness=1)],
        )
        for z in range(3)
    ]
    place = {"FrameOfReferenceUID": "1.2.3", "PerFrameFunctionalGroupsSequence": slices}
    path = scan(
        tmp_path,
        np.stack([picture(MASK, seed=seed) for seed in range(3)]),
        SOPClassUID=uid.BreastTomosynthesisImageStorage,
        SharedFunctionalGroupsSequence=[item(FrameAnatomySequence=[item(FrameLaterality="R")])],
        **place if is_placed else {},
    )
    seg, sr, _ = checked(finding_on(path, frame=2), tmp_path)
    assert sites(seg, sr) == {(BREAST, RIGHT)}
    for export in (seg, sr):
        assert {e.value for e in export.iterall() if e.keyword == "ReferencedFrameNumber"} == {3}
    if is_placed:
        (shared,), (own,) = seg.SharedFunctionalGroupsSequence, seg.PerFrameFunctionalGroupsSequence
        assert own.PlanePositionSequence[0].ImagePositionPatient == [1, 2, 12]
        assert shared.PixelMeasuresSequence[0].PixelSpacing == [0.1, 0.2]
        assert seg.FrameOfReferenceUID == "1.2.3"


def test_a_long_outline_stays_exact(tmp_path):
    y, x = np.mgrid[:1200, :1200] - 600
    mask = np.hypot(y, x) < 400 + 150 * np.cos(48 * np.arctan2(y, x))
    _, sr, _ = checked(finding_on(scan(tmp_path, picture(mask)), mask), tmp_path)
    points = sr.content.get_planar_roi_measurement_groups()[0].roi.value
    assert len(points) > 8192
    assert np.array_equal(contains_xy(Polygon(points), x + 600.5, y + 600.5), mask)


@pytest.mark.parametrize(
    ("origin", "kind", "family"),
    [
        (Traced(), "MANUAL", None),
        (Corrected(), "SEMIAUTOMATIC", "Manual Processing"),
        (Automatic("auto", 1), "SEMIAUTOMATIC", "Artificial Intelligence"),
        (Automatic("sobel", 1), "SEMIAUTOMATIC", "Edge Detection"),
    ],
    ids=str,
)
def test_the_outlines_origin(tmp_path, origin, kind, family):
    mass = replace(ms.Mass.from_mask(MASK), origin=origin)
    seg, _, dump = checked(finding_on(scan(tmp_path), mass), tmp_path)
    (segment,) = seg.SegmentSequence
    algorithms = segment.get("SegmentationAlgorithmIdentificationSequence")
    assert segment.SegmentAlgorithmType == kind
    assert (algorithms and algorithms[0].AlgorithmFamilyCodeSequence[0].CodeMeaning) == family
    assert segment.SegmentDescription == f"Outline: {origin}"
    assert f'"outline origin")=({origin.kind},' in dump


def test_a_mass_that_is_not_assessable_has_a_reason_and_no_probability(tmp_path):
    image = ms.read_image(scan(tmp_path))
    finding = ms.analyze(image, ms.segment(image, ms.Mass.from_mask(MASK).box).with_doubt(NO_MASS))
    _, sr, dump = checked(finding, tmp_path)
    (group,) = sr.content.get_planar_roi_measurement_groups()
    assert not group.get_measurements(name=codes.DCM.ProbabilityOfCancer)
    assert "learned_malignancy" in finding.features
    assert "learned_" not in dump
    assert '"prediction")=(not_assessable,' in dump
    assert '"reason not assessable")="There is no region' in dump
    assert NO_MASS.message in [e.value for e in sr.iterall() if e.keyword == "TextValue"]

    ms.save(finding, tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert NO_MASS.message in page
    assert "p(malignant)" not in page


def test_a_mask_in_pieces_is_reported_without_an_outline(tmp_path):
    pieces = disc(9, MASK.shape, (20, 20)) | disc(9, MASK.shape, (50, 60))
    seg, sr, dump = checked(finding_on(scan(tmp_path), pieces), tmp_path)
    assert np.array_equal(seg.pixel_array, pieces)
    assert "reason not assessable" in dump
    assert any("2 pieces" in e.value for e in sr.iterall() if e.keyword == "TextValue")


def test_a_manifest_gives_the_side_that_a_header_lacks(command, tmp_path):
    scan(tmp_path, ImageLaterality="L").rename(tmp_path / "left.dcm")
    scan(tmp_path)
    rows = "a,scan.dcm,right,15,10,68,62\nb,left.dcm,right,15,10,68,62"
    (tmp_path / "m.csv").write_text(f"id,image,side,x0,y0,x1,y1\n{rows}")
    out = tmp_path / "o"
    command("analyze", tmp_path / "m.csv", "--out", out, "--export", "seg,sr", "--jobs", 1)
    exports = hd.seg.segread(out / "seg/a.seg.dcm"), hd.sr.srread(out / "sr/a.sr.dcm")
    assert sites(*exports) == {(BREAST, RIGHT)}
    assert "given as R, but its header says L" in read_csv(out / "results.csv")[1]["warning"]


@pytest.mark.parametrize("name", ["a.seg.dcm", "a.sr.dcm"])
def test_every_failure_is_an_input_error(tmp_path, name):
    finding = finding_on(scan(tmp_path, StudyInstanceUID=None, SeriesInstanceUID=""))
    with pytest.raises(ms.InputError, match="no Study Instance UID, Series Instance UID"):
        ms.save(finding, tmp_path / name)
    path = scan(tmp_path, picture(disc(9)))
    with pytest.raises(ms.InputError, match=r"not of the size of scan\.dcm"):
        ms.save(finding, tmp_path / name)
    whole = scan(tmp_path).read_bytes()
    for length in range(0, whole.index(b"\x28\x00\x11\x00US"), 23):
        path.write_bytes(whole[:length])
        with pytest.raises(ms.InputError):
            ms.save(finding, tmp_path / name)
    path.unlink()
    with pytest.raises(ms.InputError, match=r"scan\.dcm, which is gone"):
        ms.save(finding, tmp_path / name)
