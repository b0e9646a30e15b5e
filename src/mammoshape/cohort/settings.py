"""What a run does with each mark."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from mammoshape.cohort.journal import Entry
from mammoshape.description import Description
from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.doubts import Doubt
from mammoshape.errors import InputError
from mammoshape.exam.assessing import finding_of
from mammoshape.exam.mark import Mark
from mammoshape.exam.saved import SavedView
from mammoshape.exam.view import View
from mammoshape.export.formats import FORMATS
from mammoshape.features.catalogue import Selection, has_texture, select
from mammoshape.finding import Finding, model_columns
from mammoshape.io.file_names import FileNames
from mammoshape.io.tables import Row
from mammoshape.modelfile import bundled_sha256
from mammoshape.pipeline import Pipeline
from mammoshape.segmentation import AnySegmenter
from mammoshape.texture_settings import TextureSettings

NO_MODEL = "none"
NOT_EXPORTED = "not-exported"
_PACKAGES = (
    "napari-mammoshape",
    "numpy",
    "numba",
    "onnxruntime",
    "pydicom",
    "imagecodecs",
    "pillow",
)


@dataclass(frozen=True)
class Settings:
    pipeline: Pipeline
    exports: tuple[str, ...] = ()
    explain: bool = False

    def __post_init__(self) -> None:
        needs_a_model = self.explain or set(self.exports) - {"png", "csv", "xlsx"}
        if needs_a_model and self.pipeline.model is None:
            raise InputError("Without a model, only masks and tables can be written.")

    @classmethod
    def named(
        cls,
        model: Any,
        segmenter: AnySegmenter,
        features: Selection | None,
        threshold: float | None,
        exports: tuple[str, ...] = (),
        explain: bool = False,
        texture: TextureSettings | None = None,
    ) -> Self:
        """From what the user typed."""
        model = None if isinstance(model, str) and model.lower() == NO_MODEL else model
        return cls(Pipeline.load(model, segmenter, features, threshold, texture), exports, explain)

    def record(self) -> dict[str, Any]:
        """Everything but the inputs that decides the results."""
        pipeline, model = self.pipeline, self.pipeline.model
        settings = {
            "model": model.name if model else NO_MODEL,
            "segmenter": pipeline.segmenter.source,
            "features": pipeline.features and ",".join(pipeline.features),
            "exports": list(self.exports),
            "threshold": model.card.threshold if model else None,
            "explain": self.explain,
        }
        if has_texture(feature.name for feature in select(pipeline.measured)):
            settings["texture"] = str(pipeline.texture_in_use)
        return {
            "versions": {name: version(name) for name in _PACKAGES},
            "settings": settings,
            "sha256": pipeline.hashes | {"network": bundled_sha256("network")},
            "features": {feature.name: feature.version for feature in pipeline.reported},
        }

    def files_of(self, file_name: str) -> dict[str, str]:
        """By format, the file that a mass gets."""
        return {
            name: f"{'masks' if name == 'png' else name}/{file_name}{FORMATS[name].suffix}"
            for name in self.exports
            if name not in ("csv", "xlsx")
        }

    def apply(
        self, folder: Path, names: FileNames, view: View, mark: Mark
    ) -> tuple[Entry, dict[str, bytes]]:
        """A mark's entry for a results folder, and the content of its files."""
        finding = finding_of(view, mark, self.pipeline)
        may_have_grown = mark.lesion and view.date
        description = finding.describe() if self.pipeline.model or may_have_grown else None
        return self.entry(folder, names[mark.id], view, mark, finding, description)

    def entry(
        self,
        folder: Path,
        file_name: str,
        view: View,
        mark: Mark,
        finding: Finding,
        description: Description | None,
    ) -> tuple[Entry, dict[str, bytes]]:
        files, unexported = {}, []
        if view.alias:
            mass = replace(finding.mass, doubts=_unquoted(finding.mass.doubts))
            finding = replace(finding, mass=mass, doubts=_unquoted(finding.doubts))
        for name, file in self.files_of(file_name).items():
            try:
                files[file] = FORMATS[name].to_bytes({mark.id: finding})
            except InputError as error:
                unexported.append(Doubt(NOT_EXPORTED, f"Not exported as {name}: {error}"))
        row = replace(finding, doubts=(*finding.doubts, *unexported)).row()
        if description:
            row |= description.row()
        if self.explain:
            row["explanation"] = " ".join(str(finding.explain()).splitlines())
        frame = finding.image.frame if finding.image else None
        mark = replace(mark, mass=finding.mass, stored=None, frame=frame)
        view = replace(view, shape=view.shape or finding.mass.image_shape, marks=(mark,))
        return Entry(row, _as_line(view, folder), list(files)), files

    def failed(self, folder: Path, view: View, mark: Mark, reason: str) -> Entry:
        if mark.is_search:
            return Entry({"error": reason}, searched_line(view, mark, folder), [])
        row: Row = {"prediction": NOT_ASSESSABLE, "error": reason}
        line = _as_line(replace(view, marks=(mark,)), folder)
        return Entry(row | model_columns(self.pipeline.model), line, [])


def _unquoted(doubts: tuple[Doubt, ...]) -> tuple[Doubt, ...]:
    """For pseudonyms: without the names that one doubt quotes from the user's outline file."""
    plain = "The outline file's points and lines were left out."
    return tuple(replace(x, message=plain) if x.code == "left-out" else x for x in doubts)


def copy_name(view: View) -> str | None:
    """Where a results folder keeps an image that has no file of its own."""
    return f"images/{view.fingerprint[:16]}.tif" if view.has_image and not view.file else None


def searched_line(view: View, request: Mark, folder: Path) -> str:
    """A searched image's line of `marks.jsonl`: without marks, and named as in `images.csv`."""
    return _as_line(replace(view, name=request.id, marks=()), folder)


def _as_line(view: View, folder: Path) -> str:
    copy = copy_name(view)
    stored = replace(view, file=folder / copy if copy else view.file)
    return SavedView.of(stored, folder).model_dump_json(exclude_defaults=True)
