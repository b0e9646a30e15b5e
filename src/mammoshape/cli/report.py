"""mammoshape report"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR")], jobs: common.Jobs = None
) -> None:
    """Write DIR/report.html, an overview of the results that `analyze` wrote there."""
    from mammoshape.io.files import OutputFolder
    from mammoshape.overview import overview

    with common.progress() as progress:
        content = overview(folder, jobs, progress)
    output = OutputFolder(folder)
    output.write("report.html", content)
    common.tell_of_files(output)
