"""mammoshape analyze"""

from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common
from mammoshape.errors import InputError


def analyze(
    source: Annotated[Path, typer.Argument(metavar="MANIFEST|STUDY|DIR|IMAGE")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Folder for results.csv.")] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="A box around a mass in IMAGE.")
    ] = None,
    point: Annotated[
        str | None, typer.Option(metavar="X,Y", help="A click on a mass in IMAGE.")
    ] = None,
    mask: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A mask or annotation file of IMAGE.")
    ] = None,
    outline: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Which of that file's masses. By default, all."),
    ] = None,
    overrule: Annotated[
        bool,
        typer.Option("--overrule", help="Diagnose that mass even if the networks see none."),
    ] = False,
    detector: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="What searches IMAGE: auto, or an ONNX file."),
    ] = None,
    min_p_mass: common.MinPMass = None,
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
    """Outline, measure and classify the masses of a manifest, study, run, review or image.

    An image without --box, --point or --mask is searched for masses.
    """
    from mammoshape.cli.one_image import is_image, marked, searched, view_of
    from mammoshape.cohort.analysis import UNFINISHED, analyzed
    from mammoshape.cohort.batches import IN_THIS_PROCESS
    from mammoshape.cohort.settings import Settings
    from mammoshape.cohort.sources import read_source
    from mammoshape.diagnosis import RESEARCH_ONLY
    from mammoshape.export.formats import chosen_formats
    from mammoshape.finding import FOR_PROGRAMS, for_the_screen
    from mammoshape.io.files import OutputFolder

    if outline is not None and mask is None:
        raise InputError("--outline picks a mass from --mask FILE. A manifest has a column for it.")
    is_marked = (box, point, mask) != (None, None, None)
    one_image = is_marked or is_image(source)
    if (is_marked or not one_image) and (detector, min_p_mass) != (None, None):
        raise InputError("--detector and --min-p-mass are for searching one image.")
    if overrule and not is_marked:
        raise InputError(
            "--overrule needs --box, --point or --mask. A manifest has a column for it."
        )
    folder = OutputFolder(out) if out else None
    exports = chosen_formats([*export.replace(",", " ").split(), *(["png"] if save_masks else [])])
    settings = Settings.named(model, segmenter, features, threshold, exports, explain)
    if is_marked:
        cohort = marked(view_of(source, spacing), frame, box, point, mask, outline, overrule)
    elif one_image:
        cohort = searched(view_of(source, spacing), frame, detector or "auto", min_p_mass)
    elif not source.exists():
        raise InputError(f"Cannot read {source}: No such file or directory")
    elif out is None:
        raise InputError(f"{source} is no image. If it is a manifest, give --out DIR.")
    elif spacing is not None or frame is not None:
        raise InputError(
            "--spacing and --frame are for one image. A manifest has columns for them."
        )
    else:
        cohort = read_source(source)
        common.tell_some(cohort.notes)

    jobs = IN_THIS_PROCESS if one_image else jobs
    with (
        common.progress() as progress,
        analyzed(
            cohort, settings, folder, jobs=jobs, scheduler=scheduler, progress=progress
        ) as table,
    ):
        has_results = one_image and len(table.failures) < len(table)
        shown = list(map(for_the_screen, table)) if has_results else []
    if shown:
        common.print_table([name for name in table.columns if name not in FOR_PROGRAMS], shown)
    common.tell_some(cohort.notes if one_image else [])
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
