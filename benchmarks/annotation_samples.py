"""A small sound file of each annotation format, for an image named scan."""

import json

_RING = [[20, 20], [60, 25], [50, 70]]
_POLYGON = {"name": "polygon", "all_points_x": [20, 60, 50], "all_points_y": [20, 25, 70]}
_ELLIPSE = {"name": "ellipse", "cx": 40, "cy": 40, "rx": 9, "ry": 20, "theta": 1}
_COCO_SHAPES = [
    {"segmentation": [[20, 20, 60, 25, 50, 70]]},
    {"segmentation": [], "bbox": [20, 20, 30, 30]},
]
_LABELME_SHAPES = {"polygon": _RING, "circle": _RING[:2], "rectangle": _RING[:2]}


def annotations(rows: int, columns: int) -> dict[str, str]:
    runs = {"size": [rows, columns], "counts": [500, 20, rows * columns - 520]}
    shapes = [*_COCO_SHAPES, {"segmentation": runs}]
    circle = {"name": "circle", "cx": 40, "cy": 40, "r": 9}
    documents = {
        "COCO": {
            "images": [{"id": 1, "file_name": "scan.png", "height": rows, "width": columns}],
            "annotations": [{"id": n, "image_id": 1} | shape for n, shape in enumerate(shapes)],
        },
        "LabelMe": {
            "imagePath": "scan.png",
            "shapes": [
                {"label": "mass", "shape_type": kind, "points": points}
                for kind, points in _LABELME_SHAPES.items()
            ],
        },
        "VIA": {
            "scan": {
                "filename": "scan.png",
                "regions": [{"shape_attributes": shape} for shape in (_POLYGON, _ELLIPSE, circle)],
            }
        },
        "GeoJSON": {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [_RING]}},
    }
    cell = json.dumps(_POLYGON).replace('"', '""')
    return {name: json.dumps(document) for name, document in documents.items()} | {
        "VIA CSV": f'filename,region_shape_attributes\nscan.png,"{cell}"\n',
        "CVAT": (
            '<annotations><image name="scan.png"><polygon label="a" points="20,20;60,25;50,70"/>'
            '<ellipse label="b" cx="40" cy="40" rx="9" ry="20" rotation="30"/>'
            '<mask label="c" rle="1, 4, 1" left="30" top="30" width="3" height="2"/>'
            "</image></annotations>"
        ),
        "Pascal VOC": (
            "<annotation><filename>scan.png</filename><object><name>mass</name><bndbox>"
            "<xmin>20</xmin><ymin>20</ymin><xmax>60</xmax><ymax>70</ymax>"
            "</bndbox></object></annotation>"
        ),
        "YOLO": "0 0.5 0.5 0.2 0.3\n1 0.2 0.2 0.6 0.25 0.5 0.7\n",
        "napari shapes": "index,shape-type,vertex-index,axis-0,axis-1\n"
        + "".join(f"0,polygon,{n},{y},{x}\n" for n, (x, y) in enumerate(_RING)),
    }
