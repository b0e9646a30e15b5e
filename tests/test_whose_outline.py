"""Files that could be taken for another image's, or one outline for another."""

import json

import pytest

import mammoshape as ms

from drawing import disc, picture, save

VOC = """<annotation>{}<filename>img.png</filename><object><name>mass</name>
<bndbox><xmin>5</xmin><ymin>5</ymin><xmax>55</xmax><ymax>55</ymax></bndbox></object></annotation>"""
TRACK = """<annotations><meta><task><size>1</size><source>{}</source></task></meta><track label="m">
<box frame="0" xtl="5" ytl="5" xbr="55" ybr="55"/></track></annotations>"""
BOX = ms.Box(5, 5, 55, 55)


@pytest.fixture
def images(tmp_path):
    return [save(tmp_path / f"p{n}/img.png", picture(disc(20, (60, 60)), seed=n)) for n in (1, 2)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes/img.xml", VOC.format("<folder>p1</folder>")),
        ("notes/img.xml", VOC.format(r"<path>C:\scans\p1\img.png</path>")),
        ("notes/tracks.xml", TRACK.format("p1/img.png")),
        ("labels/p1/img.txt", "0 0.5 0.5 0.8333 0.8333"),
    ],
)
def test_a_box_stays_with_its_patient(tmp_path, images, name, text):
    (path := tmp_path / name).parent.mkdir(parents=True)
    path.write_text(text)
    assert ms.read_annotation(path, images[0]) == BOX
    with pytest.raises(ms.InputError, match="no outline for this image"):
        ms.read_annotation(path, images[1])


def coco(path, ids, image="img.png"):
    boxes = [{"id": n, "image_id": 0, "bbox": [5, 5, 50 - i, 50]} for i, n in enumerate(ids)]
    path.write_text(json.dumps({"images": [{"id": 0, "file_name": image}], "annotations": boxes}))
    return path


@pytest.mark.parametrize(("ids", "absent"), [((0, 1), 2), ((2, 3), 1)])
def test_two_numbers_never_pick_one_outline(tmp_path, images, ids, absent):
    path = coco(tmp_path / "c.json", ids)
    assert [ms.read_annotation(path, images[0], n).x1 for n in (*ids, "#1", "#2")] == [55, 54] * 2
    with pytest.raises(ms.InputError, match="not among them"):
        ms.read_annotation(path, images[0], absent)


def test_label_studios_name_for_an_upload(tmp_path, images):
    path = coco(tmp_path / "c.json", [0], "images/8d3f1a2b-img.png")
    assert ms.read_annotation(path, images[0]) == BOX


def test_a_box_given_as_an_outline_is_pointed_out(images):
    mask = disc(20, (60, 60))
    assert "rectangle" not in [doubt.code for doubt in ms.analyze(images[0], mask).doubts]
    mask[BOX.slices] = True
    assert "rectangle" in [doubt.code for doubt in ms.analyze(images[0], mask).doubts]
