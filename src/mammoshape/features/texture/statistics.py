"""Statistics of the grey values themselves, which do change with gain and offset."""

import math

import numpy as np

from mammoshape.checks import as_array
from mammoshape.compiled import compiled
from mammoshape.errors import InputError
from mammoshape.features import references
from mammoshape.features.declaration import Subject, declare
from mammoshape.features.texture.levels import features_of, grey_values
from mammoshape.mammogram import Array

_FEATURES = features_of(
    "stat",
    {
        "mean": ("Q4LE", "Mean grey value"),
        "variance": ("ECT3", "Variance of the grey values"),
        "skewness": ("KE2A", "Asymmetry of their distribution"),
        "kurtosis": ("IPH6", "Weight of its tails; 0 when normal"),
        "median": ("Y12H", "Median grey value"),
        "minimum": ("1GSF", "Lowest grey value"),
        "p10": ("QG58", "10th percentile"),
        "p90": ("8DWT", "90th percentile"),
        "maximum": ("84IY", "Highest grey value"),
        "iqr": ("SALO", "Interquartile range"),
        "range": ("2OJQ", "Highest minus lowest grey value"),
        "mean_absolute_dev": ("4FUA", "Mean distance from the mean"),
        "robust_mean_absolute_dev": ("1128", "The same, within the 10th to 90th percentile"),
        "median_absolute_dev": ("N72L", "Mean distance from the median"),
        "coef_of_variation": ("7TET", "Standard deviation over mean"),
        "quartile_coef_dispersion": ("9S40", "Interquartile range over the sum of the quartiles"),
        "energy": ("N8CA", "Sum of squared grey values"),
        "root_mean_square": ("5ZWQ", "Root mean square grey value"),
    },
)


def intensity_statistics(values: Array, mask: Array | None = None) -> dict[str, float]:
    """Compute IBSI's statistics of grey values, which are the `stat` features.

    Parameters
    ----------
    values : array
        Grey values, of any shape.
    mask : array, optional
        Of the same shape, and not 0 where a value counts. By default all count.

    Returns
    -------
    dict
        A number for each feature, by its column's name.

    Examples
    --------
    >>> import mammoshape as ms
    >>> statistics = ms.texture.intensity_statistics([1, 2, 3, 10])
    >>> statistics["stat_mean"], statistics["stat_median"]
    (4.0, 2.5)
    """
    values = as_array(values, "Statistics need numbers.").astype(float)
    if mask is not None:
        if (mask := as_array(mask, "A mask is an array.")).shape != values.shape:
            raise InputError("The mask must have the shape of the values.")
        values = values[mask != 0]
    values = np.sort(values, axis=None)
    if not len(values) or not np.isfinite(values).all():
        raise InputError("Statistics need at least one value, and only numbers.")
    return dict(zip((f.name for f in _FEATURES), _statistics(values), strict=True))


@declare("stat", references.IBSI, *_FEATURES, undefined="the grey values are constant or sum to 0")
def measure_statistics(subject: Subject) -> tuple[float, ...]:
    return _statistics(grey_values(subject))


@compiled
def _statistics(values: Array) -> tuple[float, ...]:
    """`values` are sorted."""
    count, low, high = len(values), values[0], values[-1]
    p10, p25, median = _quantile(values, 0.1), _quantile(values, 0.25), _quantile(values, 0.5)
    p75, p90 = _quantile(values, 0.75), _quantile(values, 0.9)
    total = middle_total = middle_count = 0.0
    for i in range(count):
        in_middle = (values[i] >= p10) & (values[i] <= p90)
        total += values[i]
        middle_total += values[i] * in_middle
        middle_count += in_middle
    mean, middle_mean = total / count if high > low else low, middle_total / middle_count

    second = third = fourth = from_mean = from_middle = from_median = energy = 0.0
    for i in range(count):
        value = values[i]
        square = (value - mean) ** 2
        second += square
        third += square * (value - mean)
        fourth += square * square
        from_mean += abs(value - mean)
        from_middle += abs(value - middle_mean) * ((value >= p10) & (value <= p90))
        from_median += abs(value - median)
        energy += value * value
    variance = second / count
    return (
        mean,
        variance,
        third / count / variance**1.5,
        fourth / count / variance**2 - 3,
        median,
        low,
        p10,
        p90,
        high,
        p75 - p25,
        high - low,
        from_mean / count,
        from_middle / middle_count,
        from_median / count,
        math.sqrt(variance) / mean if mean else np.nan,
        (p75 - p25) / (p75 + p25) if p75 + p25 else np.nan,
        energy,
        math.sqrt(energy / count),
    )


@compiled
def _quantile(values: Array, share: float) -> float:
    position = share * (len(values) - 1)
    below, above = values[int(position)], values[math.ceil(position)]
    return float(below + (position - int(position)) * (above - below))
