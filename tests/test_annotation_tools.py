"""Files of annotation tools: each shape, and whose it is."""

import base64
import csv
import io
import json
import zipfile

import numpy as np
import pytest
import roifile
import shapely
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from napari.layers import Shapes
from napari_builtins.io import napari_write_shapes
from PIL import Image
from pycocotools import mask as coco_masks
from shapely import affinity

import mammoshape as ms
from mammoshape.io.outlines import annotations_in, is_outline_file, read_annotation

from drawing import disc, picture, save

SHAPE = (120, 160)
PIXELS = picture(disc(15, SHAPE))
BOX = ms.Box(20, 30, 70, 90)
RING = [(20.2, 30.1), (90.3, 40.4), (70.1, 100.2), (45.4, 70.3)]
FLAT = np.ravel(RING).tolist()
BRUSHED = disc(20, SHAPE, (50, 100)) & ~disc(6, SHAPE, (45, 105))


def inside(geometry):
    y, x = np.mgrid[: SHAPE[0], : SHAPE[1]] + 0.5
    return shapely.contains_xy(geometry, x, y)


def oval(a, b, degrees=0):
    circle = shapely.Point(80, 60).buffer(1, quad_segs=180)
    return inside(affinity.rotate(affinity.scale(circle, a, b), degrees))


def square(a, b):
    return [(a, a), (b, a), (b, b), (a, b)]


POLYGON = inside(shapely.Polygon(RING))


def coco(*annotations, files=("scan.png",)):
    return {
        "images": [
            {"id": n, "file_name": file, "height": 120, "width": 160}
            for n, file in enumerate(files, 1)
        ],
        "categories": [{"id": 1, "name": "mass"}, {"id": 2, "name": "clip"}],
        "annotations": [
            {"id": n, "image_id": 1, "category_id": 1} | item
            for n, item in enumerate(annotations, 1)
        ],
    }


def compressed(mask):
    runs = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    return runs | {"counts": runs["counts"].decode()}


def runs_of(mask):
    flat = np.r_[False, mask.ravel()]
    return np.diff([0, *np.flatnonzero(flat[1:] != flat[:-1]), mask.size]).tolist()


def labelme(*shapes, image="scan.png"):
    keys = "label", "shape_type", "points", "mask"
    return {"imagePath": image, "shapes": [dict(zip(keys, s, strict=False)) for s in shapes]}


def coded_png(mask):
    file = io.BytesIO()
    Image.fromarray(mask.astype(np.uint8)).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def via(**shape):
    return {"scan.png9": {"filename": "scan.png", "regions": [{"shape_attributes": shape}]}}


def via_csv(**shape):
    file = io.StringIO()
    header = "#filename", "file_size", "region_shape_attributes", "region_attributes"
    rows = [("other.png", 9, "{}", "{}"), ("scan.png", 9, json.dumps(shape), '{"kind":"mass"}')]
    csv.writer(file).writerows([header, *rows])
    return file.getvalue()


def via_3(*xy):
    return {
        "file": {"1": {"fname": "scan.png"}},
        "view": {"1": {"fid_list": ["1"]}},
        "attribute": {},
        "metadata": {"1_a": {"vid": "1", "xy": xy, "av": {}}},
    }


def cvat(shape):
    return (
        '<?xml version="1.0" encoding="utf-8"?><annotations><version>1.1</version>'
        '<image name="other.png"><box label="x" xtl="1" ytl="1" xbr="9" ybr="9"/></image>'
        f'<image name="scan.png" width="160" height="120"><tag label="dense"/>{shape}</image>'
        "</annotations>"
    )


def elements(**values):
    return "".join(f"<{key}>{value}</{key}>" for key, value in values.items())


def voc(**shape):
    return elements(annotation=elements(filename="scan.png", object=elements(name="mass", **shape)))


def geojson(geometry, **properties):
    shape = shapely.geometry.mapping(geometry)
    feature = {"type": "Feature", "geometry": shape, "properties": properties}
    return {"type": "FeatureCollection", "features": [feature]}


def written(folder, content, name="notes"):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder / name


@pytest.fixture
def image(tmp_path):
    return ms.read_image(save(tmp_path / "scan.png", PIXELS))


XS, YS = FLAT[::2], FLAT[1::2]
POINTS = ";".join(f"{x},{y}" for x, y in RING)
HOLED = shapely.Polygon(square(10, 60), [square(20, 30)]).union(shapely.box(80, 80, 99, 99))
CVAT_RUNS = ", ".join(map(str, runs_of(BRUSHED[25:75, 70:130])))
FIGURES = {
    "coco polygon": (coco({"segmentation": [FLAT], "bbox": [1, 1, 9, 9]}), POLYGON),
    "coco flat list": (coco({"segmentation": FLAT}), POLYGON),
    "coco runs": (coco({"segmentation": {"size": SHAPE, "counts": runs_of(BRUSHED.T)}}), BRUSHED),
    "coco compressed": (coco({"segmentation": compressed(BRUSHED)}), BRUSHED),
    "coco box": (coco({"segmentation": [], "bbox": [20, 30, 50, 60]}), BOX),
    "labelme circle": (labelme(("m", "circle", [(80, 60), (92, 76)])), oval(20, 20)),
    "labelme box": (labelme(("m", "rectangle", [(70, 30), (20, 90)])), BOX),
    "labelme closed line": (labelme(("m", "linestrip", [*RING, RING[0]])), POLYGON),
    "labelme mask": (
        labelme(("m", "mask", [(70, 25), (129, 74)], coded_png(BRUSHED[25:75, 70:130]))),
        BRUSHED,
    ),
    "via polygon": (via(name="polygon", all_points_x=XS, all_points_y=YS), POLYGON),
    "via project": ({"_via_img_metadata": via(name="circle", cx=80, cy=60, r=20)}, oval(20, 20)),
    "via ellipse": (
        via(name="ellipse", cx=80, cy=60, rx=40, ry=15, theta=np.pi / 6),
        oval(40, 15, 30),
    ),
    "via csv": (via_csv(name="polygon", all_points_x=XS, all_points_y=YS), POLYGON),
    "via csv box": (via_csv(name="rect", x=20, y=30, width=50, height=60), BOX),
    "via 3 polygon": (via_3(7, *FLAT), POLYGON),
    "via 3 box": (via_3(2, 20, 30, 50, 60), BOX),
    "cvat polygon": (cvat(f'<polygon label="m" points="{POINTS}"/>'), POLYGON),
    "cvat box": (cvat('<box label="m" xtl="20" ytl="30" xbr="70" ybr="90"/>'), BOX),
    "cvat turned box": (
        cvat('<box label="m" xtl="15" ytl="35" xbr="75" ybr="85" rotation="90"/>'),
        BOX,
    ),
    "cvat ellipse": (
        cvat('<ellipse label="m" cx="80" cy="60" rx="40" ry="15" rotation="30"/>'),
        oval(40, 15, 30),
    ),
    "cvat mask": (
        cvat(f'<mask label="m" rle="{CVAT_RUNS}" left="70" top="25" width="60" height="50"/>'),
        BRUSHED,
    ),
    "voc box": (voc(bndbox=elements(xmin=20, ymin=30, xmax=70, ymax=90)), BOX),
    "voc turned box": (voc(robndbox=elements(cx=45, cy=60, w=60, h=50, angle=np.pi / 2)), BOX),
    "voc polygon": (
        voc(polygon="".join(elements(**{f"x{n}": x, f"y{n}": y}) for n, (x, y) in enumerate(RING))),
        POLYGON,
    ),
    "geojson pieces and holes": (geojson(HOLED), inside(HOLED)),
    "geojson bare": (shapely.to_geojson(shapely.Polygon(RING)), POLYGON),
    "yolo box": (f"0 {45 / 160} 0.5 {50 / 160} 0.5 0.93\n", BOX),
    "yolo polygon": ("3 " + " ".join(map(str, np.divide(RING, (160, 120)).ravel())), POLYGON),
}


@pytest.mark.parametrize("kind", FIGURES)
def test_each_shape_of_each_tool(tmp_path, image, kind):
    content, expected = FIGURES[kind]
    path = written(tmp_path, content)
    assert is_outline_file(path)
    if isinstance(expected, ms.Box):
        assert read_annotation(path, image) == expected
        with pytest.raises(ms.InputError, match=r"holds a box \(20,30,70,90\).*read_annotation"):
            ms.read_mask(path, image)
    else:
        assert np.array_equal(ms.read_mask(path, image).to_mask(), expected)


@given(st.sampled_from(list(FIGURES)), st.data())
def test_a_damaged_file_gives_a_shape_or_a_clear_error(tmp_path_factory, kind, data):
    path = written(tmp_path_factory.mktemp("damaged"), FIGURES[kind][0])
    text = path.read_text()
    start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 9))
    noise = data.draw(st.text('019e-.,"[]<> \n', max_size=4))
    path.write_text(text[:start] + noise + text[start + length :])
    try:
        assert isinstance(read_annotation(path, PIXELS, "#1"), ms.Box | ms.Mass)
    except ms.InputError as error:
        assert path.name in str(error)  # noqa: PT017


@given(arrays(bool, (9, 70)).filter(np.any))
def test_run_lengths_are_those_of_pycocotools(tmp_path_factory, small):
    mask = small.repeat(5, axis=0)
    path = written(tmp_path_factory.mktemp("runs"), coco({"segmentation": compressed(mask)}))
    assert np.array_equal(ms.read_mask(path).to_mask(), mask)


def test_the_parts_of_a_coco_annotation_are_a_union(tmp_path, image):
    parts = [np.ravel(square(*sides)).tolist() for sides in ((10, 50), (30, 70), (35, 40))]
    mass = ms.read_mask(written(tmp_path, coco({"segmentation": parts})), image)
    merged = coco_masks.merge(coco_masks.frPyObjects(parts, *SHAPE))
    assert mass.area == coco_masks.area(merged) == 2800


def test_cvat_zip_and_video(tmp_path, image):
    with zipfile.ZipFile(tmp_path / "task.zip", "w") as archive:
        archive.writestr("annotations.xml", FIGURES["cvat box"][0])
    assert read_annotation(tmp_path / "task.zip", image) == BOX
    shapes = "".join(
        f'<polygon frame="{frame}" outside="{frame - 1}" points="{POINTS}"/>' for frame in (1, 2)
    )
    path = written(tmp_path, f'<annotations><track label="m">{shapes}</track></annotations>')
    tifffile.imwrite(tmp_path / "s.tif", [PIXELS] * 5)
    (found,) = annotations_in(path, ms.read_image(tmp_path / "s.tif", frame=4), every_frame=True)
    assert found.frame == 1
    with pytest.raises(ms.InputError, match="video"):
        ms.read_mask(path, image)


def save_shapes(path, layer):
    napari_write_shapes(str(path), *layer.as_layer_data_tuple()[:2])


def test_shapes_saved_by_napari(tmp_path, image):
    def centres(points):
        return np.array(points)[:, ::-1] - 0.5

    layer = Shapes()
    layer.add_rectangles(centres([(20, 30), (70, 90)]))
    layer.add_polygons(centres(RING))
    layer.add_ellipses(centres([(40, 45), (120, 45), (120, 75), (40, 75)]))
    save_shapes(tmp_path / "x.csv", layer)
    box, polygon, ellipse = (found.where for found in annotations_in(tmp_path / "x.csv", image))
    assert box == BOX
    assert np.array_equal(polygon.to_mask(), POLYGON)
    assert np.array_equal(ellipse.to_mask(), oval(40, 15))
    in_stack = Shapes([np.insert(centres(RING), 0, 2, axis=1)], shape_type="polygon")
    save_shapes(tmp_path / "z.csv", in_stack)
    assert [found.frame for found in annotations_in(tmp_path / "z.csv", None)] == [2]


def spline(*points):
    roi = roifile.ImagejRoi.frompoints(points)
    roi.roitype, roi.options = roifile.ROI_TYPE.POLYGON, roifile.ROI_OPTIONS.SPLINE_FIT
    return roi


def upright(right, bottom, **fields):
    sides = {"left": 40, "top": 50, "right": right, "bottom": bottom}
    return roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, **sides, **fields)


CURVES = np.array([0, 10, 10, 1, 50, 10, 3, 60, 30, 40, 50, 10, 50, 2, 0, 30, 10, 10, 4], "f4")


@pytest.mark.parametrize(
    ("roi", "area"),
    [
        (spline((100, 40), (150, 80), (140, 150), (70, 150), (50, 80)), 10413),
        (spline((30, 40), (170, 60), (60, 150)), 15662),
        (upright(140, 130, rounded_rect_arc_size=20), 7916),
        (upright(140, 90, rounded_rect_arc_size=70), 3404),
        (upright(60, 60, shape_roi_size=len(CURVES), multi_coordinates=CURVES), 1567),
    ],
)
def test_curved_selections_fill_what_imagej_1_53t_fills(tmp_path, roi, area):
    roi.tofile(tmp_path / "a.roi")
    mass = ms.read_mask(tmp_path / "a.roi", np.zeros((200, 200)))
    assert mass.area == pytest.approx(area, abs=4)  # ImageJ cuts a curve into other chords


@pytest.mark.parametrize(
    "shape",
    [
        ("mass", "point", [(5, 5)]),
        ("a", "linestrip", RING),
        ("a", "cuboid", RING),
        ("a", "polygon", RING[:2]),
    ],
)
def test_a_shape_that_cannot_be_read_keeps_its_place(tmp_path, image, shape):
    path = written(tmp_path, labelme(shape, ("nipple", "polygon", RING)))
    for outline, message in ((None, "2 outlines"), (1, f"outline '{shape[0]}'")):
        with pytest.raises(ms.InputError, match=message):
            ms.read_mask(path, image, outline)
    with pytest.raises(ms.InputError, match=f"outline '{shape[0]}'"):
        annotations_in(path, image)
    assert np.array_equal(ms.read_mask(path, image, 2).to_mask(), POLYGON)


def test_a_ruler_beside_the_outline_is_named_and_left_out(tmp_path, image):
    path = written(tmp_path, labelme(("ruler", "line", RING[:2]), ("a", "polygon", RING)))
    assert "'ruler'" in ms.read_mask(path, image).warnings[0]


def test_an_annotation_answers_to_its_category(tmp_path, image):
    clip = {"bbox": [1, 1, 5, 5], "category_id": 2}
    path = written(tmp_path, coco(clip, {"segmentation": [FLAT]}))
    assert ms.read_mask(path, image, "Mass").area == POLYGON.sum()
    with pytest.raises(ms.InputError, match="'1' clip, '2' mass"):
        ms.read_mask(path, image)


@given(st.lists(st.sampled_from(["1", "2", "2.0", "a", "A", " a", "#1", ""]), min_size=1))
def test_each_choice_picks_its_own_annotation(tmp_path_factory, names):
    shapes = [(name, "rectangle", [(0, 0), (n, n)]) for n, name in enumerate(names, 1)]
    path = written(tmp_path_factory.mktemp("choices"), labelme(*shapes))
    found = annotations_in(path, None)
    assert [item.name for item in found] == names
    assert [read_annotation(path, None, item.choice).x1 for item in found] == [
        n + 1 for n in range(len(names))
    ]


@pytest.mark.parametrize(
    ("files", "own", "is_given"),
    [
        (["p1/a.png", "p2/a.png"], "p1/a.png", True),
        (["p1/a.png", "p2/a.png"], "p2/a.png", False),
        (["ann/a.png", "bea/a.png"], "cy/a.png", False),
        (["ann/left/a.png", "bea/left/a.png"], "bea/left/a.png", False),
        (["p1/a.png"], "p2/a.png", False),
        (["ann/LCC.png"], "bea/LCC.png", False),
        (["a.png", "a.tif"], "a.tif", False),
        (["1.2.3"], "1.2.4.png", False),
        (["C:\\export\\A.jpg"], "moved/a.png", True),
        (["a.dcm.png"], "a.png", True),
    ],
)
def test_an_outline_goes_only_to_its_own_image(tmp_path, files, own, is_given):
    path = written(tmp_path, coco({"segmentation": [FLAT]}, files=files))
    image = ms.read_image(save(tmp_path / own, PIXELS))
    if is_given:
        assert ms.read_mask(path, image).area == POLYGON.sum()
    else:
        with pytest.raises(ms.InputError, match="no outline for this image"):
            ms.read_mask(path, image)


@pytest.mark.parametrize("kind", ["labelme box", "voc box", "yolo box", "via csv box", "cvat box"])
def test_a_file_is_not_used_for_its_neighbour(tmp_path, image, kind):
    path = written(tmp_path, FIGURES[kind][0], "scan.txt")
    for name in ("third.png", "bea/scan.png"):
        with pytest.raises(ms.InputError, match="no outline for this image"):
            read_annotation(path, ms.read_image(save(tmp_path / name, PIXELS[::-1])))


def test_an_image_and_its_file_may_be_renamed_together(tmp_path, image):
    content = labelme(("m", "polygon", RING), image="old.png")
    assert ms.read_mask(written(tmp_path, content, "scan.json"), image).area == POLYGON.sum()


def test_a_box_of_a_resized_copy_is_refused(tmp_path):
    with pytest.raises(ms.InputError, match=r"120 x 160.*240 x 320"):
        read_annotation(written(tmp_path, FIGURES["coco box"][0]), np.zeros((240, 320)))


@pytest.mark.parametrize(
    "content",
    [
        *("", "{}", "[1, 2]", '{"shapes": 3', '{"type": "FeatureCollection"}', "<svg/>", "<a"),
        *("<plist><dict/></plist>", "image,x0\na,1", "index,axis-0,axis-1\n0,1,1", "1 0 1 1 0"),
        "1 20.5 3.5 44 5",
        geojson(HOLED) | {"crs": {"type": "name"}},
    ],
)
def test_other_files_are_not_claimed(tmp_path, content):
    assert not is_outline_file(written(tmp_path, content, "a.json"))


def test_nor_are_pictures_archives_or_folders(tmp_path, image):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(image.path, "scan.png")
    assert not any(map(is_outline_file, [tmp_path, tmp_path / "gone", *tmp_path.iterdir()]))
