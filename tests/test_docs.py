"""The manual's examples run, and the commands, options and pages that it names exist."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mammoshape as ms
from mammoshape.cohort.opening import open_review, review_folder_of
from mammoshape.exam import edits
from mammoshape.exam.assessing import with_outlines_loaded
from mammoshape.export.formats import FORMATS
from mammoshape.pipeline import Pipeline

from simulation import labelled_images

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def shell_script(page):
    """Without the blocks that install or retrain, which take a download or hours."""
    return "".join(x for x in blocks(page, "sh") if not re.search("pip install|cd training", x))


def for_pages(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with each file that the manual's commands read."""
    folder = labelled_images(tmp_path_factory.mktemp("project"))
    shutil.copy(folder / "labelled.csv", folder / "manifest.csv")
    ms.synthetic_exams(folder / "exams")
    listed = shutil.copy(folder / "outlines.csv", folder / "exams.csv")
    opened = open_review(listed, review_folder_of(listed), Pipeline.load(), None)
    views = (with_outlines_loaded(view, opened.pipeline)[0] for view in opened.review.views)
    opened.review.save([edits.accepted(view, view.marks[0].id) for view in views])
    return folder


def run(command, folder):
    scripts = Path(sys.executable).parent
    # Without a screen, the demo saves a picture and does not wait for its window to close.
    changes = {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}", "QT_QPA_PLATFORM": "offscreen"}
    done = subprocess.run(
        command, cwd=folder, env=os.environ | changes, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@for_pages(page for page in PAGES if shell_script(page))
def test_shell_commands_run(page, project, tmp_path):
    run(["bash", "-exc", shell_script(page)], shutil.copytree(project, tmp_path / "project"))


@for_pages(page for page in PAGES if blocks(page, "python"))
def test_python_examples_run(page, tmp_path):
    run([sys.executable, "-c", "\n".join(blocks(page, "python"))], tmp_path)


def test_each_export_format_is_in_the_help_and_in_the_manual(command):
    listed = re.search(r"any of:\s+([\w,]+)", command("analyze", "--help")[1])[1]
    assert listed.split(",") == list(FORMATS)
    assert all(f"`{name}`" in text_of(ROOT / "docs/exports.md") for name in FORMATS)


def headings(page):
    titles = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@for_pages(PAGES)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not heading or heading in headings(target), f"{file}#{heading}"


@for_pages(PAGES)
def test_the_commands_and_options_that_a_page_names_exist(page, command):
    # A synopsis goes on in indented lines, and a mention in a sentence ends at its backtick.
    mentions = re.findall(
        r"(?:^|`|&& )mammoshape ([a-z]+)((?:[^`&\n]|\n {4})*)", text_of(page), re.M
    )
    for name, rest in mentions:
        status, manual = command(name, "--help")
        assert status == 0, name
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(re.findall(r"--[a-z-]+", manual)), name
