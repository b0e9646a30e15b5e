"""mammoshape analyze"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mammoshape.cli import common
from mammoshape.errors import InputError

if TYPE_CHECKING:
    from mammoshape.exam.mark import Mark
    from mammoshape.exam.view import View


def analyze(
    source: Annotated[Path, typer.Argument(metavar="MANIFEST|STUDY|DIR|IMAGE")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Folder for results.csv.")] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="A box around a mass in IMAGE.")
    ] = None,
    mask: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A mask or annotation file of IMAGE.")
    ] = None,
    outline: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Which of that file's masses. By default, all."),
    ] = None,
    spacing: Annotated[
        float | None, typer.Option(metavar="MM", help="The pixel size of IMAGE.")
    ] = None,
    frame: Annotated[
        int | None, typer.Option(metavar="N", help="The slice of IMAGE, from 0, if it is a stack.")
    ] = None,
    model: Annotated[
        str,
        typer.Option(metavar="NAME|FILE", help="default, paper-knn, paper-mlp, a file or none."),
    ] = "default",
    segmenter: common.Segmenter = "auto",
    features: Annotated[
        str | None,
        typer.Option(metavar="SET", help="What to report. By default shape and the model's."),
    ] = None,
    save_masks: Annotated[
        bool, typer.Option("--save-masks", help="Write each outline to DIR/masks/<id>.png.")
    ] = False,
    export: Annotated[
        str,
        typer.Option(
            metavar="FORMATS", help="Also write any of: xlsx,png,roi,nrrd,nifti,seg,sr,html."
        ),
    ] = "",
    threshold: common.Threshold = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add a column that says what moved each probability.")
    ] = False,
    jobs: common.Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
) -> None:
    """Outline, measure and classify the masses of a manifest, study, run or review, or of a box."""
    from mammoshape.cohort.analysis import UNFINISHED, analyzed
    from mammoshape.cohort.batches import IN_THIS_PROCESS
    from mammoshape.cohort.settings import Settings
    from mammoshape.cohort.sources import Source, read_source
    from mammoshape.diagnosis import RESEARCH_ONLY
    from mammoshape.export.formats import chosen_formats
    from mammoshape.finding import FOR_PROGRAMS
    from mammoshape.io.files import OutputFolder

    if outline is not None and mask is None:
        raise InputError("--outline picks a mass from --mask FILE. A manifest has a column for it.")
    one_image = box is not None or mask is not None
    if one_image:
        cohort = Source([_one_view(source, box, mask, outline, spacing, frame)])
    elif out is None:
        raise InputError("Give --out DIR for a manifest, or --box or --mask for an image.")
    elif spacing is not None or frame is not None:
        raise InputError(
            "--spacing and --frame are for one image. A manifest has columns for them."
        )
    else:
        cohort = read_source(source)
        common.tell_some(cohort.notes)

    folder = OutputFolder(out) if out else None
    exports = chosen_formats([*export.replace(",", " ").split(), *(["png"] if save_masks else [])])
    settings = Settings.named(model, segmenter, features, threshold, exports, explain)
    jobs = IN_THIS_PROCESS if one_image else jobs
    with (
        common.progress() as progress,
        analyzed(
            cohort, settings, folder, jobs=jobs, scheduler=scheduler, progress=progress
        ) as table,
    ):
        shown = list(table) if one_image and len(table.failures) < len(table) else []
    if shown:
        common.print_table([name for name in table.columns if name not in FOR_PROGRAMS], shown)
    common.tell_some(table.failures)
    common.tell_some(table.unexported)
    if folder:
        failed = len(table.failures)
        resumed = f" {table.resumed} were done before." if table.resumed else ""
        common.tell(
            f"Scored {len(table) - failed} of {len(table)} masses; {failed} failed.{resumed}"
        )
        common.tell_of_files(folder)
        if (unfinished := folder.root / UNFINISHED).exists():
            common.tell(f"{unfinished} holds another command's progress. Repeat that to finish it.")
    common.tell(RESEARCH_ONLY)
    raise typer.Exit(1 if table.failures or table.unexported else 0)


def _one_view(
    image: Path,
    box: str | None,
    mask: Path | None,
    outline: str | None,
    spacing: float | None,
    frame: int | None,
) -> "View":
    from mammoshape.exam.mark import Mark, MaskFile
    from mammoshape.exam.view import GIVEN, View
    from mammoshape.io.cells import decimal_marks, parse_position
    from mammoshape.mammogram import as_spacing
    from mammoshape.mass import Box

    if box is not None and mask is not None:
        raise InputError("Give either --box or --mask.")
    given = None if spacing is None else as_spacing(spacing)
    view = View(image.stem, image.absolute(), spacing=given, spacing_source=GIVEN)
    if mask is not None:
        mark = Mark(image.stem, mask=MaskFile(mask.absolute(), outline), frame=frame)
        return replace(view, marks=_every_mass(view, mark) if outline is None else (mark,))
    if len(corners := str(box).replace(",", " ").split()) != 4:
        raise InputError(f"--box takes four numbers, X0,Y0,X1,Y1, not '{box}'.")
    positions: list[Any] = [parse_position(text, decimal_marks(corners)) for text in corners]
    return replace(view, marks=(Mark(image.stem, prompt=Box(*positions), frame=frame),))


def _every_mass(view: "View", mark: "Mark") -> tuple["Mark", ...]:
    """A mark for each mass in the mark's file, on every slice unless it names one."""
    from mammoshape.io.outlines import annotations_in

    assert mark.mask is not None
    is_stack = len(view.read().shape) > 2
    every_frame = is_stack and mark.frame is None
    found = annotations_in(
        mark.mask.path, view.image(0 if every_frame else mark.frame), every_frame
    )
    return tuple(
        replace(
            mark,
            id=f"{mark.id}_{number}" if len(found) > 1 else mark.id,
            mask=replace(mark.mask, outline=each.choice),
            frame=each.frame if every_frame else mark.frame,
            number=number,
            cells={"outline": each.choice} if len(found) > 1 else {},
        )
        for number, each in enumerate(found, 1)
    )
