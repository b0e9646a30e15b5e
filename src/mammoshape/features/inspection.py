"""The outline point by point, to show where the features come from."""

import numpy as np

from mammoshape.features import subject_of
from mammoshape.features.lobes import lobe_angles, lobes
from mammoshape.features.outline import BASE_POINTS, in_image, outline
from mammoshape.mammogram import Array, ImageLike, Spacing
from mammoshape.mass import MassLike


def contour_points(
    image: ImageLike | None, mass: MassLike, spacing: Spacing | None = None
) -> tuple[Array, dict[str, Array]]:
    """(row, column) positions along the outline, with every convex and concave point among them.

    Raises `Undefined` for a mask that has no outline.
    """
    subject, calibrated = subject_of(image, mass, spacing)
    curve, found = outline(subject), lobes(subject)
    count = len(curve.points)
    kind = np.full(count, "plain", object)
    kind[found.convex], kind[found.concave] = "convex", "concave"
    internal, external = np.full((2, count), np.nan)
    if len(found.convex) >= 3:
        internal[found.convex], external[found.convex] = np.degrees(lobe_angles(subject))
    columns = {
        "kind": kind,
        "arc": np.arange(count) / count,
        f"radius_{'mm' if calibrated else 'px'}": curve.radii,
        "radial_distance": curve.radii / curve.radii[0],
        "direction_deg": np.degrees(np.arctan2(-curve.points[:, 0], curve.points[:, 1])) % 360,
        "internal_angle_deg": internal,
        "external_angle_deg": external,
    }
    # Convex and concave points come last, so that they are drawn, and picked, on top.
    plain = np.setdiff1d(np.arange(0, count, count // BASE_POINTS), found.extrema)
    shown = np.r_[plain, found.extrema]
    return in_image(subject, curve.points[shown]), {k: v[shown] for k, v in columns.items()}
