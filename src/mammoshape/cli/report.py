"""mammoshape report"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common


def report(
    source: Annotated[Path, typer.Argument(metavar="DIR|STUDY")], jobs: common.Jobs = None
) -> None:
    """Write DIR/report.html: a worklist, a page for each exam, and an overview of the masses.

    DIR is a run or a review. A study gets STUDY-report.html.
    """
    from mammoshape.overview import write_report

    with common.progress() as progress:
        output, notices = write_report(source, jobs, progress)
    common.tell_some(notices)
    common.tell_of_files(output)
