"""What `read_exams` makes of an archive's export, by headers and names alone."""

import datetime
import os
import shutil

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import snomed_mapping

import mammoshape as ms
from mammoshape.cohort.folder import list_folder

from drawing import dicom, item, save, save_dicom

PIXELS = np.arange(64, dtype=np.uint16).reshape(8, 8)
USUAL = {"PatientID": "P1", "StudyDate": "20210304", "ImageLaterality": "L", "ViewPosition": "CC"}


def image(path, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    return save_dicom(path, dicom(PIXELS, **{"Modality": "MG"} | tags))


def coded(code, **more):
    return [item(CodeValue=code.value, CodeMeaning="-", **more)]


def only_view(folder):
    ((view,),) = (exam.views for exam in ms.read_exams(folder))
    return view


def grouped(source):
    return [
        (exam.patient, str(exam.date or ""), sorted(view.title for view in exam.views))
        for exam in ms.read_exams(source)
    ]


def reasons(folder):
    return {each.file.name: each.reason for each in list_folder(folder).skipped}


@pytest.mark.parametrize(
    ("tags", "title"),
    [
        ({"ImageLaterality": "R", "ViewPosition": "MLO"}, "R MLO"),
        ({"Laterality": "R", "ViewPosition": "MLO"}, "R MLO"),
        ({"ViewPosition": "LMLO"}, "L MLO"),
        ({"ViewPosition": "LM"}, "LM"),
        ({"SeriesDescription": "R CC Tomosynthesis"}, "R CC"),
        ({"ProtocolName": "Left medio-lateral oblique"}, "L MLO"),
        ({"AcquisitionDeviceProcessingDescription": "R MAMMOGRAPHY,CC"}, "R CC"),
        ({"ImageLaterality": "L", "SeriesDescription": "R CC"}, "L CC"),
        ({"SeriesDescription": "L CC and R CC"}, "CC"),
        ({"SeriesDescription": "right breast follow-up", "ViewPosition": "CC"}, "CC"),
        ({"ImageLaterality": "B", "SeriesDescription": "L CC"}, "CC"),
        ({"ViewCodeSequence": [item(CodeValue="X1", CodeMeaning="cranio-caudal")]}, "CC"),
        ({"SeriesDescription": "RSMCC"}, "R CC magnified spot"),
        ({"ViewPosition": "CC", "PaddleDescription": "7.5CM SPOT"}, "CC spot"),
        ({"ViewPosition": "CC", "EstimatedRadiographicMagnificationFactor": 1.8}, "CC magnified"),
        ({"ViewPosition": "CC", "EstimatedRadiographicMagnificationFactor": 1.07}, "CC"),
        (
            {
                "SharedFunctionalGroupsSequence": [
                    item(FrameAnatomySequence=[item(FrameLaterality="R")])
                ]
            },
            "R",
        ),
        (
            {
                "AnatomicRegionSequence": coded(
                    codes.SCT.Breast, AnatomicRegionModifierSequence=coded(codes.SCT.Left)
                )
            },
            "L",
        ),
        ({"ViewPosition": "CC", "ProtocolName": "Diagnostic Mag/Spot"}, "CC"),
        ({"ViewPosition": "CC", "Modality": "CR", "BodyPartExamined": "BRUST"}, "CC"),
        ({"SeriesDescription": "cranio-caudal exaggerated laterally"}, "XCCL"),
        ({}, ""),
    ],
)
def test_side_and_view_wherever_vendors_put_them(tmp_path, tags, title):
    image(tmp_path / "P9_R_ML", **tags)  # a DICOM file's name does not count
    assert only_view(tmp_path).title == title


@pytest.mark.parametrize("scheme", ["SCT", "SRT"])
def test_view_codes_are_those_of_the_standard(tmp_path, scheme):
    def spelt(code):
        return code if scheme == "SCT" else code._replace(value=snomed_mapping["SCT"][code.value])

    views, special = codes.CID4014, codes.CID4015
    expected = {
        "CC": (views.CranioCaudal, special.NippleInProfile),
        "MLO spot": (views.MedioLateralObliqueProjection, special.SpotCompression),
        "ML magnified": (views.MedioLateralProjection, special.Magnification),
        "LM": (views.LateroMedial, special.NippleInProfile),
        "XCCL": (views.CranioCaudalExaggeratedLaterally, special.NippleInProfile),
    }
    for title, (view, modifier) in expected.items():
        sequence = coded(spelt(view), ViewModifierCodeSequence=coded(spelt(modifier)))
        image(tmp_path / title, ViewCodeSequence=sequence)
    assert all(exam.views[0].title == exam.views[0].name for exam in ms.read_exams(tmp_path))


@pytest.mark.parametrize(
    ("tags", "date"),
    [
        ({"StudyDate": "20210304", "ContentDate": "20220101"}, datetime.date(2021, 3, 4)),
        ({"StudyDate": "", "AcquisitionDateTime": "20210304101500"}, datetime.date(2021, 3, 4)),
        ({"StudyDate": "19000101", "ContentDate": "20210304"}, datetime.date(2021, 3, 4)),
        ({"StudyDate": "19000101"}, None),
    ],
)
def test_dates(tmp_path, tags, date):
    image(tmp_path / "a", **tags)
    assert only_view(tmp_path).date == date


def test_patients_exams_and_priors_whatever_the_folders(tmp_path):
    image(tmp_path / "x/1", **USUAL)
    image(tmp_path / "y/1", **USUAL | {"ViewPosition": "MLO"})
    image(tmp_path / "x/2", **USUAL | {"StudyDate": "20190101"})
    image(
        tmp_path / "x/3", **USUAL | {"PatientID": "Müller 7", "SpecificCharacterSet": "ISO_IR 192"}
    )
    assert grouped(tmp_path) == [
        ("P1", "2019-01-01", ["L CC"]),
        ("P1", "2021-03-04", ["L CC", "L MLO"]),
        ("Müller 7", "2021-03-04", ["L CC"]),
    ]
    earlier, later, _ = ms.read_exams(tmp_path)
    assert later.priors == (earlier,)
    assert len({view.name for view in later.views}) == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"PatientID": ""}, {"PatientID": ""}),
        ({"PatientID": "ANONYMOUS"}, {"PatientID": "ANONYMOUS"}),
        ({"PatientID": "N/A"}, {"PatientID": "N/A"}),
        ({"PatientID": "0", "PatientName": "Doe"}, {"PatientID": "0", "PatientName": "Roe"}),
        ({"PatientBirthDate": "19500101"}, {"PatientID": "p1", "PatientBirthDate": "19700101"}),
        ({"IssuerOfPatientID": "north"}, {"IssuerOfPatientID": "south"}),
        ({"PatientBirthDate": "19500101"}, {"PatientBirthDate": "19700101"}),
        (
            {"StudyDate": "", "StudyInstanceUID": "1.2"},
            {"StudyDate": "", "StudyInstanceUID": "1.3"},
        ),
    ],
)
def test_what_may_be_two_exams_is_not_joined(tmp_path, one, other):
    image(tmp_path / "a", **USUAL | one)
    image(tmp_path / "b", **USUAL | other | {"ViewPosition": "MLO"})
    assert [(len(exam.views), exam.priors) for exam in ms.read_exams(tmp_path)] == [(1, ())] * 2


def test_other_files_are_listed_with_a_reason(tmp_path):
    original = image(tmp_path / "cc", **USUAL)
    shutil.copy(original, tmp_path / "cc copy")
    image(tmp_path / "raw", **USUAL, PresentationIntentType="FOR PROCESSING")
    image(tmp_path / "lone", **USUAL | {"PatientID": "P2"}, PresentationIntentType="FOR PROCESSING")
    image(tmp_path / "sr", Modality="SR")
    image(tmp_path / "pdf", Modality="OT", SOPClassUID=uid.EncapsulatedPDFStorage)
    image(tmp_path / "seg", Modality="SEG")
    image(tmp_path / "form", Modality="OT", SeriesDescription="Scanned document")
    image(tmp_path / "us", Modality="US")
    image(tmp_path / "hand", Modality="CR", BodyPartExamined="HAND")
    shutil.copy(pydicom.data.get_testdata_file("DICOMDIR", download=False), tmp_path)
    for name in ("cc_mask.png", "masks/a.png", ".thumbnail.png"):
        save(tmp_path / name, PIXELS)
    (tmp_path / "notes.txt").write_text("BMI and age\n")
    (tmp_path / "cut.dcm").write_bytes(original.read_bytes()[:150])
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert reasons(tmp_path) == {
        "cc copy": "a duplicate",
        "raw": "the raw twin of a processed image",
        "sr": "a report",
        "form": "a scanned document",
        "pdf": "not an image: Encapsulated PDF",
        "us": "not a mammogram: modality US",
        "hand": "not a mammogram: another part of the body",
        "DICOMDIR": "a DICOMDIR index",
        **dict.fromkeys(["seg", "cc_mask.png", "a.png"], "a mask"),
        ".thumbnail.png": "hidden",
        "notes.txt": "not an image",
        "loop": "a link to a folder that is listed already",
        "pipe": "not a file",
    }
    # These two fail when they are read, where the user sees it.
    assert {view.name for view in list_folder(tmp_path).views} == {"cc", "cut", "lone"}


def test_the_whole_copy_stands_for_one_that_is_cut_short(tmp_path):
    whole = image(tmp_path / "IM1 (1)", **USUAL)
    (tmp_path / "IM1").write_bytes(whole.read_bytes()[:-20])
    assert only_view(tmp_path).file == whole


@pytest.mark.parametrize(
    ("both", "raw"),
    [({}, {"PaddleDescription": "SPOT"}), ({"PatientID": ""}, {"StudyInstanceUID": "1.3"})],
)
def test_a_raw_image_of_another_exposure_is_no_twin(tmp_path, both, raw):
    image(tmp_path / "a", **USUAL | both, StudyInstanceUID="1.2")
    image(tmp_path / "b", **USUAL | both | raw, PresentationIntentType="FOR PROCESSING")
    assert reasons(tmp_path) == {}


def test_an_anonymisers_one_uid_makes_no_duplicates(tmp_path):
    for side in "LR":
        image(tmp_path / side, **USUAL | {"ImageLaterality": side, "SOPInstanceUID": "1.2.3"})
    assert grouped(tmp_path) == [("P1", "2021-03-04", ["L CC", "R CC"])]


def test_listing_reads_no_pixels(tmp_path):
    path = image(tmp_path / "cut", **USUAL)
    path.write_bytes(path.read_bytes()[: -PIXELS.nbytes])
    assert only_view(tmp_path).title == "L CC"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("P12_L_CC", ("P12", "", ["L CC"])),
        ("p12 left mlo", ("p12", "", ["L MLO"])),
        ("P12-RCC", ("P12", "", ["R CC"])),
        ("P12_CC_R", ("P12", "", ["R CC"])),
        ("P_00001_LEFT_MLO", ("P_00001", "", ["L MLO"])),
        ("P102_R_DM_CC", ("P102", "", ["R CC"])),
        ("P12_L_CC_spot", ("P12", "", ["L CC spot"])),
        ("P12_2021-03-04_L_CC", ("P12", "2021-03-04", ["L CC"])),
        ("20210304/P12_L_CC", ("P12", "2021-03-04", ["L CC"])),
        ("20031204_L_CC", ("20031204", "", ["L CC"])),
        ("P12/2021-03-04/L_CC", ("P12", "2021-03-04", ["L CC"])),
        ("site1/P12/L_CC", ("P12", "", ["L CC"])),
        ("batch1/Smith/L_CC", ("", "", ["L CC"])),
        ("batch1/L_CC_P12", ("", "", ["L CC"])),
        ("P12/1_L_CC", ("", "", ["L CC"])),
        ("P12/full_L_CC", ("", "", ["L CC"])),
        ("Smith_L_CC", ("Smith", "", ["L CC"])),
        ("export_20240101/P12_L_CC", ("P12", "", ["L CC"])),
        ("P12_spot_L_CC", ("P12", "", ["L CC spot"])),
        ("scans/image_L_CC", ("", "", ["L CC"])),
        ("P12_L_CC_R_MLO", ("", "", [""])),
        ("P12_L_R_CC", ("", "", [""])),
        ("P12_CC", ("", "", [""])),
        ("CARL_CC", ("", "", [""])),
    ],
)
def test_names_of_pictures(tmp_path, name, expected):
    save(tmp_path / f"{name}.png", PIXELS)
    assert grouped(tmp_path) == [expected]


@given(
    st.from_regex(r"[A-K]{1,3}[-_]?[0-9]{1,6}", fullmatch=True),
    st.sampled_from(["L", "r", "Left", "RIGHT"]),
    st.sampled_from(["CC", "mlo"]),
    st.sampled_from("_- ."),
)
def test_any_plain_name_is_read_back(tmp_path_factory, patient, side, view, gap):
    folder = tmp_path_factory.mktemp("names")
    save(folder / f"{gap.join([patient, side, view])}.png", PIXELS)
    assert grouped(folder) == [(patient, "", [f"{side[0]} {view}".upper()])]


@pytest.mark.parametrize(
    ("one", "other", "exams"),
    [
        ("CC/P1_L_CC", "MLO/P1_L_MLO", 1),
        ("P1_L_CC_2019", "P1_L_MLO_2021", 2),
        ("first/P1_L_CC", "second/P1_L_MLO", 2),
        ("20210304/P1_L_CC", "P1_L_MLO_2021-03-04", 1),
        ("north/20210304/P1_L_CC", "south/20210304/P1_L_MLO", 2),
    ],
)
def test_pictures_are_one_exam_if_their_paths_differ_only_in_the_view(tmp_path, one, other, exams):
    for name in (one, other):
        save(tmp_path / f"{name}.png", PIXELS)
    assert len(ms.read_exams(tmp_path)) == exams


def test_a_manifest_names_pictures_and_comes_before_their_names(tmp_path):
    for name in ("a.png", "P9_R_CC.png"):
        save(tmp_path / name, PIXELS)
    lines = ["File name;Patient ID;Laterality;View", "a.png;7;left;MLO", "P9_R_CC.png;7;left;"]
    (tmp_path / "list.csv").write_text("\n".join(lines))
    assert grouped(tmp_path) == grouped(tmp_path / "list.csv") == [("7", "", ["L CC", "L MLO"])]


def test_a_folder_without_mammograms_says_what_it_holds(tmp_path):
    (tmp_path / "export.zip").write_bytes(b"PK")
    with pytest.raises(ms.InputError, match=r"no mammogram.*archive"):
        ms.read_exams(tmp_path)
