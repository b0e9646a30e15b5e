"""What a run does with each row."""

import functools
import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from mammoshape.analysis import analyze, locate, reported_features
from mammoshape.diagnosis import Model, load_model
from mammoshape.errors import InputError, choose
from mammoshape.export.formats import FORMATS
from mammoshape.export.outlines import masses_png
from mammoshape.features import measure
from mammoshape.features.catalogue import select
from mammoshape.features.declaration import Feature
from mammoshape.io.files import safe_name
from mammoshape.io.manifest import Case
from mammoshape.io.tables import Row
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass
from mammoshape.modelfile import BUNDLED
from mammoshape.segmentation import SEGMENTERS

NO_MODEL = "none"
NOT_EXPORTED = "Not exported as"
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
    model: str = "default"
    segmenter: str = "auto"
    features: str | None = None
    exports: tuple[str, ...] = ()
    threshold: float | None = None
    explain: bool = False

    def loaded_model(self) -> Model | None:
        return None if self.model == NO_MODEL else load_model(self.model, self.threshold)

    def reported(self) -> tuple[Feature, ...]:
        """The features of the results. Wrong settings fail here, before the long part."""
        choose("segmenter", self.segmenter, SEGMENTERS)
        if model := self.loaded_model():
            select(model.features)
            return select(reported_features(model, self.features))
        if self.explain or set(self.exports) - {"png", "csv", "xlsx"}:
            raise InputError("Without a model, only masks and tables can be written.")
        return select(self.features or "shape")

    def record(self) -> dict[str, Any]:
        """Everything but the inputs that decides the results."""
        model = self.loaded_model()
        networks = {name: _sha256(f"{name}.onnx") for name in ("segmenter", "network")}
        return {
            "versions": {name: version(name) for name in _PACKAGES},
            "settings": vars(self)
            | {"exports": list(self.exports), "threshold": model and model.card.threshold},
            "sha256": {"model": model and model.sha256, **networks},
            "features": {feature.name: feature.version for feature in self.reported()},
        }

    def files_of(self, case: Case) -> dict[str, str]:
        """By format, the file that a mass gets."""
        return {
            name: f"{'masks' if name == 'png' else name}/{safe_name(case.id)}{FORMATS[name].suffix}"
            for name in self.exports
            if name not in ("csv", "xlsx")
        }

    def apply(
        self, image: Mammogram | None, where: Box | Mass, case: Case
    ) -> tuple[Row, dict[str, bytes]]:
        """A row of results, and the content of the case's files."""
        if (model := self.loaded_model()) is None:
            mass = locate(image, where, self.segmenter)
            values = measure(image, mass, self.features or "shape", spacing=case.spacing)
            masks = {file: masses_png([mass]) for file in self.files_of(case).values()}
            return {**values, "warning": " ".join(values.notes())}, masks
        finding = analyze(
            image,
            where,
            model,
            segmenter=self.segmenter,
            features=self.features,
            spacing=case.spacing,
        )
        row, files = finding.row(), {}
        if self.explain:
            row["explanation"] = " ".join(str(finding.explain()).splitlines())
        for name, file in self.files_of(case).items():
            try:
                files[file] = FORMATS[name].to_bytes({case.id: finding})
            except InputError as error:
                row["warning"] = f"{row['warning']} {NOT_EXPORTED} {name}: {error}".strip()
        return row, files


@functools.cache
def _sha256(name: str) -> str:
    return hashlib.sha256((BUNDLED / name).read_bytes()).hexdigest()
