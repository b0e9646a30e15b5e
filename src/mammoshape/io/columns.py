"""The names that people and other tools give to the columns we read. Every reader asks here."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from mammoshape.errors import InputError
from mammoshape.io.cells import decimal_marks, is_day_first, known_label, parse_date, parse_position
from mammoshape.io.tables import Table, column_key, is_missing
from mammoshape.mass import CORNERS

# Our name, and others in order of preference. Letter case, spaces and punctuation do not count.
NAMES = {
    "id": "",
    "image": "image_path image_file image_file_path image_file_name image_name file_name file_path "
    "file path img img_path dicom_path dicom_file image_id",
    "mask": "mask_path mask_file mask_file_path mask_file_name roi_mask_file_path roi_path "
    "roi_file segmentation_path segmentation_file annotation_path annotation_file",
    "outline": "",
    "frame": "slice slice_index frame_index",
    "spacing_mm": "pixel_spacing_mm pixel_size_mm pixel_spacing mm_per_pixel spacing",
    "label": "pathology diagnosis histology cancer class",
    "patient": "patient_id patient_number patient_no patient_nr patient_code pat_id pid subject_id "
    "subject participant_id participant mrn patient_uid empi_anon patient_name case_id",
    "lesion": "lesion_id lesion_number lesion_no abnormality_id",
    "side": "laterality image_laterality breast_side left_or_right_breast left_right",
    "view": "projection view_position image_view",
    "view_modifier": "",
    "date": "study_date exam_date acquisition_date",
    "outline_origin": "",
    "doubts": "",
    "p_mass": "",
    "overruled": "overrule",
    "unsure": "",
}
# The four columns of a box, and what they hold. Each may also start with `box` or `bbox`.
BOXES = {
    "x0 y0 x1 y1": "corners",
    "xmin ymin xmax ymax": "corners",
    "minx miny maxx maxy": "corners",
    "x1 y1 x2 y2": "corners",
    "left top right bottom": "corners",
    "bx by width height": "top left and size",  # ImageJ's, whose X and Y are the centroid
    **{
        f"{place} {size}": meaning
        for place, meaning in {
            "xcenter ycenter": "centre and size",
            "centerx centery": "centre and size",
            "cx cy": "centre and size",
            "x0 y0": "top left and size",
            "xmin ymin": "top left and size",
            "left top": "top left and size",
            "x y": "top left and size",
        }.items()
        # A plain width and height beside another size are the image's.
        for size in ("boxwidth boxheight", "bboxwidth bboxheight", "w h", "width height")
    },
}
# The two columns of a click. The first are those of our results, and come before a box.
POINTS = ("clickx clicky", "pointx pointy", "x y", "xpx ypx", "xcenter ycenter", "centerx centery")
_REST_OF_A_BOX = re.compile(r"[xy](\d|max|end)|d[xy]|[wh](px)?|(?!image|img).*(width|height).*")
# Where a table's `label` is not pathology, its cells go here.
OTHER_LABEL = "manifest_label"
# These keep their spelling, beside a copy under our name.
_KEPT_AS_TYPED = ("side", "date")
_SINGLE_PICTURES = (".png", ".jpg", ".jpeg", ".pgm", ".bmp")


@dataclass
class NamedTable:
    """Each row's cells by line: as they were typed, and those that we read also under our names.

    `notes` say which column was taken for what. `decimal_marks` are those that it plainly uses.
    """

    rows: dict[int, dict[str, str]]
    notes: list[str] = field(default_factory=list)
    decimal_marks: str = ""
    day_first: bool = True
    point_columns: tuple[str, ...] = ()

    @property
    def clicks_come_first(self) -> bool:
        return " ".join(map(_plain, self.point_columns)) == POINTS[0]

    def column(self, name: str) -> list[str]:
        """The cells that are not empty."""
        return [row[name] for row in self.rows.values() if not is_missing(row.get(name, ""))]


def has_columns(header: Iterable[str], *wanted: str) -> bool:
    """Whether a header has these under any of their names. `box` and `point` stand for theirs."""
    typed = _by_plain_name(header)
    several = {"box": _box_in(typed), "point": _point_in(typed)}
    return all(several[name] if name in several else _candidates(name, typed) for name in wanted)


def named(table: Table) -> NamedTable:
    """Find the columns that we read, whatever the table calls them."""
    typed = _by_plain_name(table.header)
    rows = {
        line: {name: cell for name, cell in zip(table.header, cells, strict=True) if name}
        for line, cells in table.rows.items()
    }
    result = NamedTable(rows)
    taken: dict[str, str] = {}  # by our name, the column that stands for it
    for ours in NAMES:
        candidates = _candidates(ours, typed)
        if ours == "label":
            candidates = [name for name in candidates if _is_pathology(result, name, taken)]
            candidates = _surest_label_first(result, candidates)
        if candidates:
            taken[ours] = name = candidates[0]
            _check_twins(result, name, table.header)
            _copy(
                result, name, ours, rename=column_key(name) == ours and ours not in _KEPT_AS_TYPED
            )
    others = [f"'{name}' for {ours}" for ours, name in taken.items() if column_key(name) != ours]
    names, meaning = _box_in(typed) or ([], "")
    result.point_columns = _point_in(typed)
    numeric = *names, *result.point_columns, "spacing_mm"
    numbers = (cell for name in numeric for cell in result.column(name))
    result.decimal_marks = decimal_marks(numbers)
    if names and _take_box(result, names, meaning):
        others.append(f"{', '.join(map(repr, names))} for the box's {meaning}")
    if result.point_columns and not names and "mask" not in taken:
        others.append(f"{', '.join(map(repr, result.point_columns))} for a click on the mass")
    if others:
        result.notes.insert(0, f"Took the columns {'; '.join(others)}.")
    if column_key(taken.get("frame", "frame")) != "frame":
        is_from_imagej = names and _plain(names[0]) == "bx"
        first = 1 if is_from_imagej else 0
        _take_slices(result, first)
        result.notes[0] += f" Slices count from {first}."
    _read_labels(result)
    _check_dates(result)
    return result


def _plain(name: str) -> str:
    return column_key(name).replace("_", "").replace("centre", "center")


def _by_plain_name(header: Iterable[str]) -> dict[str, str]:
    return {_plain(name): name for name in reversed(list(header))}


def _candidates(ours: str, typed: dict[str, str]) -> list[str]:
    names = map(_plain, (ours, *NAMES[ours].split()))
    return [typed[name] for name in names if name in typed]


def _box_in(typed: dict[str, str]) -> tuple[list[str], str] | None:
    for names, meaning in BOXES.items():
        for prefix in ("", "box", "bbox"):
            if all(prefix + name in typed for name in names.split()):
                return [typed[prefix + name] for name in names.split()], meaning
    return None


def _point_in(typed: dict[str, str]) -> tuple[str, ...]:
    """`x` and `y` may be a corner of a box instead, also of one whose columns we do not know."""
    of_the_box, _ = _box_in(typed) or ([], "")
    may_be_a_corner = not of_the_box and any(map(_REST_OF_A_BOX.fullmatch, typed))
    for names in map(str.split, POINTS[:2] if may_be_a_corner else POINTS):
        if all(name in typed and typed[name] not in of_the_box for name in names):
            return tuple(typed[name] for name in names)
    return ()


def _check_twins(table: NamedTable, name: str, header: list[str]) -> None:
    for other in header:
        if (
            other != name
            and _plain(other) == _plain(name)
            and table.column(other) != table.column(name)
        ):
            raise InputError(f"the columns '{name}' and '{other}' differ. Rename one of them.")


def _copy(table: NamedTable, name: str, to: str, rename: bool) -> None:
    for line, row in table.rows.items():
        if rename:
            table.rows[line] = {to if key == name else key: cell for key, cell in row.items()}
        else:
            row[to] = row[name]


def _is_pathology(table: NamedTable, name: str, taken: dict[str, str]) -> bool:
    """Whether this column says benign or malignant. Numbers do so only where they are 0 and 1.

    A column `label` that does not is renamed, so that nothing takes it for pathology.
    """
    cells = table.column(name)
    codes = [
        int(match[1]) for cell in cells if (match := re.fullmatch(r"(\d{1,9})([.,]0+)?", cell))
    ]
    if _plain(name) != "label":  # a detector's classes are numbered from 0 too
        return not codes or (_plain(name) != "class" and max(codes) < 2)
    are_mask_values = "mask" in taken and codes and len(codes) == len(cells) and min(codes) > 0
    if are_mask_values and (name == "Label" or max(codes) > 2):  # as pyradiomics spells it
        if "outline" not in taken:
            for row in table.rows.values():
                row["outline"] = re.sub(r"[.,]0+$", "", row[name])
        table.notes.append(
            f"Took '{name}' for the mass's value in its mask, as pyradiomics does. If it is "
            "pathology, write benign and malignant in it."
        )
    elif are_mask_values and set(codes) == {1}:
        table.notes.append(
            f"'{name}' is 1 in every row, which means malignant. If it is the mass's value in its "
            "mask, name the column 'outline'."
        )
        return True
    elif codes and max(codes) > 1:
        table.notes.append(
            f"'{name}' holds other numbers than 0 and 1, such as {max(codes)}, so it is not taken "
            "for pathology. If it is, write benign and malignant in it."
        )
    else:
        return True
    _copy(table, name, OTHER_LABEL, rename=True)
    return False


def _surest_label_first(table: NamedTable, names: list[str]) -> list[str]:
    """Prefer a column that spells pathology out: `label` may be a class, such as `mass` or 0."""
    if len(names) < 2:
        return names
    first = names[0]
    for other in names[1:]:
        pairs = [(row[first], row[other]) for row in table.rows.values()]
        differing = [
            (a, b) for a, b in pairs if {*map(known_label, (a, b))} == {"benign", "malignant"}
        ]
        is_unknown = not any(known_label(a) for a, _ in pairs) and any(
            known_label(b) for _, b in pairs
        )
        if is_unknown or any(a[0].isdigit() and not b[0].isdigit() for a, b in differing):
            if _plain(first) == "label":
                _copy(table, first, OTHER_LABEL, rename=True)
            return [other]
        if differing:
            table.notes.append(f"'{other}' contradicts '{first}', which was taken for pathology.")
    return names


def _take_box(table: NamedTable, names: list[str], meaning: str) -> bool:
    """Give every row our four corners, and say whether it had other ones."""
    if tuple(map(column_key, names)) == CORNERS:
        for name, ours in zip(names, CORNERS, strict=True):
            _copy(table, name, ours, rename=name != ours)
        return False
    clashes = [name for name in names if _plain(name) in (*CORNERS, "x2", "y2")]
    for row in table.rows.values():
        corners = [row[name] for name in names]
        if meaning != "corners":
            # A cell that is no number stays, and fails its row.
            with contextlib.suppress(InputError):
                x, y, width, height = (
                    parse_position(cell, table.decimal_marks) for cell in corners
                )
                if meaning == "centre and size":
                    x, y = x - width / 2, y - height / 2
                corners = [f"{n:.4f}".removesuffix(".0000") for n in (x, y, x + width, y + height)]
        for name in clashes:
            del row[name]
        row.update(zip(CORNERS, corners, strict=True))
    return True


def _take_slices(table: NamedTable, first: int) -> None:
    """Count slices from 0. A PNG or the like has none: its number says where it was cut from."""
    for row in table.rows.values():
        if row.get("image", "").lower().endswith(_SINGLE_PICTURES):
            row["frame"] = ""
        elif row["frame"].isdecimal():
            row["frame"] = str(int(row["frame"]) - first)


def _read_labels(table: NamedTable) -> None:
    odd: dict[str, int] = {}
    for line, row in table.rows.items():
        if not is_missing(text := row.get("label", "")):
            row["label"] = known_label(text) or text
            if not known_label(text):
                odd.setdefault(text, line)
    if odd:
        examples = ", ".join(f"'{text}' (line {line})" for text, line in list(odd.items())[:5])
        table.notes.append(f"Neither benign nor malignant, so counted as no label: {examples}.")


def _check_dates(table: NamedTable) -> None:
    texts = list(dict.fromkeys(table.column("date")))
    table.day_first = (order := is_day_first(texts)) is not False
    if order is None:
        table.notes.append(
            "Its dates could have the day or the month first, and were read with the day first. "
            "Write them as year-month-day."
        )
    if odd := [text for text in texts if parse_date(text, table.day_first) is None]:
        table.notes.append(f"Not a date, so counted as unknown: {', '.join(map(repr, odd[:5]))}.")
