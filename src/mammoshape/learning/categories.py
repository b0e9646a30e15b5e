"""BI-RADS categories as people type them, and their order of suspicion."""

import re

from mammoshape.errors import InputError
from mammoshape.exam.mark import CATEGORIES

# Category 0 asks for more images: that is a recall, but less than a call for biopsy.
RECALL = 3.5
_RANKS = {"0": RECALL, "4A": 4, "4B": 4.3, "4C": 4.6}
_ROMAN = {"I": "1", "II": "2", "III": "3", "IV": "4", "V": "5", "VI": "6"}


def known_category(text: str) -> str:
    """One of `CATEGORIES` for the likes of `4 b`, `3.0` or `BI-RADS IVb`, and else empty."""
    word = re.sub(r"BI-?RADS|\s|[.,]0$", "", text.upper())
    word = re.sub(r"^[IV]+", lambda roman: _ROMAN.get(roman[0], roman[0]), word)
    return word if word in CATEGORIES else ""


def category_rank(text: str) -> float:
    """A number that is higher for a more suspicious category."""
    if not (category := known_category(text)):
        raise InputError(f"'{text}' is no BI-RADS category. For another scale, rename the column")
    return _RANKS.get(category) or float(category)


def categories_from(rank: float) -> str:
    """In words, the categories that have this rank or a higher one."""
    lowest = {RECALL: "4", _RANKS["4B"]: "4B", _RANKS["4C"]: "4C"}.get(rank, f"{rank:g}")
    return f"category {lowest} and up, or 0" if rank <= RECALL else f"category {lowest} and up"
