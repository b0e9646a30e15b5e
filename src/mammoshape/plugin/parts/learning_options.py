"""The Train widget's forms. Each function turns its fields into arguments of the Python API."""

from typing import Annotated, Any

from mammoshape.features.catalogue import SETS
from mammoshape.learning import CLASSIFIER_NAMES
from mammoshape.texture_settings import BINS, MAX_LEVEL, TextureSettings

_AUTO = "auto"
_SETS = {"label": "Features", "tooltip": "A set of features. auto suits the outlines' origin."}
_SENSITIVITY = {"label": "Sensitivity", "min": 0.01, "max": 0.99, "step": 0.01}
_SENSITIVITY["tooltip"] = "The share of cancers that the threshold aims to find."
_BY = {"label": "Subgroups", "tooltip": "Columns to give figures by, with commas between."}


def training(
    features: Annotated[str, _SETS, {"choices": [_AUTO, *SETS]}] = _AUTO,
    classifier: Annotated[
        str, {"label": "Classifier", "choices": [_AUTO, *CLASSIFIER_NAMES], "tooltip": "Its kind."}
    ] = _AUTO,
    sensitivity: Annotated[float, _SENSITIVITY] = 0.9,
    site: Annotated[
        str, {"label": "Site", "tooltip": "A column. Each of its values is left out in turn."}
    ] = "",
    redundant: Annotated[
        bool, {"text": "Drop redundant", "tooltip": "Features that correlate over 0.9."}
    ] = False,
    unstable: Annotated[
        bool, {"text": "Drop unstable", "tooltip": "With an ICC under 0.75 on moved outlines."}
    ] = False,
    select: Annotated[
        bool, {"text": "Select", "tooltip": "Inner folds choose how many features to keep."}
    ] = False,
    tune: Annotated[
        bool, {"text": "Tune", "tooltip": "Inner folds choose the classifier's main setting."}
    ] = False,
) -> dict[str, Any]:
    return {
        "features": features,
        "classifier": None if classifier == _AUTO else classifier,
        "sensitivity": round(sensitivity, 2),
        "site": site.strip() or None,
        "drop_redundant": 0.9 if redundant else None,
        "drop_unstable": 0.75 if unstable else None,
        "select": select,
        "tune": tune,
    }


def calibrating(
    sensitivity: Annotated[float, _SENSITIVITY] = 0.9,
    prevalence: Annotated[
        float,
        {"label": "Prevalence", "max": 0.999, "step": 0.001},
        {"tooltip": "The share of masses that are malignant where the model will be used."},
    ] = 0,
) -> dict[str, Any]:
    return {"sensitivity": round(sensitivity, 2), "prevalence": round(prevalence, 3) or None}


def evaluating(
    scores: Annotated[
        str,
        {"label": "Scores", "tooltip": "Columns to compare with, such as reader_category."},
    ] = "",
    by: Annotated[str, _BY] = "",
) -> dict[str, Any]:
    return {"scores": _listed(scores), "by": _listed(by)}


def agreeing(
    features: Annotated[
        str, {"choices": list(SETS), "label": "Features", "tooltip": "To compare."}
    ] = "shape",
) -> dict[str, Any]:
    return {"features": features}


def texture(
    spacing: Annotated[
        float, {"label": "Resample", "max": 10, "step": 0.01, "tooltip": "To this pixel size."}
    ] = 0,
    bins: Annotated[
        int, {"label": "Bins", "min": 2, "max": MAX_LEVEL, "tooltip": "Over each mass's range."}
    ] = BINS,
    width: Annotated[
        float, {"label": "Bin width", "max": 1e5, "step": 0.1, "tooltip": "In place of Bins."}
    ] = 0,
) -> dict[str, Any]:
    """A field that is left as it was says nothing."""
    own_bins = None if width or bins == BINS else bins
    given = round(spacing, 2) or None, own_bins, round(width, 1) or None
    return {"texture": TextureSettings.given(*given)}


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
