"""The cells of a row that a page may show. Pages get no others, so no folder's name reaches one."""

from pathlib import Path

from mammoshape.description.wording import in_words
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import View
from mammoshape.export.sharing import file_name, shown_name, without_folders
from mammoshape.io.tables import Row
from mammoshape.mass import CORNERS

SORTS = ("p_malignant", "max_diameter_mm", "max_diameter_px", "circularity", "spiculation_index")
_SHOWN = (
    *SORTS,
    *CORNERS,
    "prediction",
    "label",
    "frame",
    "pixel_size",
    "outline_origin",
    "p_mass",
)


def shared(row: Row, view: View, mark: Mark) -> Row:
    files = files_of(view, mark)
    shown: Row = {name: row[name] for name in _SHOWN if name in row}
    if row.get("prediction") == NOT_ASSESSABLE:
        shown.pop("p_malignant", None)
    for name in {"error", "warning"} & set(row):
        shown[name] = without_folders(str(row[name]), files)
    words = in_words(row | {"side": "", "estimated_quadrant": ""})  # these are its lesion's
    return shown | {"id": shown_name(mark.id, files), "image": image_name(view), "words": words}


def files_of(view: View, mark: Mark) -> list[Path]:
    return [path for path in (view.file, mark.mask and mark.mask.path) if path]


def image_name(view: View) -> str:
    if view.file is None:
        return "no image"
    if view.file.is_dir():
        return "a folder"
    return view.alias or file_name(view.file.name)
