"""What a feature's value says of a mass, in plain words."""

import re

from mammoshape.features.catalogue import BY_COLUMN

# For the names that match: what a lower value than usual means, and what a higher one does.
_PHRASES = {
    "area.*|perimeter.*|max_diameter.*": ("small size", "large size"),
    "circularity|iec": ("shape far from round", "round shape"),
    "eccentricity": ("round shape", "elongated shape"),
    "convexity|solidity|closing_ratio|turning_convexity": ("indented outline", "convex outline"),
    "nrv.*|fractional_concavity": ("convex outline", "indented outline"),
    "index_angle": ("deep lobes", "shallow lobes"),
    "lobe_count": ("few lobes", "many lobes"),
    "x?rdm_.*": ("even radius", "uneven radius"),
    "fourier_factor|fractal_.*": ("smooth outline", "rough outline"),
    ".*spiculation.*": ("blunt outline", "spiky outline"),
    "ring_contrast": ("low density", "high density"),
    "acutance|gradient_strength_edge_.*": ("low edge contrast", "high edge contrast"),
    "radial_angle|(radial_energy|inward_gradient)_edge_.*": ("ragged edge", "even edge"),
    "(radial_energy|inward_gradient)_inner_.*": ("uneven rim", "evenly fading rim"),
    "gradient_strength_inner_.*": ("flat rim", "steep rim"),
    "radial_energy_outer_.*": ("radiating lines around it", "no radiating lines"),
    "inward_gradient_outer_.*": ("no dense halo", "dense halo"),
}
_SUBJECTS = {
    "gradient_strength_outer_.*|rbst_.*": "texture around it",
    "stat_.*": "grey values inside",
    "(glcm|glrlm|glszm|ngtdm|ngldm)_.*": "texture inside",
    "embedding_.*": "look of the mass and around it",
    "learned_likeness": "likeness to a mass",
}


def phrase_for(name: str, is_high: bool | None) -> str:
    """Features with one phrase say the same thing. `is_high` is None where the usual is unknown."""
    if name not in BY_COLUMN:
        return name
    for pattern, subject in _SUBJECTS.items():
        if re.fullmatch(pattern, name):
            return subject
    for pattern, (when_low, when_high) in _PHRASES.items():
        if is_high is not None and re.fullmatch(pattern, name):
            return when_high if is_high else when_low
    words = name.removeprefix("learned_").replace("_", " ")
    if is_high is None or not name.startswith("learned_"):
        return words
    return f"looks {words}" if is_high else f"does not look {words}"
