"""What every table says of a mark, beside its finding."""

from pathlib import Path

from mammoshape.doubts import codes_of
from mammoshape.exam.mark import Mark, MaskFile
from mammoshape.exam.view import GIVEN, SET_BY_USER, View
from mammoshape.io.files import relative_path
from mammoshape.io.tables import Row
from mammoshape.mass import CORNERS, Mass
from mammoshape.prompts import Detection, Point, bounds


def mark_columns(view: View, mark: Mark) -> Row:
    """What people have said of it. `relabelled` marks a label that is a reader's call."""
    cells = {
        "label": mark.best_label,
        "relabelled": "yes" if mark.reader_label and not mark.label else "",
        "reader_label": mark.reader_label,
        **{f"reader_{name}": said for name, said in vars(mark.opinion).items()},
        "patient": view.patient,
        "lesion": mark.lesion,
        "review": mark.decision,
        "overruled": "yes" if mark.overruled else "",
    }
    row: Row = {name: cell for name, cell in cells.items() if cell}
    if isinstance(mark.prompt, Detection):
        row["p_mass"] = mark.prompt.p_mass
    return row


def place_columns(view: View, mark: Mark, folder: Path | None) -> Row:
    """Where it is, with the image's path as seen from a folder."""
    row: Row = {}
    if view.alias and view.has_image:
        row["image"] = view.alias
    elif view.file:
        row["image"] = relative_path(view.file, folder) if folder else view.file.name
    elif view.has_image:
        row["image"] = view.name
    if mark.frame is not None:
        row["frame"] = mark.frame
    if mark.prompt and not isinstance(mark.prompt, Point):
        row |= dict(zip(CORNERS, bounds(mark.prompt).corners, strict=True))
    return row | click_columns(mark)


def image_cells(view: View) -> dict[str, str]:
    """What is known of a view, as a manifest's cells. The file's own spacing is left out."""
    cells = {
        "patient": view.patient,
        "side": view.side,
        "view": view.projection,
        "view_modifier": view.modifier,
        "date": str(view.date or ""),
    }
    if view.spacing and view.spacing_source in (GIVEN, SET_BY_USER):
        cells["spacing_mm"] = " x ".join(dict.fromkeys(map(str, view.spacing)))
    return {name: cell for name, cell in cells.items() if cell}


def click_columns(mark: Mark) -> Row:
    click = mark.prompt
    return {"click_x": click.x, "click_y": click.y} if isinstance(click, Point) else {}


def outline_columns(outline: Mass | MaskFile) -> Row:
    """What a manifest must say beside a mask, which holds only pixels."""
    return {"outline_origin": str(outline.origin), "doubts": codes_of(outline.doubts)}
