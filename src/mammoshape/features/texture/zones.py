"""The grey level size zone matrix (GLSZM): 8-connected patches of one level."""

import numpy as np

from mammoshape.compiled import compiled
from mammoshape.features.texture.groups import definitions, group_statistics
from mammoshape.features.texture.levels import declare_family
from mammoshape.mammogram import Array

FEATURES = definitions(
    "zones",
    "zone size",
    {
        "small_zone_emphasis": "5QRC",
        "large_zone_emphasis": "48P8",
        "low_grey_level_zone_emphasis": "XMSY",
        "high_grey_level_zone_emphasis": "5GN9",
        "small_zone_low_grey_level_emphasis": "5RAI",
        "small_zone_high_grey_level_emphasis": "HW1V",
        "large_zone_low_grey_level_emphasis": "YH51",
        "large_zone_high_grey_level_emphasis": "J17V",
        "grey_level_non_uniformity": "JNSA",
        "grey_level_non_uniformity_normalised": "Y1RO",
        "zone_size_non_uniformity": "4JP3",
        "zone_size_non_uniformity_normalised": "VB3A",
        "zone_percentage": "P30P",
        "grey_level_variance": "BYLV",
        "zone_size_variance": "3NSA",
        "zone_size_entropy": "GU8N",
    },
)


@compiled
def _features(levels: Array, top: int) -> Array:
    zone_levels, zone_sizes = _zones(levels)
    # A row of the matrix for each size that occurs, since one zone may fill the mass.
    row_of = np.zeros(zone_sizes.max() + 1, np.int32)
    sizes, distinct, pixels = np.empty(len(zone_sizes), np.int64), 0, 0
    for size in zone_sizes:
        pixels += size
        if not row_of[size]:
            sizes[distinct] = size
            distinct += 1
            row_of[size] = distinct
    counts = np.zeros((distinct, top + 1), np.uint32)
    for zone in range(len(zone_sizes)):
        counts[row_of[zone_sizes[zone]] - 1, zone_levels[zone]] += 1
    return group_statistics(counts, sizes[:distinct], pixels)


@compiled
def _zones(levels: Array) -> tuple[Array, Array]:
    """Each zone's level and size, by joining the runs along rows to the runs above them."""
    flat, width = levels.ravel(), levels.shape[1]
    starts, run_at = np.zeros(len(flat) + 1, np.uint32), np.zeros(len(flat), np.uint32)
    runs = 0
    for i in range(1, len(flat)):
        starts[np.uint32(runs + 1)] = i
        runs += flat[i] != flat[i - 1]
        run_at[i] = runs

    parent = np.arange(runs)
    for run in range(1, runs):
        level = flat[starts[run]]
        if level:
            root = run
            for above in range(
                run_at[starts[run] - width - 1], run_at[starts[run + 1] - width] + 1
            ):
                if flat[starts[above]] == level:
                    other = int(np.int64(above))
                    while parent[other] != other:
                        parent[other] = parent[parent[other]]
                        other = parent[other]
                    parent[max(root, other)] = min(root, other)
                    root = min(root, other)

    # A parent comes before its children, so sizes gather in one pass backward.
    sizes = np.zeros(runs, np.int64)
    zone_levels, zone_sizes, zones = np.empty(runs, np.uint16), np.empty(runs, np.int64), 0
    for run in range(runs - 1, 0, -1):
        size = sizes[run] + starts[run + 1] - starts[run]
        sizes[parent[run]] += size
        zone_levels[zones], zone_sizes[zones] = flat[starts[run]], size
        zones += (parent[run] == run) & (flat[starts[run]] != 0)
    return zone_levels[:zones], zone_sizes[:zones]


glszm = declare_family("glszm", FEATURES, _features, "size zone", ("zone_percentage", 0.5))
