import json
import plistlib

import numpy as np
import pytest
import roifile
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mammoshape as ms

from drawing import dice, disc, picture, read_csv, save

SHAPE = (60, 80)
IMAGE = picture(disc(15, SHAPE))
# Columns 10 to 29 and rows 20 to 34, as corners.
RECTANGLE = [(10, 20), (30, 20), (30, 35), (10, 35)]
OTHER = [(50, 5), (70, 5), (60, 25)]
EXPECTED = np.pad(np.ones((15, 20), bool), ((20, 25), (10, 50)))


def overlay(*masses):
    return "TOTAL_ABNORMALITIES 9\n" + "".join(
        f"ABNORMALITY {n}\nLESION_TYPE {kind}\nTOTAL_OUTLINES 2\n"
        f"BOUNDARY\n{chain} #\n\tCORE\n1 1 2 4 6 0 #\n"
        for n, (kind, chain) in enumerate(masses, 1)
    )


CHAIN = "10 20 " + "2 " * 19 + "4 " * 14 + "6 " * 19 + "0 " * 14


def osirix(**regions):
    rois = [
        {"Name": name.rstrip("_"), "Point_px": [f"({x}, {y})" for x, y in p]}
        for name, p in regions.items()
    ]
    return plistlib.dumps({"Images": [{"ImageIndex": 0, "ROIs": rois}]}).decode()


def labelme(*rings):
    shapes = [
        {"label": f"m{i}", "points": ring, "shape_type": "polygon"} for i, ring in enumerate(rings)
    ]
    return json.dumps({"shapes": shapes, "imageHeight": 60, "imageWidth": 80})


def coco(**by_file):
    images = [
        {"id": i, "file_name": f"x/{n}.png", "height": 60, "width": 80}
        for i, n in enumerate(by_file)
    ]
    notes = [
        {"id": 7 + i, "image_id": i, "segmentation": [np.ravel(p).tolist()]}
        for i, p in enumerate(by_file.values())
    ]
    return json.dumps({"images": images, "annotations": notes})


FILES = {
    "a.LEFT_CC.OVERLAY": overlay(
        ("CALCIFICATION TYPE X", "5 5 2 4 6 0"), ("MASS SHAPE OVAL", CHAIN)
    ),
    "a.xml": osirix(Calcification=OTHER, Mass=RECTANGLE),
    "labelme.json": labelme(RECTANGLE),
    "coco.json": coco(other=OTHER, scan=RECTANGLE),
}


@pytest.mark.parametrize("name", [*FILES, "a.roi"])
def test_each_format_gives_the_same_pixels_in_a_manifest(command, tmp_path, name):
    save(tmp_path / "scan.png", IMAGE)
    roifile.ImagejRoi.frompoints(RECTANGLE).tofile(tmp_path / "a.roi")
    for file, text in FILES.items():
        (tmp_path / file).write_text(text)
    (tmp_path / "m.csv").write_text(f"id,image,mask\n1,scan.png,{name}")
    options = "--save-masks", "--model", "none", "--jobs", 1
    assert command("analyze", tmp_path / "m.csv", "--out", tmp_path / "o", *options)[0] == 0
    assert np.array_equal(ms.read_mask(tmp_path / "o/masks/1.png").to_mask(), EXPECTED)


def test_one_of_several_outlines_must_be_chosen(command, tmp_path):
    rois = [
        roifile.ImagejRoi.frompoints(p, name=n) for n, p in (("upper", OTHER), ("lower", RECTANGLE))
    ]
    roifile.roiwrite(tmp_path / "RoiSet.zip", rois)
    for choice in ("Lower", 2):
        assert np.array_equal(
            ms.read_mask(tmp_path / "RoiSet.zip", IMAGE, choice).to_mask(), EXPECTED
        )
    (tmp_path / "m.csv").write_text("mask,outline\nRoiSet.zip,lower\nRoiSet.zip,\nRoiSet.zip,3")
    command("analyze", tmp_path / "m.csv", "--out", tmp_path, "--jobs", 1)
    chosen, *unclear = read_csv(tmp_path / "results.csv")
    assert float(chosen["area_px2"]) == 300
    assert all("2 outlines ('upper', 'lower')" in row["error"] for row in unclear)


@given(st.lists(st.tuples(st.floats(0, 80), st.floats(0, 60)), min_size=3, max_size=12))
def test_a_polygon_takes_the_pixels_whose_centres_it_holds(tmp_path_factory, points):
    hull = shapely.MultiPoint(np.add(points, (1e-3 * np.pi, 1e-3 * np.e))).convex_hull
    y, x = np.mgrid[:60, :80] + 0.5
    if (expected := shapely.contains_xy(hull, x, y)).any() and hull.geom_type == "Polygon":
        path = tmp_path_factory.mktemp("polygons") / "a.json"
        path.write_text(labelme(list(hull.exterior.coords)))
        assert np.array_equal(ms.read_mask(path).to_mask(), expected)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.overlay", overlay(("MASS", CHAIN))[:120], "cut short"),
        ("a.overlay", overlay(("MASS", "5 5 2 9 6")), "damaged"),
        ("a.overlay", overlay(("CALCIFICATION", CHAIN)), "no outline of a mass"),
        ("a.xml", "<plist><dict/></plist>", "not laid out"),
        ("a.json", "{}", "COCO, LabelMe"),
        ("a.json", labelme([(1, 1), (2, 2)]), "points"),
        ("a.json", labelme([(1, 1), (1e30, 2), (3, 9)]), "no pixel positions"),
        ("a.xml", osirix(Mass=np.add(RECTANGLE, 500)), "off the image"),
        ("a.json", coco(other=OTHER), "no outline for this image"),
        ("a.json", labelme(OTHER).replace("80", "160"), "60 x 160.*60 x 80"),
    ],
)
def test_faulty_outline_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ms.InputError, match=f"{name}.*{message}"):
        ms.read_mask(tmp_path / name, ms.read_image(save(tmp_path / "scan.png", IMAGE)))


@given(st.sampled_from(list(FILES)), st.data())
def test_damaged_outline_files_give_a_mass_or_a_clear_error(tmp_path_factory, name, data):
    text, path = FILES[name], tmp_path_factory.mktemp("damaged") / name
    start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 20))
    path.write_text(
        text[:start] + data.draw(st.text('019e-.,"[]<> #\n', max_size=6)) + text[start + length :]
    )
    try:
        assert ms.read_mask(path, IMAGE, 1).image_shape == SHAPE
    except ms.InputError as error:
        assert name in str(error)  # noqa: PT017


def test_a_mask_of_87_percent_is_rescaled_with_a_notice():
    mask = disc(150, (700, 500), (300, 200))
    small = np.array(Image.fromarray(mask).resize((435, 609)))
    finding = ms.analyze(picture(mask), small)
    assert dice(finding.mass.to_mask(), mask) > 0.995  # half a pixel on a radius of 150
    assert "rescaled" in finding.warnings[0]
    for size in ((435, 700), (250, 350)):
        with pytest.raises(ms.InputError, match=f"{size[1]} x {size[0]}.*700 x 500"):
            ms.analyze(picture(mask), np.array(Image.fromarray(mask).resize(size)))


def test_real_outline_files(data):
    folder = data / "formats"
    published = ms.read_mask(folder / "inbreast/22580192-mask.png").to_mask()
    traced = ms.read_mask(folder / "inbreast/22580192.xml", np.zeros(published.shape, bool))
    assert dice(traced.to_mask(), published) > 0.99  # that mask was filled by another rule
    assert traced.crop.sum() * 0.007**2 == pytest.approx(1.5286, rel=0.005)  # OsiriX's own cm²

    def area(name):
        return ms.read_mask(folder / "imagej" / name).crop.sum()

    assert area("rectangle.roi") == 43 * 36
    assert area("composite-rect-in-rect.roi") == 61 * 42 - 31 * 18
    assert area("oval.roi") == pytest.approx(np.pi * 17 * 18.5, rel=0.01)  # in whole pixels
    with pytest.raises(ms.InputError, match="no outline"):
        area("line1.roi")
    for path in (folder / "ddsm").iterdir():
        x, y = map(int, path.read_text().split("BOUNDARY")[1].split()[:2])
        mass = ms.read_mask(path, outline=1)
        assert mass.to_mask()[y, x]
        assert ms.measure(None, mass)["solidity"] > 0.7  # filled, and no mere ring
