"""A labelled feature table."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mammoshape.analysis import locate
from mammoshape.cohort.running import Failure, run_cases
from mammoshape.errors import InputError, choose
from mammoshape.features import FeatureRow, measure
from mammoshape.features.catalogue import Selection, select
from mammoshape.io.manifest import Case
from mammoshape.mammogram import Array, Mammogram
from mammoshape.mass import Box, Mass
from mammoshape.segmentation import SEGMENTERS


@dataclass(frozen=True)
class Dataset:
    """`groups` numbers the patients. `left_out` says which rows and columns are missing and why."""

    columns: tuple[str, ...]
    values: Array
    malignant: Array
    groups: Array
    grouped_by: str
    segmenter: str | None = None
    left_out: tuple[str, ...] = ()


def measure_cases(
    cases: Sequence[Case],
    features: Selection,
    segmenter: str = "auto",
    jobs: int | None = None,
    on_row: Callable[[], None] = lambda: None,
) -> Dataset:
    """Measure the labelled rows of a manifest."""
    choose("segmenter", segmenter, SEGMENTERS)
    names = [feature.name for feature in select(features)]
    labelled = [case for case in cases if case.label]
    if not labelled:
        raise InputError("Training needs a `label` column that says benign or malignant.")
    left_out = [f"{case.id}: it has no label." for case in cases if not case.label]

    rows: dict[int, FeatureRow] = {}
    work = functools.partial(_measure_case, names, segmenter)
    for position, result in run_cases(labelled, work, jobs):
        if isinstance(result, Failure):
            left_out.append(f"{labelled[position].id}: {result.reason}")
        elif len(result.reasons) == len(result):
            left_out.append(f"{labelled[position].id}: {' '.join(result.notes())}")
        else:
            rows[position] = result
        on_row()
    if not rows:
        raise InputError(f"No row could be measured. {left_out[-1]}")

    used = [labelled[position] for position in sorted(rows)]
    table = np.array([[rows[i].get(name, np.nan) for name in names] for i in sorted(rows)])
    known = ~np.isnan(table).all(axis=0)
    if not known.any():
        raise InputError("These features are sizes in millimetres, and no row has a spacing.")
    if not known.all():
        empty = ", ".join(np.array(names)[~known])
        left_out.append(f"{empty}: no row has the spacing or the image that these need.")
    return Dataset(
        tuple(np.array(names)[known].tolist()),
        table[:, known],
        np.array([case.label == "malignant" for case in used]),
        patient_groups(used),
        "patient" if all(case.patient for case in used) else "image (patients are not all named)",
        segmenter.strip().lower() if any(case.box for case in used) else None,
        tuple(left_out),
    )


def patient_groups(cases: Sequence[Case]) -> Array:
    """Number the rows so that those which share a patient, a lesion or a file stay together."""
    first_row: dict[tuple[str, object], int] = {}
    links = [
        (row, first_row.setdefault(key, row))
        for row, case in enumerate(cases)
        for key in (
            ("patient", case.patient.casefold()),
            ("lesion", "" if case.patient else case.lesion.casefold()),
            ("file", case.image or case.mask or case.id),
        )
        if key[1]
    ]
    ends = np.transpose(links)
    graph = coo_array((np.ones(len(links)), (ends[0], ends[1])), shape=(len(cases), len(cases)))
    return connected_components(graph, directed=False)[1]


def _measure_case(
    features: Selection, segmenter: str, image: Mammogram | None, where: Box | Mass, case: Case
) -> FeatureRow:
    return measure(image, locate(image, where, segmenter), features, spacing=case.spacing)
