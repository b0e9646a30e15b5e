"""mammoshape reproduce"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common


def reproduce(
    manifest: Annotated[Path, typer.Argument(metavar="MANIFEST")],
    repeats: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many random splits to average.")
    ] = 20,
    segmenter: common.Segmenter = "auto",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Folder for tables.csv.")] = None,
    jobs: common.Jobs = None,
) -> None:
    """Run the paper's Tables 3 to 6 on a labelled manifest, and time RDM against XRDM."""
    from mammoshape.cohort.sources import read_source
    from mammoshape.exam.view import marks_in
    from mammoshape.io.tables import columns_of, table_bytes
    from mammoshape.learning import reproduction
    from mammoshape.learning.measuring import Measuring, measure_marks
    from mammoshape.pipeline import Pipeline

    cohort = read_source(manifest)
    marks = marks_in(cohort.views)
    folder = common.output_folder(out, ["tables.csv"], [manifest])
    with common.progress() as progress:
        data = measure_marks(
            marks, reproduction.FEATURES, Measuring(segmenter, jobs=jobs, progress=progress)
        )
    common.tell_some([*data.notes, *cohort.notes])
    print(f"{len(data.examples)} masses, including {data.declined.sum()} that are not assessable.")
    rows = reproduction.paper_tables(data, repeats)
    print(
        f"{repeats} balanced splits by {data.grouped_by}, on average {rows[0]['training']:.0f} "
        f"masses to train and {rows[0]['test']:.0f} to test. "
        "In percent, as mean +- standard deviation."
    )
    print("table  features  classifier   sensitivity (paper)   specificity (paper)  AUC")
    line = (
        "{table:<6} {features:<9} {classifier:<11} "
        "{sensitivity:5.1f} +- {sensitivity_sd:4.1f} ({sensitivity_paper:.1f})  "
        "{specificity:5.1f} +- {specificity_sd:4.1f} ({specificity_paper:.1f})  {auc:.2f}"
    )
    print(*map(line.format_map, rows), sep="\n")
    rdm, xrdm = reproduction.rdm_and_xrdm_microseconds(marks, Pipeline.load(None, segmenter))
    print(f"From a ready contour, RDM takes {rdm:.1f} and XRDM {xrdm:.1f} microseconds a mass.")
    if folder:
        folder.write("tables.csv", table_bytes(columns_of(rows), rows))
        common.tell_of_files(folder)
