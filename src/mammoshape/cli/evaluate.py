"""mammoshape evaluate"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common
from mammoshape.errors import InputError


def evaluate(
    source: Annotated[Path, typer.Argument(metavar="MANIFEST|TABLE|STUDY|DIR")],
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE", help="A model to score against the labels. It may be repeated."
        ),
    ] = None,
    score: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN[:THRESHOLD]",
            help="Score this column, such as a reader's BI-RADS category. It may be repeated.",
        ),
    ] = None,
    by: common.By = None,
    features: Annotated[
        str | None, typer.Option(metavar="SET", help="More features for the report's table.")
    ] = None,
    resamples: Annotated[
        int, typer.Option(metavar="N", help="Resamples of the patients, for paired differences.")
    ] = 2000,
    segmenter: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE|DIR",
            help="Score this segmenter, or a folder of <id>.png outlines, against the masks. "
            "It may be repeated. With --model, it outlines the boxes instead.",
        ),
    ] = None,
    boxes: Annotated[
        Path | None,
        typer.Option(
            metavar="MANIFEST",
            help="The boxes that --segmenter starts from, matched by id. By default each "
            "row's own box, or a loose one around its mask.",
        ),
    ] = None,
    detector: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="Score this detector, such as auto, against the boxes or masks. "
            "A row with only an image is a normal one.",
        ),
    ] = None,
    min_p_mass: common.MinPMass = None,
    threshold: common.Threshold = None,
    out: common.EvidenceFolder = None,
    jobs: common.Jobs = None,
) -> None:
    """Compare models and scores with labels (the default), or score segmenters or a detector."""
    of_diagnoses = model or score or by or features or threshold is not None
    if detector is not None:
        if of_diagnoses or segmenter or boxes:
            raise InputError("--detector goes alone, or with --min-p-mass for its threshold.")
        _evaluate_detector(source, detector, min_p_mass, out, jobs)
    elif min_p_mass is not None:
        raise InputError("--min-p-mass goes with --detector.")
    elif not of_diagnoses and (segmenter or boxes):
        _evaluate_outlines(source, segmenter or ["auto"], boxes, out, jobs)
    elif boxes or len(segmenter or ()) > 1:
        raise InputError("When scoring diagnoses, give one --segmenter at most, and no --boxes.")
    else:
        from mammoshape.evidence import api

        with common.progress() as progress:
            evidence = api.evaluate(
                source,
                model,
                scores=score or (),
                by=by or (),
                out=out,
                threshold=threshold,
                features=features or (),
                resamples=resamples,
                segmenter=(segmenter or ["auto"])[0],
                jobs=jobs,
                progress=progress,
            )
        common.tell_of_evidence(evidence)


def _evaluate_outlines(
    source: Path, segmenters: list[str], boxes: Path | None, out: Path | None, jobs: int | None
) -> None:
    from mammoshape.cohort.sources import read_source
    from mammoshape.exam.view import marks_in
    from mammoshape.io.tables import columns_of
    from mammoshape.learning.segmenter_trial import score_outlines, summarise, with_boxes

    cohort = read_source(source)
    marks = marks_in(cohort.views)
    if boxes:
        marks = with_boxes(marks, marks_in(read_source(boxes).views))
    folder = common.output_folder(out, ["outline-scores.csv"], [source, boxes or source])
    with common.progress() as progress:
        rows, data = score_outlines(marks, segmenters, jobs, progress)
    errors = [f"{row['id']}: {row['error']}" for row in rows if "error" in row]
    common.tell_some([*errors, *data.notes, *cohort.notes])
    summary = summarise(rows)
    common.print_table(columns_of(summary), summary)
    if folder:
        from mammoshape.evidence.outlines import of_segmenters

        evidence = of_segmenters(rows, data)
        evidence.inputs = {source.resolve(), (boxes or source).resolve()}
        evidence.save(folder.root)
        common.tell_of_files(evidence.folders[0])
    raise typer.Exit(1 if errors else 0)


def _evaluate_detector(
    source: Path, name: str, min_p_mass: float | None, out: Path | None, jobs: int | None
) -> None:
    from mammoshape.cohort.sources import read_source
    from mammoshape.detection import as_detector, as_threshold
    from mammoshape.evidence.figures import froc
    from mammoshape.io.tables import columns_of, table_bytes
    from mammoshape.learning.detector_trial import score_detector

    detector = as_detector(name)
    threshold, cohort = as_threshold(min_p_mass, detector), read_source(source, allow_unmarked=True)
    names = ["metrics.csv", "detections.csv", "froc.png", "report.html"]
    folder = common.output_folder(out, names, list(cohort.files()))
    with common.progress() as progress:
        scores = score_detector(cohort.views, detector, threshold, jobs, progress)
    common.tell_some([*scores.failures, *scores.notes, *cohort.notes])
    print(*scores.lines(), sep="\n")
    if folder:
        from mammoshape.export.figures import png_of
        from mammoshape.export.pages import page

        tables = {
            "metrics.csv": scores.metric_rows(),
            "detections.csv": scores.detection_rows(folder.root),
        }
        for file, rows in tables.items():
            folder.write(file, table_bytes(columns_of(rows), rows))
        plot = png_of(froc(scores.froc), dpi=150) if scores.masses else None
        if plot:
            folder.write("froc.png", plot)
        notes = list(scores.notes)
        if scores.failures:  # their own messages name files, which a shared page must not
            notes.append(f"{len(scores.failures)} images could not be searched.")
        about = {"name": detector.name, "sha256": detector.sha256, "notes": notes}
        folder.write("report.html", page("detector.html", lines=scores.lines(), plot=plot, **about))
        common.tell_of_files(folder)
    raise typer.Exit(1 if scores.failures else 0)
