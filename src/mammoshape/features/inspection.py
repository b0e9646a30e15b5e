"""The outline point by point, and its constructions, to show where the features come from."""

import contextlib

import numpy as np

from mammoshape.arguments import AnyImage, AnyMass
from mammoshape.features import polygons, subject_of
from mammoshape.features.declaration import Undefined
from mammoshape.features.descriptors import INFLECTION_SMOOTHING
from mammoshape.features.lobes import lobe_angles, lobes
from mammoshape.features.margin import radial_angles
from mammoshape.features.outline import BASE_POINTS, curvature, hull, in_image, outline
from mammoshape.features.region import circles
from mammoshape.mammogram import Array, Spacing

_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 65)).view(float).reshape(-1, 2)
_MAX_POCKETS, _POCKET_POINTS = 24, 24


def contour_points(
    image: AnyImage | None, mass: AnyMass, spacing: Spacing | None = None
) -> tuple[Array, dict[str, Array]]:
    """(row, column) positions along the outline, with every convex and concave point among them.

    Raises `Undefined` for a mask that has no outline.
    """
    subject = subject_of(image, mass, spacing)
    curve, found = outline(subject), lobes(subject)
    count = len(curve.points)
    kind = np.full(count, "plain", object)
    kind[found.convex], kind[found.concave] = "convex", "concave"
    internal, external, radial = np.full((3, count), np.nan)
    if len(found.convex) >= 3:
        internal[found.convex], external[found.convex] = np.degrees(lobe_angles(subject))
    with contextlib.suppress(Undefined):
        radial = radial_angles(subject)
    columns = {
        "kind": kind,
        "arc": np.arange(count) / count,
        f"radius_{'mm' if subject.is_calibrated else 'px'}": curve.radii,
        "radial_distance": curve.radii / curve.radii[0],
        "curvature": curve.radius * curvature(subject, INFLECTION_SMOOTHING * curve.radius),
        "radial_angle_deg": radial,
        "internal_angle_deg": internal,
        "external_angle_deg": external,
    }
    # Convex and concave points come last, so that they are drawn, and picked, on top.
    plain = np.setdiff1d(np.arange(0, count, count // BASE_POINTS), found.extrema)
    shown = np.r_[plain, found.extrema]
    return in_image(subject, curve.points[shown]), {k: v[shown] for k, v in columns.items()}


def constructions(
    image: AnyImage | None, mass: AnyMass, spacing: Spacing | None = None
) -> dict[str, list[Array]]:
    """The paper's figures as lines of (row, column) image points. `residual` holds regions."""
    subject = subject_of(image, mass, spacing)
    curve, convex, found = outline(subject), hull(subject), lobes(subject)
    points, arm = curve.points, 0.1 * curve.radius
    # The hull's sides that skip most of the outline close its largest pockets.
    corners = np.sort(convex.indices)
    skipped = np.diff(corners, append=corners[0] + len(points))
    pockets = [
        points[
            np.linspace(corners[i], corners[i] + skipped[i], _POCKET_POINTS).astype(int)
            % len(points)
        ]
        for i in np.argsort(-skipped)[:_MAX_POCKETS]
        if skipped[i] >= _POCKET_POINTS / 2
    ]
    lines = {
        "centroid": [np.array([(-arm, 0), (arm, 0)]), np.array([(0, -arm), (0, arm)])],
        "circles": [_CIRCLE * radius + centre for radius, *centre in circles(subject)],
        "hull": [np.r_[convex.points, convex.points[:1]]],
        "residual": [p for p in pockets if polygons.area_and_centroid(p)[0] > 0.002 * curve.area],
        "internal": [],
        "external": [],
    }
    if len(found.convex) >= 3:
        lines["internal"] = [points[np.r_[found.extrema, found.extrema[:1]]]]
        lines["external"] = [points[np.r_[found.convex, found.convex[:1]]]]
    return {name: [in_image(subject, line) for line in group] for name, group in lines.items()}
