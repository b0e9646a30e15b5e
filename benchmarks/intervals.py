"""How often the 95% intervals hold a simulated truth: python benchmarks/intervals.py"""

from timing import print_row  # isort: skip

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulation import agreement_coverage, diagnostic_coverage

REPEATS = 1000
# Patients with and without cancer, the most masses of one, and the true AUC.
COHORTS = [
    (10, 10, 1, 0.8),
    (10, 10, 4, 0.8),
    (10, 10, 1, 0.95),
    (20, 33, 1, 0.82),
    (8, 60, 4, 0.85),
    (150, 150, 4, 0.85),
]
READINGS = [(12, 1), (12, 4), (100, 1), (100, 4)]


def print_coverage(settings: list[tuple], coverage) -> None:
    columns = [coverage(*each, REPEATS) for each in settings]
    print_row("", *settings)
    for name in columns[0]:
        print_row(name, *(own[name] for own in columns))


if __name__ == "__main__":
    print_coverage(COHORTS, diagnostic_coverage)
    print_coverage(READINGS, agreement_coverage)
