"""Each pixel against its 8 neighbours: tone differences (NGTDM) and dependence counts (NGLDM)."""

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features.texture.groups import COUNT, definitions, group_statistics
from mammoshape.features.texture.levels import declare_family
from mammoshape.mammogram import Array

_TONE_FEATURES = {
    "coarseness": ("QCDE", "High when pixels are like their neighbours; falls as the mass grows"),
    "contrast": ("65HE", "Spread of levels times the mean difference from the neighbours"),
    "busyness": ("NQ30", "High when the level changes quickly between neighbours"),
    "complexity": ("HDEZ", "High when there are many quick changes between unlike levels"),
    "strength": ("1X9X", "High when large patches of unlike levels stand out"),
}
_DEPENDENCE_FEATURES = definitions(
    "neighbourhoods",
    "dependence",
    {
        "low_dependence_emphasis": "SODN",
        "high_dependence_emphasis": "IMOQ",
        "low_grey_level_count_emphasis": "TL9H",
        "high_grey_level_count_emphasis": "OAE7",
        "low_dependence_low_grey_level_emphasis": "EQ3F",
        "low_dependence_high_grey_level_emphasis": "JA6D",
        "high_dependence_low_grey_level_emphasis": "NBZI",
        "high_dependence_high_grey_level_emphasis": "9QMG",
        "grey_level_non_uniformity": "FP8K",
        "grey_level_non_uniformity_normalised": "5SPA",
        "dependence_count_non_uniformity": "Z87G",
        "dependence_count_non_uniformity_normalised": "OKJI",
        "dependence_count_percentage": "6XV8",
        "grey_level_variance": "1PFV",
        "dependence_count_variance": "DNX2",
        "dependence_count_entropy": "FCBV",
    },
) | {"dependence_count_energy": ("CAS9", "Sum of squared probabilities of level and dependence")}


@compiled
def _tone_differences(levels: Array, top: int) -> tuple[Array, Array]:
    """By level: the pixels that have a neighbour, and their summed distance from its mean."""
    width = levels.shape[1] - 2
    # Whole-number sums for each count of neighbours stay exact, and need no division by pixel.
    sums = np.zeros((9, top + 1, 2), np.int64)
    counts, gaps = np.empty(width, np.uint16), np.empty(width, np.uint16)
    for row in range(1, levels.shape[0] - 1):
        above, here, below = levels[row - 1], levels[row], levels[row + 1]
        for i in range(width):
            total = np.int32(here[i] + here[i + 2])
            count = np.int32((here[i] > 0) + (here[i + 2] > 0))
            for k in range(3):
                total = np.int32(total + above[i + k] + below[i + k])
                count = np.int32(count + (above[i + k] > 0) + (below[i + k] > 0))
            counts[i], gaps[i] = count, abs(np.int32(count * here[i + 1] - total))
        for i in range(width):
            if here[i + 1]:
                sums[counts[i], here[i + 1], 0] += 1
                sums[counts[i], here[i + 1], 1] += gaps[i]
    pixels, differences = np.zeros(top + 1), np.zeros(top + 1)
    for neighbours in range(1, 9):
        for level in range(1, top + 1):
            pixels[level] += sums[neighbours, level, 0]
            differences[level] += sums[neighbours, level, 1] / neighbours
    return pixels, differences


@compiled
def _tone_features(levels: Array, top: int) -> Array:
    pixels, s = _tone_differences(levels, top)
    total, total_difference = pixels.sum(), s.sum()
    present = weighted = spread = distance = complexity = strength = 0.0
    for i in range(1, top + 1):
        if pixels[i]:
            p = pixels[i] / total
            present += 1
            weighted += p * s[i]
            for j in range(1, top + 1):
                if pixels[j]:
                    q = pixels[j] / total
                    spread += p * q * (i - j) ** 2
                    distance += abs(i * pixels[i] - j * pixels[j]) / total
                    complexity += abs(i - j) * (p * s[i] + q * s[j]) / (p + q)
                    strength += (p + q) * (i - j) ** 2
    values = np.empty(5)
    values[0] = 1 / weighted if weighted else np.nan
    values[1] = spread / (present * (present - 1)) * total_difference / total
    values[2] = weighted / distance if distance else np.nan
    values[3] = complexity / total
    values[4] = strength / total_difference if total_difference else np.nan
    return values


@compiled
def _dependence_features(levels: Array, top: int) -> Array:
    """A pixel's dependence is 1 plus the number of its neighbours that have its level."""
    width = levels.shape[1] - 2
    counts, alike = np.zeros((9, top + 1), np.uint32), np.empty(width, np.uint8)
    for row in range(1, levels.shape[0] - 1):
        above, here, below = levels[row - 1], levels[row], levels[row + 1]
        for i in range(width):
            level = here[i + 1]
            count = (here[i] == level) + (here[i + 2] == level)
            for k in range(3):
                count += (above[i + k] == level) + (below[i + k] == level)
            alike[i] = count
        for i in range(width):
            if here[i + 1]:
                counts[alike[i], here[i + 1]] += 1
    pixels = energy = 0.0
    for count in counts.ravel():
        pixels += count
        energy += float(count) ** 2
    values = np.full(COUNT + 1, energy / pixels**2)
    for i, value in enumerate(group_statistics(counts, np.arange(1, 10), pixels)):
        values[i] = value
    return values


ngtdm = declare_family(
    "ngtdm", _TONE_FEATURES, _tone_features, "tone difference", ("coarseness", 0.75)
)
ngldm = declare_family(
    "ngldm",
    _DEPENDENCE_FEATURES,
    _dependence_features,
    "dependence",
    ("high_dependence_emphasis", 4.0),
)
