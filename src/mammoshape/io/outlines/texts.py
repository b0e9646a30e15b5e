"""The text or JSON of an annotation file."""

import functools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mammoshape.io.files import revision
from mammoshape.io.limits import check_text_size

_JSON_WORDS = re.compile('"(annotations|shapes|regions|fid_list|coordinates)"')


def cached_by_file[Content](parse: Callable[[Path], Content]) -> Callable[[Path], Content]:
    """Parse a file again only when it has changed, because one file serves a whole cohort."""

    @functools.lru_cache(maxsize=1)
    def parsed(path: Path, revision: tuple[int, ...]) -> Content:
        return parse(path)

    return lambda path: parsed(path.absolute(), revision(path))


def read_text(path: Path) -> str:
    check_text_size(path)
    return decoded(path.read_bytes())


@cached_by_file
def read_json(path: Path) -> Any:
    """None if it has none of the keys of an annotation format, which spares parsing it."""
    text = read_text(path)
    return json.loads(text) if _JSON_WORDS.search(text) else None


def decoded(content: bytes) -> str:
    is_utf_16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return content.decode("utf-16" if is_utf_16 else "utf-8-sig", "replace")
