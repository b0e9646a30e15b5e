"""Statistics of a matrix that counts groups of pixels by grey level and size.

Runs, zones and dependence counts are such groups, and IBSI gives them the same sixteen formulas.
"""

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features.texture.levels import entropy_term
from mammoshape.mammogram import Array

_MEANINGS = (
    "Mean of 1 / {size} squared",
    "Mean of {size} squared",
    "Mean of 1 / level squared over {groups}",
    "Mean of level squared over {groups}",
    "Mean of 1 / ({size} times level) squared",
    "Mean of (level / {size}) squared",
    "Mean of ({size} / level) squared",
    "Mean of ({size} times level) squared",
    "How unevenly {groups} are spread over levels; grows with the mass",
    "The same, over the number of {groups}",
    "How unevenly {groups} are spread over {size}; grows with the mass",
    "The same, over the number of {groups}",
    "Number of {groups} over the number of pixels",
    "Variance of level over {groups}",
    "Variance of {size}",
    "Entropy of level and {size}",
)
COUNT = len(_MEANINGS)


def definitions(groups: str, size: str, identifiers: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Pair sixteen names and IBSI identifiers with their meanings."""
    return {
        name: (identifier, meaning.format(groups=groups, size=size))
        for (name, identifier), meaning in zip(identifiers.items(), _MEANINGS, strict=True)
    }


@compiled
def group_statistics(counts: Array, sizes: Array, pixels: float) -> Array:
    """`counts[k, level]` groups have size `sizes[k]`. Level 0, outside the mask, is ignored."""
    top = counts.shape[1] - 1
    groups = 0.0
    for k in range(len(sizes)):
        for level in range(1, top + 1):
            groups += counts[k, level]

    # Sums by level of 1, 1 / size squared and size squared give all the weighted means.
    by_level = np.zeros((3, top + 1))
    size_uniformity = mean_size = entropy = 0.0
    for k in range(len(sizes)):
        of_size, square = 0.0, float(sizes[k]) ** 2
        for level in range(1, top + 1):
            if counts[k, level]:
                p = counts[k, level] / groups
                of_size += p
                by_level[0, level] += p
                by_level[1, level] += p / square
                by_level[2, level] += p * square
                entropy += entropy_term(p)
        size_uniformity += of_size**2
        mean_size += of_size * sizes[k]

    values = np.zeros(COUNT)
    mean_level = 0.0
    for level in range(1, top + 1):
        share, small, large = by_level[0, level], by_level[1, level], by_level[2, level]
        square = float(level * level)
        values[0] += small
        values[1] += large
        values[2] += share / square
        values[3] += share * square
        values[4] += small / square
        values[5] += small * square
        values[6] += large / square
        values[7] += large * square
        values[9] += share**2
        mean_level += share * level
    values[8] = values[9] * groups
    values[10], values[11] = size_uniformity * groups, size_uniformity
    values[12] = groups / pixels
    values[13] = max(values[3] - mean_level**2, 0.0)
    values[14] = max(values[1] - mean_size**2, 0.0)
    values[15] = entropy
    return values
