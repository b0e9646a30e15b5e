"""mammoshape evaluate"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common
from mammoshape.errors import InputError


def evaluate(
    source: Annotated[Path, typer.Argument(metavar="MANIFEST|TABLE|STUDY|DIR")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Score this model against the labels.")
    ] = None,
    segmenter: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|DIR",
            help="Score this segmenter, or a folder of <id>.png outlines, against the masks. "
            "It may be repeated. With --model, it outlines the boxes instead.",
        ),
    ] = None,
    boxes: Annotated[
        Path | None,
        typer.Option(metavar="MANIFEST", help="Boxes by id. By default seeded loose ones."),
    ] = None,
    threshold: common.Threshold = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder for tables and plots.")
    ] = None,
    jobs: common.Jobs = None,
) -> None:
    """Score a model against labels (the default), or segmenters against masks."""
    if model is None and (segmenter or boxes):
        _evaluate_outlines(source, segmenter or ["auto"], boxes, out, jobs)
    elif boxes or len(segmenter or ()) > 1:
        raise InputError("With --model, give one --segmenter at most, and no --boxes.")
    else:
        _evaluate_model(
            source, model or "default", (segmenter or ["auto"])[0], threshold, out, jobs
        )


def _evaluate_model(
    source: Path,
    name: str,
    segmenter: str,
    threshold: float | None,
    out: Path | None,
    jobs: int | None,
) -> None:
    from mammoshape.diagnosis import load_model
    from mammoshape.io.tables import columns_of, table_bytes
    from mammoshape.learning import evaluation
    from mammoshape.learning.sources import read_dataset

    model = load_model(name, threshold)
    folder = common.output_folder(out, ["predictions.csv", "performance.png"], [source])
    with common.progress() as progress:
        data = read_dataset(source, model.features, segmenter, jobs, progress)
    result = evaluation.evaluate(model, data)
    common.tell_some(result.data.notes)
    print(result)
    if folder:
        from mammoshape.learning.plots import performance_png

        rows = evaluation.prediction_rows(result, model, folder.root)
        folder.write("predictions.csv", table_bytes(columns_of(rows), rows))
        folder.write("performance.png", performance_png(result))
        common.tell_of_files(folder)


def _evaluate_outlines(
    source: Path, segmenters: list[str], boxes: Path | None, out: Path | None, jobs: int | None
) -> None:
    from mammoshape.cohort.sources import read_source
    from mammoshape.exam.view import marks_in
    from mammoshape.io.tables import columns_of, table_bytes
    from mammoshape.learning.outline_scores import score_outlines, summarise, with_boxes

    cohort = read_source(source)
    marks = marks_in(cohort.views)
    if boxes:
        marks = with_boxes(marks, marks_in(read_source(boxes).views))
    folder = common.output_folder(out, ["outline-scores.csv"], [source, boxes or source])
    with common.progress() as progress:
        rows, notes = score_outlines(marks, segmenters, jobs, progress)
    errors = [f"{row['id']}: {row['error']}" for row in rows if "error" in row]
    common.tell_some([*errors, *notes, *cohort.notes])
    summary = summarise(rows)
    common.print_table(columns_of(summary), summary)
    if folder:
        folder.write("outline-scores.csv", table_bytes(columns_of(rows), rows))
        common.tell_of_files(folder)
    raise typer.Exit(1 if errors else 0)
