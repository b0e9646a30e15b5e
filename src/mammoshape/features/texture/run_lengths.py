"""The grey level run length matrix (GLRLM), averaged over 4 directions."""

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features.texture.groups import COUNT, definitions, group_statistics
from mammoshape.features.texture.levels import DIRECTIONS, declare_family
from mammoshape.mammogram import Array

FEATURES = definitions(
    "runs",
    "run length",
    {
        "short_runs_emphasis": "22OV",
        "long_runs_emphasis": "W4KF",
        "low_grey_level_run_emphasis": "V3SW",
        "high_grey_level_run_emphasis": "G3QZ",
        "short_run_low_grey_level_emphasis": "HTZT",
        "short_run_high_grey_level_emphasis": "GD3A",
        "long_run_low_grey_level_emphasis": "IVPO",
        "long_run_high_grey_level_emphasis": "3KUM",
        "grey_level_non_uniformity": "R5YN",
        "grey_level_non_uniformity_normalised": "OVBL",
        "run_length_non_uniformity": "W92Y",
        "run_length_non_uniformity_normalised": "IC23",
        "run_percentage": "9ZK5",
        "grey_level_variance": "8CE5",
        "run_length_variance": "SXLW",
        "run_entropy": "HJ9O",
    },
)


@compiled
def by_direction(levels: Array, top: int, count: int) -> Array:
    """A row of features for each of the first `count` of `DIRECTIONS`."""
    flat, longest = levels.ravel(), max(levels.shape)
    values, lengths = np.empty((count, COUNT)), np.arange(1, longest + 1)
    starts = np.empty(len(flat), np.uint32)
    for direction in range(count):
        down, across = DIRECTIONS[direction]
        step = down * levels.shape[1] + across
        # The border stops every run, so the image can be walked as one line.
        found, before, after = 0, flat[:-step], flat[step:]
        for i in range(len(after)):
            starts[np.uint32(found)] = i
            found += (after[i] != before[i]) & (after[i] != 0)
        counts, pixels, used = np.zeros((longest, top + 1), np.uint32), 0, 0
        for run in range(found):
            at = np.uint64(starts[run])
            level, length = after[at], 1
            at += np.uint64(step)
            while after[at] == level:
                length += 1
                at += np.uint64(step)
            counts[length - 1, level] += 1
            pixels += length
            used = max(used, length)
        for i, value in enumerate(group_statistics(counts, lengths[:used], pixels)):
            values[direction, i] = value
    return values


def _averaged(levels: Array, top: int) -> Array:
    count = len(DIRECTIONS)
    return np.asarray(by_direction(levels, top, count).sum(axis=0) / count)


glrlm = declare_family("glrlm", FEATURES, _averaged, "run length", ("run_percentage", 0.875))
