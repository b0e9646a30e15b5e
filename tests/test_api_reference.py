"""The public docstrings are complete, their examples run, and docs/api.md is made of them."""

import doctest
import inspect
import runpy
from annotationlib import Format, get_annotations
from pathlib import Path
from types import SimpleNamespace

import pytest

import mammoshape as ms

SCRIPT = Path(__file__).parents[1] / "docs/scripts/api_reference.py"
reference = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
ENTRIES = {entry: reference.resolved(entry) for entry in reference.entries()}
PUBLIC = [entry for entry in ENTRIES if ":" not in entry]
CLASSES = {entry: thing for entry, thing in ENTRIES.items() if inspect.isclass(thing)}
METHODS = {
    f"{entry}.{name}": method
    for entry, kind in CLASSES.items()
    for name, method in reference.methods_of(kind).items()
}
EVERYTHING = ENTRIES | METHODS
FUNCTIONS = [entry for entry in EVERYTHING if entry not in CLASSES]


def parameters_of(thing):
    return sorted(set(reference.signature_of(thing).parameters) - {"self"})


def test_the_page_has_every_public_name_once():
    texture = [f"texture.{name}" for name in ms.texture.__all__]
    assert sorted(PUBLIC) == sorted({*ms.__all__, *texture} - {"texture"})
    assert len(reference.entries()) == len(ENTRIES)


@pytest.mark.parametrize("entry", FUNCTIONS)
def test_a_function_documents_its_parameters_and_its_result(entry):
    function = EVERYTHING[entry]
    docstring = reference.parsed(function)
    assert docstring.short_description
    assert sorted(reference.names_in(docstring, "param", "other_param")) == parameters_of(function)
    assert all(item.description for item in docstring.params)
    if reference.signature_of(function).return_annotation != "None":
        assert docstring.returns


@pytest.mark.parametrize("entry", CLASSES)
def test_a_class_documents_what_it_takes_or_holds(entry):
    kind = CLASSES[entry]
    docstring = reference.parsed(kind)
    taken = reference.names_in(docstring, "param", "other_param")
    held = reference.names_in(docstring, "attribute")
    assert docstring.short_description
    assert taken or held or issubclass(kind, Exception)
    if taken:
        assert sorted(taken) == parameters_of(kind)
    fields = get_annotations(kind, format=Format.STRING)
    assert set(held) <= {*dir(kind), *fields, *kind.__static_attributes__}


@pytest.mark.parametrize("entry", PUBLIC)
def test_a_public_name_has_an_example(entry):
    (example,) = reference.section(reference.parsed(ENTRIES[entry]), "examples")
    assert example.description.startswith(">>> import mammoshape as ms\n")
    assert any(step.want for step in doctest.DocTestParser().get_examples(example.description))


@pytest.mark.parametrize(
    "entry", [entry for entry, thing in EVERYTHING.items() if ">>>" in (thing.__doc__ or "")]
)
def test_an_example_prints_what_it_shows(entry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(EVERYTHING[entry].__doc__, {}, entry, None, None)
    report = []
    result = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert not result.failed, "".join(report)


def test_the_page_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), f"Run {SCRIPT}"
