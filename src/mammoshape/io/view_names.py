"""How people and vendors name a view: `L CC`, `RMLO`, `left cranio-caudal`, `P12_L_CC.png`."""

import functools
import re
from dataclasses import replace
from pathlib import PurePath

from mammoshape.io.cells import calendar_day
from mammoshape.mammogram import Tags

SPOT, MAGNIFIED = "spot", "magnified"

_SIDES = dict.fromkeys(("L", "LT", "LEFT"), "L") | dict.fromkeys(("R", "RT", "RIGHT"), "R")
_MODIFIERS = {"SPOT": SPOT, "MAG": MAGNIFIED, "MAGNIFICATION": MAGNIFIED, "MAGNIFIED": MAGNIFIED}
_MODIFIER_LETTERS = {"S": SPOT, "M": MAGNIFIED}
_SPELT_OUT = {
    "CRANIO.?CAUDAL.{1,2}EXAGGERATED.LATERAL(LY)?": "XCCL",
    "CRANIO.?CAUDAL.{1,2}EXAGGERATED.MEDIAL(LY)?": "XCCM",
    "CRANIO.?CAUDAL": "CC",
    "MEDIO.?LATERAL.{0,2}OBL(IQUE)?": "MLO",
    "MEDIO.?LATERAL": "ML",
}
_SIDE, _PROJECTION = "LEFT|RIGHT|LT|RT|L|R", "XCCL|XCCM|CC|MLO|LMO|ML|LM|FB|SIO"
# The letters of the American College of Radiology: `LMCC` is a left, magnified, craniocaudal view.
_FUSED = re.compile(rf"({_SIDE})??(S|M|SM|MS)??({_PROJECTION})(ID)?")
_IN_A_NAME = re.compile(
    rf"(?<![^\W_])(?:(?:{_SIDE})[\W_]*(?:(?:DM|MG)[\W_]+)?(?:S|M|SM|MS)?(?:{_PROJECTION})"
    rf"|(?:{_PROJECTION})[\W_]+(?:{_SIDE}))(?![^\W_])",
    re.IGNORECASE,
)
_DAY = re.compile(r"(?<![^\W_])((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?![^\W_])")
_NOBODY = re.compile(r"(?i)(im(a?ge?)?|scan|mammo(gram)?|mg|view|breast|sample|test|copy of|)")
_GAPS = " _-."


@functools.lru_cache(maxsize=1024)
def view_in(text: str) -> Tags:
    """The side, projection and modifier that a text names. Two sides count as none, and so on."""
    text = text.upper()
    for words, letters in _SPELT_OUT.items():
        text = re.sub(words, letters, text)
    sides, projections = set(), set()
    modifiers: set[str] = set()
    for word in re.findall(r"[^\W_]+", text):
        if match := _FUSED.fullmatch(word):
            side, special, projection, _ = match.groups("")
            if side:
                sides.add(_SIDES[side])
            projections.add(projection)
            modifiers.update(_MODIFIER_LETTERS[letter] for letter in special)
        elif word in _SIDES:
            sides.add(_SIDES[word])
        elif word in _MODIFIERS:
            modifiers.add(_MODIFIERS[word])
    side, projection = (each.pop() if len(each) == 1 else "" for each in (sides, projections))
    return Tags(side=side, projection=projection, modifier=" ".join(sorted(modifiers)))


def tags_in_name(path: PurePath) -> Tags:
    """What a picture's path says, if its name has both side and view.

    The path starts below the folder that the user chose.
    """
    stem = path.stem
    if len(matches := list(_IN_A_NAME.finditer(stem))) != 1:
        return Tags()
    before, after = stem[: matches[0].start()].strip(_GAPS), stem[matches[0].end() :]
    last_word = re.split(r"[\W_]", before)[-1]
    if view_in(last_word).modifier and not view_in(last_word).projection:
        before, after = before.removesuffix(last_word).strip(_GAPS), f"{after} {last_word}"
    tags = view_in(matches[0][0] + after)
    if not (tags.side and tags.projection) or view_in(last_word).side not in ("", tags.side):
        return Tags()
    folders = [name for name in path.parent.parts if name != before and not _is_only_a_view(name)]
    dated = [
        after,
        "" if before.isdecimal() else before,  # a patient's number may look like a date
        *(name for name in folders if not _without_days(name)),
    ]
    days = {day for text in dated for day in _days_in(text)}
    date = days.pop() if len(days) == 1 else ""
    places = [name for name in folders if _without_days(name)]
    rest = "" if _is_only_a_view(_without_days(after)) else _without_days(after)
    patient = _patient(before if before.isdecimal() else _without_days(before), places, rest)
    # Whatever else the path says may tell one visit from another.
    visit = "/".join(filter(None, (*places, rest) if date else (*folders, rest, *sorted(days))))
    return replace(tags, patient=patient, date=date, visit=visit)


def _patient(name: str, folders: list[str], rest: str) -> str:
    """From the start of the file's name, or else from its folder. Empty if it could be either."""
    numbered = [folder for folder in folders if _may_be_a_patient(folder)]
    if _NOBODY.fullmatch(name):
        return folders[-1] if folders and folders[-1] in numbered and not rest else ""
    is_telling = len(name) > 2 if name.isdecimal() else any(map(str.isdigit, name))
    return name if is_telling or not numbered else ""


def _days_in(text: str) -> list[str]:
    days = (calendar_day(year, month, day) for year, _, month, day in _DAY.findall(text))
    return [str(day) for day in days if day]


def _without_days(text: str) -> str:
    return _DAY.sub(lambda day: "" if _days_in(day[0]) else day[0], text).strip(_GAPS)


def _may_be_a_patient(folder: str) -> bool:
    return any(map(str.isdigit, folder)) and not re.fullmatch(r"(19|20)\d\d", folder)


def _is_only_a_view(text: str) -> bool:
    return all(view_in(word) != Tags() for word in re.findall(r"[^\W_]+", text))
