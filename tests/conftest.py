import contextlib
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import mammoshape as ms
from mammoshape.cli import main

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

HAS_SCREEN = sys.platform != "linux" or bool(os.environ.get("DISPLAY"))
if not HAS_SCREEN:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"

with contextlib.suppress(ImportError):
    import qtpy.QtWidgets  # noqa: F401

    pytest_plugins = ["pytestqt.plugin"]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "screen" in item.fixturenames:  # windows on one display take each other's focus
            item.add_marker(pytest.mark.xdist_group("screen"))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("MAMMOSHAPE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real cohorts: set MAMMOSHAPE_DATA")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def recovery_folder(tmp_path_factory, monkeypatch):
    """No test touches the user's own recovery copies."""
    monkeypatch.setenv("MAMMOSHAPE_RECOVERY", str(folder := tmp_path_factory.mktemp("recovery")))
    return folder


@pytest.fixture
def screen():
    if not HAS_SCREEN or os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        pytest.skip("needs a real window: run with a display, or under xvfb-run")


@pytest.fixture(scope="session")
def sample():
    return ms.synthetic_mammogram()


@pytest.fixture
def command(capsys):
    """Run the command line; returns the exit status and all that it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return stop.value.code, printed.out + printed.err

    return run
