"""How people and vendors name a view: `L CC`, `RMLO`, `left cranio-caudal`, `P12_L_CC.png`."""

import functools
import re
from dataclasses import replace
from pathlib import PurePath

from mammoshape.io.cells import parse_date
from mammoshape.mammogram import Tags

SPOT, MAGNIFIED = "spot", "magnified"

_SIDES = dict.fromkeys(("L", "LT", "LEFT"), "L") | dict.fromkeys(("R", "RT", "RIGHT"), "R")
_MODIFIERS = {"SPOT": SPOT, "MAG": MAGNIFIED, "MAGNIFICATION": MAGNIFIED, "MAGNIFIED": MAGNIFIED}
_SPELT_OUT = {"CRANIO.?CAUDAL": "CC", "MEDIO.?LATERAL.?OBLIQUE": "MLO", "MEDIO.?LATERAL": "ML"}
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
    """The side, projection and modifier that a text names. Of several, none counts."""
    text = text.upper()
    for words, letters in _SPELT_OUT.items():
        text = re.sub(words, letters, text)
    sides, projections, modifiers = set(), set(), set()
    for word in re.findall(r"[^\W_]+", text):
        if match := _FUSED.fullmatch(word):
            side, special, projection, _ = match.groups("")
            sides |= {_SIDES[side]} if side else set()
            projections.add(projection)
            modifiers |= {{"S": SPOT, "M": MAGNIFIED}[letter] for letter in special}
        elif word in _SIDES:
            sides.add(_SIDES[word])
        elif word in _MODIFIERS:
            modifiers.add(_MODIFIERS[word])
    side, projection = (each.pop() if len(each) == 1 else "" for each in (sides, projections))
    return Tags(side=side, projection=projection, modifier=" ".join(sorted(modifiers)))


def tags_in_name(path: PurePath) -> Tags:
    """What a picture's path says, from the folder that the user chose. It needs side and view."""
    stem = path.stem
    if len(matches := list(_IN_A_NAME.finditer(stem))) != 1:
        return Tags()
    before, after = stem[: matches[0].start()].strip(_GAPS), stem[matches[0].end() :]
    tags = view_in(matches[0][0] + after)
    last_word = re.split(r"[\W_]", before)[-1]
    if not (tags.side and tags.projection) or view_in(last_word).side not in ("", tags.side):
        return Tags()
    folders = list(path.parent.parts)
    if before.isdecimal():  # a patient's number may look like a date
        folders = [folder for folder in folders if folder != before]
    dated = after, *folders, "" if before.isdecimal() else before
    days = {day for text in dated for day in _days_in(text)}
    patient = before if before.isdecimal() else _without_days(before)
    if _NOBODY.fullmatch(patient):
        numbered = [name for name in map(_without_days, folders) if _may_be_a_patient(name)]
        patient = numbered[0] if len(numbered) == 1 else ""
    # Whatever else the path says may tell one visit from another.
    rest = [part for part in (*folders, after.strip(_GAPS)) if not _is_only_a_view(part)]
    date = days.pop() if len(days) == 1 else ""
    return replace(tags, patient=patient, date=date, visit="/".join(rest))


def _days_in(text: str) -> list[str]:
    days = (f"{year}-{month}-{day}" for year, _, month, day in _DAY.findall(text))
    return [day for day in days if parse_date(day)]


def _without_days(text: str) -> str:
    return _DAY.sub(lambda day: "" if _days_in(day[0]) else day[0], text).strip(_GAPS)


def _may_be_a_patient(folder: str) -> bool:
    return any(map(str.isdigit, folder)) and not re.fullmatch(r"(19|20)\d\d", folder)


def _is_only_a_view(text: str) -> bool:
    return all(view_in(word) != Tags() for word in re.findall(r"[^\W_]+", text))
