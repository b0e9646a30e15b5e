"""mammoshape report"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common


def report(
    source: Annotated[Path, typer.Argument(metavar="DIR|STUDY")], jobs: common.Jobs = None
) -> None:
    """Write DIR/report.html, an overview of a run or a review; for a study, STUDY-report.html."""
    from mammoshape.io.files import OutputFolder
    from mammoshape.overview import overview_of

    with common.progress() as progress:
        path, content, notices = overview_of(source, jobs, progress)
    output = OutputFolder(path.parent)
    output.write(path.name, content)
    common.tell_some(notices)
    common.tell_of_files(output)
