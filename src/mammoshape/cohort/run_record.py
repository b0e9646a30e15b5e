"""`run.json`: what a results folder was made from."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mammoshape.cohort.layout import RUN_FILE
from mammoshape.errors import check_format, reading
from mammoshape.exam.saved import SavedModel, validated
from mammoshape.io.files import file_sha256, files_at

FORMAT_VERSION = 2


class RunRecord(BaseModel):
    """`manifest` is the input's path from the folder, and `manifest_absolute` where it was."""

    format_version: int = FORMAT_VERSION
    manifest: str | None
    manifest_absolute: str | None = None
    versions: dict[str, str]
    settings: dict[str, Any]
    model: SavedModel | None = None
    sha256: dict[str, str | None]
    features: dict[str, int]
    files: list[str]

    def manifest_file(self, folder: Path) -> Path | None:
        """Where the input is now, or else where it should be."""
        if self.manifest is None:
            return None
        names = [self.manifest, self.manifest_absolute or self.manifest]
        if self.format_version == 1:
            # It has only the absolute path, so look for that path's end around the folder too.
            parts = self.manifest.replace("\\", "/").split("/")
            names += [
                "../" * up + "/".join(parts[-depth:]) for depth in (1, 2, 3) for up in range(4)
            ]
        places = files_at(names, folder)
        return next((place for place in places if self.is_input(place)), places[0])

    @property
    def has_pseudonyms(self) -> bool:
        return bool(self.settings.get("pseudonyms"))

    def is_input(self, path: Path) -> bool:
        return path.is_file() and file_sha256(path) == self.sha256.get("manifest")


def read_record(folder: Path) -> RunRecord:
    with reading(folder / RUN_FILE):
        fields = json.loads((folder / RUN_FILE).read_bytes())
        if check_format(fields, FORMAT_VERSION) == 1 and fields["sha256"]["model"]:
            settings = fields["settings"]
            model = {"source": settings["model"], "threshold": settings["threshold"]}
            fields["model"] = model | {"sha256": fields["sha256"]["model"]}
        return validated(RunRecord, fields)
