import io
import re
from dataclasses import replace
from html.parser import HTMLParser

import highdicom as hd
import numpy as np
import openpyxl
import pytest
from PIL import Image
from pydicom.sr.codedict import codes
from pydicom.uid import generate_uid

import mammoshape as ms
from mammoshape.export.overlay import overlay_png

from drawing import dicom, disc, flower_curve, picture, raster, read_csv, save, save_dicom

LOBED = raster(flower_curve(5, 30, 0.2), margin=40)
SMALL = disc(9, LOBED.shape, (18, 18))
NAMES = ["=1+1", "<script>é"]


def source(pixels, **tags):
    ids = {name: generate_uid() for name in ("StudyInstanceUID", "SeriesInstanceUID")}
    patient = {"PatientName": "Secret^Name", "PatientID": "SECRET-7", "Modality": "MG"}
    return dicom(pixels, PixelSpacing=[0.1, 0.1], **ids, **patient, **tags)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return save_dicom(
        tmp_path_factory.mktemp("export") / "scan.seg.dcm", source(picture(LOBED | SMALL))
    )


@pytest.fixture(scope="module")
def findings(scan):
    image = ms.read_image(scan)
    return {name: ms.analyze(image, mask) for name, mask in zip(NAMES, (LOBED, SMALL), strict=True)}


def saved(findings, folder, name):
    ms.save(findings, folder / name)
    return folder / name


def test_excel_keeps_numbers_as_numbers_and_text_as_text(findings, tmp_path):
    header, first, _ = openpyxl.load_workbook(saved(findings, tmp_path, "t.xlsx")).active.rows
    cells = {name.value: cell for name, cell in zip(header, first, strict=True)}
    assert (cells["id"].value, cells["id"].data_type) == ("=1+1", "s")
    assert cells["area_mm2"].value == pytest.approx(LOBED.sum() / 100)
    assert read_csv(saved(findings, tmp_path, "t.csv"))[0]["pixel_size"] == "0.1 mm (PixelSpacing)"


@pytest.mark.parametrize("name", ["RoiSet.zip", "a.seg.dcm"])
def test_outlines_come_back_pixel_for_pixel(findings, scan, tmp_path, name):
    path, image = saved(findings, tmp_path, name), ms.read_image(scan)
    for outline, mask in zip(NAMES, (LOBED, SMALL), strict=True):
        assert np.array_equal(ms.read_mask(path, image, outline).to_mask(), mask)


def test_png_labels(findings, tmp_path):
    assert np.array_equal(
        ms.read_image(saved(findings, tmp_path, "m.png")).pixels, LOBED + 2 * SMALL
    )


def test_the_segmentation_refers_to_its_image_alone(findings, scan, tmp_path):
    path = saved(findings, tmp_path, "a.seg.dcm")
    segmentation, uid = hd.seg.segread(path), hd.imread(scan).SOPInstanceUID
    assert np.array_equal(segmentation.get_pixels_by_source_instance([uid])[0, ..., 0], LOBED)
    assert segmentation.PatientID == "SECRET-7"
    other = ms.read_image(save_dicom(tmp_path / "other.dcm", source(picture(LOBED))))
    with pytest.raises(ms.InputError, match="no outline for this image"):
        ms.read_mask(path, other)


def test_the_structured_report_is_tid_1500(findings, scan, tmp_path):
    report = hd.sr.srread(saved(findings, tmp_path, "a.sr.dcm"))
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    group, _ = report.content.get_planar_roi_measurement_groups()
    (area,) = group.get_measurements(name=codes.SCT.Area)
    (probability,) = group.get_measurements(name=codes.DCM.ProbabilityOfCancer)
    assert (area.value, area.unit.value) == (pytest.approx(LOBED.sum() / 100), "mm2")
    assert probability.value == pytest.approx(100 * findings["=1+1"].p_malignant)
    assert (
        group.roi.ContentSequence[0].referenced_sop_instance_uid == hd.imread(scan).SOPInstanceUID
    )
    assert group.roi.value.min(axis=0).tolist() == [
        findings["=1+1"].mass.box.x0,
        findings["=1+1"].mass.box.y0,
    ]


def test_the_report_is_self_contained_escaped_and_names_nobody(findings, scan, tmp_path):
    text, tags = saved(findings, tmp_path, "r.html").read_text(encoding="utf-8"), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(text)
    assert [a["src"][:14] for tag, a in tags if tag == "img"] == ["data:image/png"] * 3
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    for expected in ("&lt;script&gt;é", "circularity", "towards", "CBIS-DDSM", "research only"):
        assert expected in text
    assert text.count("p(malignant)") == 2
    # The word may turn up by chance in the pictures' base64, so look for the whole values.
    assert not any(private in text for private in ("Secret^", "SECRET-7", str(scan.parent)))


def test_the_overlays_outline_lies_on_the_edge_of_the_mass(findings):
    mask = np.zeros((30, 40), bool)
    mask[18:26, 8:20] = True
    finding = replace(findings["=1+1"], mass=ms.Mass.from_mask(mask))
    content = overlay_png(ms.Mammogram(mask * 1.0, window=(0, 1)), {"a": finding}, "")
    shown = np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))
    zoom, top = len(shown) / 30, round(17.7 * len(shown) / 30)  # the caption lies above this
    is_white, is_coloured = shown[top:].min(axis=2) == 255, np.ptp(shown[top:], axis=2) > 40
    for pixels in (is_white, is_coloured):
        rows, columns = np.nonzero(pixels)
        edges = np.divide([columns.min(), top + rows.min(), columns.max(), top + rows.max()], zoom)
        assert edges == pytest.approx([8, 18, 20, 26], abs=0.15)  # the line's width


@pytest.mark.parametrize("name", ["t.csv", "m.png", "RoiSet.zip"])
def test_only_dicom_exports_carry_identifying_tags(findings, scan, tmp_path, name):
    content = saved(findings, tmp_path, name).read_bytes()
    assert not re.search(rb"(?i)secret", content)
    assert str(scan.parent).encode() not in content


def test_refusals(findings, scan, tmp_path):
    with pytest.raises(ms.InputError, match="is an input"):
        ms.save(findings, scan)
    with pytest.raises(ms.InputError, match=r"\.html"):
        ms.save(findings, tmp_path / "a.pdf")
    with pytest.raises(ms.InputError, match="Cannot write"):
        ms.save(findings, scan / "a.csv")
    with pytest.raises(ms.InputError, match="Cannot write"):
        ms.save(findings, tmp_path / f"{'long' * 100}.csv")
    with pytest.raises(ms.InputError, match="read from a DICOM file"):
        ms.save(ms.analyze(picture(LOBED), LOBED), tmp_path / "a.sr.dcm")


def test_exports_of_a_cohort(command, scan, tmp_path):
    save(tmp_path / "b.png", picture(LOBED))
    box = ms.Mass.from_mask(LOBED).box.grown(8, 8)
    (tmp_path / "m.csv").write_text(f"id,image,x0,y0,x1,y1\na,{scan},{box}\nb,b.png,{box}")
    status, printed = command(
        "analyze",
        tmp_path / "m.csv",
        "--out",
        tmp_path / "o",
        "--jobs",
        1,
        "--export",
        "xlsx,ROI,seg,sr,html",
    )
    assert status == 1
    assert "b: Not exported as seg" in printed
    assert all(row["p_malignant"] for row in read_csv(tmp_path / "o/results.csv"))
    written = {
        path.relative_to(tmp_path / "o").as_posix() for path in (tmp_path / "o").rglob("*.*")
    }
    assert written == {
        *("results.csv", "run.json", "marks.jsonl", "results.xlsx", "seg/a.seg.dcm", "sr/a.sr.dcm"),
        *("roi/a.zip", "roi/b.zip", "html/a.html", "html/b.html"),
    }
