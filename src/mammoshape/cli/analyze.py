"""mammoshape analyze"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mammoshape.cli import common
from mammoshape.errors import InputError

if TYPE_CHECKING:
    from mammoshape.io.manifest import Case


def analyze(
    source: Annotated[Path, typer.Argument(metavar="MANIFEST|IMAGE")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Folder for results.csv.")] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="A box around a mass in IMAGE.")
    ] = None,
    mask: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The outline of a mass in IMAGE.")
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
        str, typer.Option(metavar="FORMATS", help="Also write any of: xlsx,png,roi,seg,sr,html.")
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
    """Outline, measure and classify the masses of a manifest, or one mass in an image."""
    from mammoshape.cohort.results import analyzed
    from mammoshape.cohort.running import IN_THIS_PROCESS
    from mammoshape.cohort.settings import Settings
    from mammoshape.cohort.tables import model_source
    from mammoshape.diagnosis import RESEARCH_ONLY
    from mammoshape.export.formats import chosen_formats
    from mammoshape.io.files import OutputFolder
    from mammoshape.io.manifest import read_manifest

    one_mass = box is not None or mask is not None
    if one_mass:
        cases = [replace(_one_case(source, box, mask, spacing), frame=frame)]
    elif out is None:
        raise InputError("Give --out DIR for a manifest, or --box or --mask for an image.")
    elif spacing is not None or frame is not None:
        raise InputError(
            "--spacing and --frame are for one image. A manifest has columns for them."
        )
    else:
        cases = read_manifest(source)

    folder = OutputFolder(out) if out else None
    exports = chosen_formats([*export.replace(",", " ").split(), *["png"] * save_masks])
    settings = Settings(model_source(model), segmenter, features, exports, threshold, explain)
    jobs = IN_THIS_PROCESS if one_mass else jobs
    with (
        common.progress() as progress,
        analyzed(
            cases, settings, folder, jobs=jobs, scheduler=scheduler, progress=progress
        ) as results,
    ):
        shown = list(results) if one_mass and not results.failures else []
    if shown:
        common.print_table(results.columns, shown)
    common.tell_some(results.failures)
    common.tell_some(results.unexported)
    if folder:
        failed, resumed = (
            len(results.failures),
            f" {results.resumed} were done before." * bool(results.resumed),
        )
        common.tell(
            f"Scored {len(cases) - failed} of {len(cases)} masses; {failed} failed.{resumed}"
        )
        common.tell_of_files(folder)
    common.tell(RESEARCH_ONLY)
    raise typer.Exit(1 if results.failures or results.unexported else 0)


def _one_case(image: Path, box: str | None, mask: Path | None, spacing: float | None) -> "Case":
    from mammoshape.io.manifest import Case, parse_coordinate
    from mammoshape.mammogram import as_spacing
    from mammoshape.mass import Box

    if box is not None and mask is not None:
        raise InputError("Give either --box or --mask.")
    corners = box.replace(",", " ").split() if box is not None else []
    if mask is None and len(corners) != 4:
        raise InputError(f"--box takes four numbers, X0,Y0,X1,Y1, not '{box}'.")
    return Case(
        image.stem,
        image.absolute(),
        mask and mask.absolute(),
        Box(*map(parse_coordinate, corners)) if corners else None,
        None if spacing is None else as_spacing(spacing),
    )
