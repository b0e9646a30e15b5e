"""Three models on 10,000 masses with 2,000 resamples: python benchmarks/comparing.py"""

from timing import milliseconds, print_row  # isort: skip

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

import mammoshape as ms

MASSES, RESAMPLES, NAMES = 10_000, 2000, ["a", "b", "c"]


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def differences(label, a, b, c):
    areas = [roc_auc_score(label, each) for each in (a, b, c)]
    return areas[0] - areas[1], areas[0] - areas[2], areas[1] - areas[2]


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    label = random.random(MASSES) < 0.4
    table = pd.DataFrame({"label": label.astype(int)})
    for name, lead in zip(NAMES, (1.5, 1.3, 1), strict=True):
        table[name] = expit(lead * (random.standard_normal(MASSES) + lead * (label - 0.5)))
    options = {"paired": True, "vectorized": False, "method": "percentile", "batch": 100}
    columns = [table[name].to_numpy() for name in table]
    peer = seconds(lambda: bootstrap(columns, differences, n_resamples=RESAMPLES, **options))
    print_row("work", "seconds", "times quicker than SciPy's three differences of AUC")
    print_row("scipy.stats.bootstrap", peer, 1)
    for patients in (MASSES, MASSES // 2):
        table["patient"] = random.permutation(MASSES) % patients
        table.to_csv(path := folder / "scores.csv", index=False)
        ours = milliseconds(lambda p=path: ms.evaluate(p, scores=NAMES), 1) / 1000
        print_row(f"ms.evaluate, {patients} patients", ours, peer / ours)
    scores = [word for name in NAMES for word in ("--score", name)]
    command = [sys.executable, "-m", "mammoshape", "evaluate", path, *scores, "--out", folder / "e"]
    whole = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    print_row("the command, with its report", whole, peer / whole)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
