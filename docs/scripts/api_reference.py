"""Write docs/api.md from the public docstrings: python docs/scripts/api_reference.py"""

import inspect
import operator
import pkgutil
import re
from annotationlib import Format
from pathlib import Path
from typing import Any

from docstring_parser import Docstring, DocstringMeta, DocstringParam, numpydoc

import mammoshape as ms

PAGE = Path(__file__).parents[1] / "api.md"
INTRODUCTION = """\
# Python API

```python
import mammoshape as ms

sample = ms.synthetic_mammogram()
image = sample.image
mass = ms.segment(image, ms.Box(x0=320, y0=390, x1=480, y1=550), method="auto")
row = ms.measure(image, mass, features="paper")
p = ms.load_model("paper-knn").predict(row)
finding = ms.analyze(image, sample.boxes["spiculated"])
clicked = ms.analyze(image, ms.Point(x=400, y=470))
findings = [ms.analyze(image, found) for found in ms.detect(image)]
looser = ms.analyze(image, ms.correct(image, finding.mass, looser=1))
ms.save([finding], "report.html")
print(finding.describe())

results = ms.analyze_cohort(ms.synthetic_exams("exams"), "results")
ms.link_lesions("results", results["lesion"].iloc[-1])

rare = ms.calibrate(prevalence=0.05).model
print(ms.agree("results", "results", "agreement").metrics)
```

A NumPy array or a path serves wherever an image or a mass is expected, and four numbers wherever a
box is. Unusable input raises `ms.InputError`, a `ValueError` that names the cause. Importing the
package loads neither napari nor Qt.

The rest of this page is what `help(ms.analyze)` and the like show. `docs/scripts/api_reference.py`
writes it from the docstrings, and the tests run every example.
"""
# A name with a module before it is a type that users receive, and never make themselves.
SUBJECTS = {
    "Images and outlines": "read_image Mammogram mammogram:Tags read_mask read_annotation Mass",
    "Finding and outlining a mass": "Box Point detect Detection segment correct",
    "Analysing a mass": "analyze Finding doubts:Doubt diagnosis.explanation:Explanation "
    "description:Description save InputError",
    "Features": "measure FeatureRow TextureSettings texture.glcm texture.glrlm texture.glszm "
    "texture.ngtdm texture.ngldm texture.intensity_statistics",
    "Models": "load_model Model joint_probability save_model",
    "Cohorts and exams": "analyze_cohort read_exams exam.view:Exam exam.view:View exam.mark:Mark "
    "link_lesions",
    "Training and evidence": "train calibrate evaluate agree Evidence",
    "Sample data": "synthetic_mammogram sample:Sample synthetic_exams",
}
_LISTS = {
    "param": "Parameters",
    "other_param": "Other parameters",
    "attribute": "Attributes",
    "returns": "Returns",
    "raises": "Raises",
}
_PARSER = numpydoc.NumpydocParser()
_PARSER.add_section(numpydoc.Section("Examples", "examples"))  # as one text


def entries() -> list[str]:
    return [name for names in SUBJECTS.values() for name in names.split()]


def resolved(entry: str) -> Any:
    if ":" in entry:
        return pkgutil.resolve_name(f"mammoshape.{entry}")
    return operator.attrgetter(entry)(ms)


def parsed(thing: Any) -> Docstring:
    return _PARSER.parse(inspect.cleandoc(thing.__doc__ or ""))


def section(docstring: Docstring, key: str) -> list[DocstringMeta]:
    return [item for item in docstring.meta if item.args[0] == key]


def names_in(docstring: Docstring, *keys: str) -> list[str]:
    """One item may describe several, as in `x, y : float`."""
    items = (item for key in keys for item in section(docstring, key))
    return [name for item in items for name in re.findall(r"\w+", item.args[1])]


def signature_of(thing: Any) -> inspect.Signature:
    return inspect.signature(thing, annotation_format=Format.STRING)


def methods_of(kind: type) -> dict[str, Any]:
    """Those for users: they have a numpydoc section, or the class's docstring names them."""
    members = {name: getattr(kind, name) for name in vars(kind) if not name.startswith("_")}
    return {
        name: member
        for name, member in members.items()
        if callable(member) and (parsed(member).meta or f"`{name}()`" in (kind.__doc__ or ""))
    }


def page() -> str:
    parts = [INTRODUCTION.strip(), _contents()]
    for subject, names in SUBJECTS.items():
        parts += [f"## {subject}", *map(_entry, names.split())]
    return "\n\n".join(parts) + "\n"


def _title(entry: str) -> str:
    return entry.rpartition(":")[2]


def _contents() -> str:
    rows = ["| subject | names |", "|---|---|"]
    for subject, names in SUBJECTS.items():
        titles = map(_title, names.split())
        links = (f"[`{title}`](#{title.lower().replace('.', '')})" for title in titles)
        rows.append(f"| {subject} | {', '.join(links)} |")
    return "\n".join(rows)


def _entry(entry: str) -> str:
    thing, title = resolved(entry), _title(entry)
    parts = [f"### `{title}`"]
    if not inspect.isclass(thing) or section(parsed(thing), "param"):
        parts.append(_call(f"ms.{title}", thing))
    parts += _body(parsed(thing))
    if inspect.isclass(thing):
        for name, method in methods_of(thing).items():
            parts += [f"#### `{title}.{name}`", _call(f"{title}.{name}", method)]
            parts += _body(parsed(method))
    return "\n\n".join(parts)


def _call(name: str, function: Any) -> str:
    """The signature without its annotations, since the lists below it give the types in words."""
    plain = [
        parameter.replace(annotation=parameter.empty, default=_shown(parameter.default))
        for parameter in signature_of(function).parameters.values()
        if parameter.name != "self"
    ]
    call = re.sub(r"=Ellipsis\b", "=...", str(inspect.Signature(plain)))
    return f"`{name}{call}`"


def _shown(default: object) -> object:
    is_plain = isinstance(default, str | int | float | tuple | None)
    return default if is_plain or default is inspect.Parameter.empty else ...


def _body(docstring: Docstring) -> list[str]:
    parts = [_linked(docstring.description or "").strip()]
    for key, heading in _LISTS.items():
        if items := section(docstring, key):
            parts += [f"**{heading}**", "\n".join(map(_list_item, items))]
    for item in docstring.meta:
        if item.args[0] == "examples":
            parts.append(f"```pycon\n{item.description}\n```")
        elif item.args[0] not in _LISTS:
            parts += [
                f"**{item.args[0].replace('_', ' ').capitalize()}**",
                _linked(item.description),
            ]
    return parts


def _list_item(item: Any) -> str:
    name = f"`{item.arg_name}`" if isinstance(item, DocstringParam) else ""
    kind = f"*{item.type_name}*" if item.type_name else ""
    head = f"{name} {kind}".strip()
    text = _linked(item.description or "").replace("\n", "\n  ")
    return f"- {head}: {text}" if text else f"- {head}"


def _linked(text: str) -> str:
    """A docstring calls a page of the manual `docs/name.md`."""
    return re.sub(r"`?\bdocs/([\w-]+\.md)(#[\w-]+)?`?", r"[\1](\1\2)", text)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
