"""The HTML report of a case."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.diagnosis.explanation import Explanation
from mammoshape.errors import InputError
from mammoshape.export.figures import draw_signature, png_of
from mammoshape.export.formats import Findings
from mammoshape.export.overlay import draw_outline, overlay_png
from mammoshape.export.pages import page
from mammoshape.export.sharing import file_name, shown_name, without_folders
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.features.catalogue import BY_COLUMN
from mammoshape.features.declaration import Undefined
from mammoshape.features.inspection import contour_points
from mammoshape.finding import Finding, for_the_screen
from mammoshape.imaging import resized
from mammoshape.mass import Box

# Fixed, because an automatic layout draws each figure twice.
_MARGINS = {"left": 0.01, "right": 0.98, "bottom": 0.13, "top": 0.91, "wspace": 0.2}
_TINT_PIXELS = 300  # about a panel's side


def case_report(findings: Findings) -> bytes:
    first = next(iter(findings.values()))
    if first.model is None or any(finding.model is None for finding in findings.values()):
        raise InputError("A report needs a diagnosis. Analyse the masses with a model.")
    findings = _by_shown_name(findings)
    one_picture = first.image and all(
        f.image and f.image.frame == first.image.frame for f in findings.values()
    )
    overview = overlay_png(first.image, findings, "") if first.image and one_picture else None
    masses = [_section(name, finding) for name, finding in findings.items()]
    return page("case.html", masses=masses, overview=overview, card=first.model.card)


def _by_shown_name(findings: Findings) -> Findings:
    names = [shown_name(str(name), _files(finding)) for name, finding in findings.items()]
    if len(set(names)) < len(names):
        names = [f"{number} ({name})" for number, name in enumerate(names, 1)]
    return dict(zip(names, findings.values(), strict=True))


def _files(finding: Finding) -> list[Path]:
    return [finding.image.path] if finding.image and finding.image.path else []


def _section(name: str, finding: Finding) -> dict[str, Any]:
    explanation = finding.explain()
    shown = for_the_screen(finding.row())
    features = [
        (
            BY_COLUMN[column].heading(column),
            shown[column],
            finding.features.reasons.get(column) or BY_COLUMN[column].meaning,
        )
        for column in finding.features
    ]
    picture = _close_up(finding, explanation)
    about = finding.provenance()
    return {
        "name": name,
        "is_assessable": finding.prediction != NOT_ASSESSABLE,
        "about": about | {"image": file_name(str(about["image"]))},
        "warnings": [without_folders(text, _files(finding)) for text in finding.warnings],
        "finding": finding,
        "why": explanation,
        "picture": picture,
        "features": features,
    }


def _close_up(finding: Finding, explanation: Explanation) -> bytes:
    mass, image = finding.mass, finding.image
    heat = None if finding.prediction == NOT_ASSESSABLE else explanation.heat_map
    window = mass.box.loosened(np.full(4, 0.45)).grown(2, 2).clipped(mass.image_shape)
    grey = image.pixels[window.slices] if image else mass.within(window)
    panels = 3 if heat else 2
    figure = Figure(figsize=(3.7 * panels, 3.6))
    *pictures, signature = figure.subplots(1, panels, gridspec_kw=_MARGINS)
    for axes, title in zip(
        pictures, ("Outline", "Evidence: orange malignant, blue benign"), strict=False
    ):
        axes.imshow(grey, cmap="gray", extent=_extent(window))
        axes.set(title=title, xticks=[], yticks=[], aspect=image.pixel_aspect if image else 1)
        axes.set_autoscale_on(False)
    draw_outline(pictures[0], finding)
    if heat:
        benign, malignant = (to_rgb(CLASS_COLOURS[name]) for name in ("benign", "malignant"))
        values = resized(heat.values, (_TINT_PIXELS, _TINT_PIXELS))
        colours = np.where(values[..., None] > 0, malignant, benign)
        tint = np.dstack([colours, 0.7 * np.abs(values) / heat.limit])
        pictures[1].imshow(tint, extent=_extent(heat.box), aspect=pictures[1].get_aspect())
    signature.set_title("Radial signature")
    with contextlib.suppress(Undefined):
        draw_signature(signature, contour_points(image, mass, finding.spacing)[1])
    return png_of(figure, dpi=100)


def _extent(box: Box) -> tuple[float, float, float, float]:
    return box.x0 - 0.5, box.x1 - 0.5, box.y1 - 0.5, box.y0 - 0.5
