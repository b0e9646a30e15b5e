"""mammoshape analyze"""

import gc
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mammoshape.cli import common
from mammoshape.errors import InputError

_OUT = Path("mammoshape-results")


def analyze(
    source: Annotated[Path, typer.Argument(metavar="FOLDER|MANIFEST|STUDY|IMAGE")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help=f"Folder for the results. For FOLDER, by default {_OUT}."),
    ] = None,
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
        typer.Option(metavar="NAME|FILE", help="What searches: auto, or an ONNX file."),
    ] = None,
    min_p_mass: common.MinPMass = None,
    spacing: Annotated[
        float | None,
        typer.Option(metavar="MM", help="The pixel size of IMAGE, or of all in FOLDER."),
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
    texture_spacing: common.TextureSpacing = None,
    bins: common.Bins = None,
    bin_width: common.BinWidth = None,
    show_features: Annotated[
        bool, typer.Option("--show-features", help="Print every column of IMAGE's masses.")
    ] = False,
    pseudonyms: Annotated[
        bool,
        typer.Option("--pseudonyms", help="Replace ids and paths. The key goes to DIR-key.csv."),
    ] = False,
    save_masks: Annotated[
        bool, typer.Option("--save-masks", help="Write each outline to DIR/masks/<id>.png.")
    ] = False,
    export: Annotated[
        str,
        typer.Option(
            metavar="FORMATS", help="Also write any of: csv,xlsx,png,roi,nrrd,nifti,seg,sr,html."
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
    """Find, outline, measure and classify the masses of a folder of exams, or of one image.

    It also takes a manifest, a study, a run or a review. An unmarked image is searched.
    """
    with _without_collecting_garbage(), _decoded_meanwhile(source) as is_image:
        from mammoshape.cli.cohort_run import run
        from mammoshape.cli.one_image import marked, searched, view_of
        from mammoshape.cohort.batches import IN_THIS_PROCESS
        from mammoshape.cohort.folder import is_folder_of_exams
        from mammoshape.cohort.searching import SearchSettings
        from mammoshape.cohort.settings import Settings
        from mammoshape.cohort.sources import source_to_search
        from mammoshape.exam.view import GIVEN
        from mammoshape.export.formats import chosen_formats
        from mammoshape.mammogram import as_spacing
        from mammoshape.texture_settings import TextureSettings

    if outline is not None and mask is None:
        raise InputError("--outline picks a mass from --mask FILE. A manifest has a column for it.")
    is_marked = (box, point, mask) != (None, None, None)
    one_image = is_marked or is_image
    if show_features and not one_image:
        raise InputError("--show-features is for one image. A run's features are in results.csv.")
    if overrule and not is_marked:
        raise InputError(
            "--overrule needs --box, --point or --mask. A manifest has a column for it."
        )
    exports = chosen_formats([*export.replace(",", " ").split(), *(["png"] if save_masks else [])])
    texture = TextureSettings.given(texture_spacing, bins, bin_width)
    settings = Settings.named(model, segmenter, features, threshold, exports, explain, texture)
    if is_marked:
        cohort = marked(view_of(source, spacing), frame, box, point, mask, outline, overrule)
    elif one_image:
        cohort = searched(view_of(source, spacing), frame)
    elif not source.exists():
        raise InputError(f"Cannot read {source}: No such file or directory")
    elif out is None and not source.is_dir():
        raise InputError(f"{source} is no image. If it is a manifest, give --out DIR.")
    elif frame is not None or (spacing is not None and not is_folder_of_exams(source)):
        raise InputError(
            "--spacing is for an image or a folder, and --frame for an image. "
            "A manifest has columns for them."
        )
    else:
        cohort = source_to_search(source)
        if spacing is not None:
            given = [
                replace(v, spacing=as_spacing(spacing), spacing_source=GIVEN) for v in cohort.views
            ]
            cohort = replace(cohort, views=given)
        if out is None and not cohort.has_searches:
            raise InputError(f"{source} holds results or a review. Give --out DIR.")
    if not cohort.has_searches and (detector, min_p_mass) != (None, None):
        raise InputError("--detector and --min-p-mass are for searching, and all is marked here.")
    wants_features = show_features or explain or bool(features) or not settings.pipeline.model
    all_went_well = run(
        cohort,
        settings,
        out if one_image else out or _OUT,
        SearchSettings.named(detector or "auto", min_p_mass) if cohort.has_searches else None,
        pseudonyms=pseudonyms,
        show_features=one_image and wants_features,
        jobs=IN_THIS_PROCESS if one_image else jobs,
        scheduler=scheduler,
    )
    raise typer.Exit(0 if all_went_well else 1)


@contextmanager
def _without_collecting_garbage() -> Iterator[None]:
    """The libraries make a million objects as they load, all of which live to the end."""
    if "mammoshape.pipeline" in sys.modules:  # loaded already, by a program that calls us
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _decoded_meanwhile(source: Path) -> Iterator[bool]:
    """Decode one image on another core while the libraries load. The run then finds it cached.

    Yields whether the source is an image. A damaged or colour one counts, so that the error says
    what is wrong with it.
    """
    from mammoshape.exam.image_cache import facts_of
    from mammoshape.io.images import has_image_signature

    is_image = source.is_file() and has_image_signature(source)
    with ThreadPoolExecutor(1) as thread:
        if is_image:
            # If this fails, the run reads the file again and tells the user why.
            thread.submit(facts_of, source.absolute())
        yield is_image
