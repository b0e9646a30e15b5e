"""Against SciPy, scikit-learn, published examples and simulated cohorts.

Values from MLstatkit, pingouin 0.7, statsmodels 0.15 and dcurves were computed once with them.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit
from scipy.stats import binomtest, bootstrap, rankdata, ttest_1samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import mammoshape as ms
from mammoshape.learning.froc import Froc, Searched
from mammoshape.learning.performance import differences
from mammoshape.learning.validation import threshold_for
from mammoshape.stats.agreement import bland_altman, icc, kappa
from mammoshape.stats.calibration import net_benefit, slope_and_intercept
from mammoshape.stats.intervals import mean, share
from mammoshape.stats.roc import auc, delong_p, weighted_aucs

from simulation import agreement_coverage, cohort, diagnostic_coverage

N = np.arange(40)
CANCER = N % 3 == 0
FIRST = np.round(np.sin(N * 1.7) + 0.9 * CANCER, 1)
SECOND = np.round(np.cos(N * 2.3) + 0.5 * FIRST + 0.2 * CANCER, 1)


@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_a_share_of_independent_masses_has_the_exact_interval(outcomes):
    exact = binomtest(sum(outcomes), len(outcomes)).proportion_ci()
    assert share(np.array(outcomes), np.arange(len(outcomes)))[1:] == approx(exact, abs=1e-9)


@pytest.mark.parametrize("views", [1, 4])
def test_twenty_of_twenty_patients_start_at_83_percent(views):
    patients = np.repeat(np.arange(20), views)
    assert share(np.ones(len(patients)), patients) == approx((1, 0.025 ** (1 / 20), 1))


def test_no_perfect_sample_claims_certainty():
    assert auc(1.0 * CANCER, CANCER, N).low < 0.9
    assert kappa(CANCER.astype(str).tolist(), CANCER.astype(str).tolist(), N).low < 0.9
    box = ms.Box(0, 0, 9, 9)
    found = Froc([Searched([ms.Detection(box, 0.9)], [box])] * 20, np.arange(20)).figures(0.5)
    by_name = {each.metric: (each.value, each.low, each.high) for each in found}
    assert by_name["sensitivity"] == approx((1, 0.025 ** (1 / 20), 1))
    assert by_name["false_marks_per_image"] == approx((0, 0, 3.689 / 20), abs=1e-4)  # Poisson's


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 4)), min_size=4, max_size=40))
def test_aucs_with_ties_and_weights_are_scikit_learns(rows):
    scores, weights = np.transpose(rows).astype(float)
    malignant, patients = np.arange(len(rows)) % 2 == 0, np.arange(len(rows))
    assert auc(scores, malignant, patients).value == approx(roc_auc_score(malignant, scores))
    expected = roc_auc_score(malignant, scores, sample_weight=weights)
    assert weighted_aucs(scores, malignant, weights[None]) == approx([expected])


def test_delongs_test_is_mlstatkits():
    assert delong_p(FIRST, SECOND, CANCER) == approx(0.9396074127)
    assert delong_p(FIRST, 2 * FIRST, CANCER) == 1


def test_intervals_of_a_large_cohort_are_those_of_scipys_bootstrap():
    cases = cohort(np.random.default_rng(0), 300, 300, 1, 0.8)

    def figures(label, first, second, axis):
        """By Mann and Whitney's U, for all resamples at once."""
        ranks = rankdata([first, second], axis=axis)
        cancers, benign = label.sum(axis), (1 - label).sum(axis)
        own, other = ((ranks * label).sum(axis) / cancers - (cancers + 1) / 2) / benign
        return np.array([own, own - other])

    columns = cases.malignant, *(each.values for each in cases.scores)
    options = {"paired": True, "method": "percentile", "rng": 0}
    theirs = bootstrap(columns, figures, n_resamples=2000, **options).standard_error
    ours = (
        auc(columns[1], cases.malignant, cases.patients),
        differences(cases, 2000)["a - b"]["auc_difference"],
    )
    # A standard error from 2,000 resamples is itself off by 1.6%, and ours is one too.
    assert [(each.high - each.low) / (2 * 1.96) for each in ours] == approx(theirs, rel=0.06)


def test_copies_of_each_mass_are_no_more_evidence():
    cases = cohort(np.random.default_rng(0), 30, 30, 1, 0.8)
    copies = cases.rows(np.tile(np.arange(60), 4))
    once, repeated = (differences(each, 500)["a - b"] for each in (cases, copies))
    for name in ("auc_difference", "sensitivity_difference", "brier_difference"):
        assert repeated[name] == approx(once[name])
    areas = [auc(each.scores[0].values, each.malignant, each.patients) for each in (cases, copies)]
    assert areas[1] == approx(areas[0])


def test_intervals_of_the_slope_and_intercept_are_statsmodels():
    # With one mass each, the plain error is the larger; with two, the cluster-robust one.
    # statsmodels takes its errors from its last step but one, which shows in the sixth digit.
    slope, intercept = slope_and_intercept(expit(FIRST), CANCER, N)
    assert slope == approx((1.43670476, 0.27696433, 2.59644518), abs=1e-5)
    assert intercept == approx((-1.03823480, -1.74968587, -0.32678373), abs=1e-5)
    twice = (np.tile(each, 2) for each in (expit(FIRST), CANCER, N))
    slope, intercept = slope_and_intercept(*twice)
    assert slope == approx((1.43670476, 0.55905539, 2.31435412), abs=1e-5)
    assert intercept == approx((-1.03823480, -1.73187211, -0.34459750), abs=1e-5)


def test_probabilities_that_are_far_too_high_still_get_an_intercept():
    claimed = np.full(40, expit(12))
    assert slope_and_intercept(claimed, CANCER, N)[1].value == approx(logit(CANCER.mean()) - 12)


def test_calibration_slope_intercept_and_net_benefit():
    claimed = expit(FIRST)
    slope, intercept = slope_and_intercept(claimed, CANCER, N)
    fitted = LogisticRegression(alpha=0, tol=1e-9).fit(FIRST[:, None], CANCER)
    assert slope.value == approx(fitted.coef_[0, 0], rel=1e-4)
    assert expit(logit(claimed) + intercept.value).sum() == approx(CANCER.sum())
    assert np.isnan(slope_and_intercept(0.2 + 0.6 * CANCER, CANCER, N)[0].value)
    risks = np.array([0.2, 0.5, 0.7])  # as dcurves gives them
    assert net_benefit(claimed >= risks[:, None], CANCER, risks) == approx([0.1875, -0.025, -0.175])


def test_icc_is_pingouins_and_the_bias_is_students():
    first = 10 + 3 * np.sin(N[:15] * 1.3)
    second = first + 0.8 + np.cos(N[:15] * 2.9)
    assert icc(first, second, N[:15]) == approx((0.88348164, 0.32888721, 0.96909686))
    bias, lower, upper = bland_altman(first, second, N[:15])
    assert bias[1:] == approx(ttest_1samp(first - second, 0).confidence_interval())
    assert upper.value - lower.value == approx(2 * 1.96 * np.std(first - second, ddof=1), rel=1e-4)
    assert mean(np.tile(first, 3), np.tile(N[:15], 3)) == approx(mean(first, N[:15]))


def test_kappa_of_a_table_worked_by_hand():
    first, second = ["y"] * 25 + ["n"] * 25, ["y"] * 20 + ["n"] * 5 + ["y"] * 10 + ["n"] * 15
    limits = np.array(binomtest(35, 50).proportion_ci())  # 35 agree, and 25 would by chance
    assert kappa(first, second, np.arange(50)) == approx((0.4, *(2 * limits - 1)))


@pytest.mark.parametrize("cancers", [10, 40])
def test_a_threshold_keeps_its_sensitivity_on_new_cancers(cancers):
    random, malignant = np.random.default_rng(0), np.arange(3 * cancers) < cancers
    samples = expit(random.standard_normal((400, len(malignant))) + malignant)
    thresholds = [threshold_for(sample, malignant, 0.9) for sample in samples]
    found = np.mean(expit(random.standard_normal((5000, 1)) + 1) >= thresholds)
    # Lowering it halfway to the next benign mass finds a few more.
    assert 0.89 < found < 0.93


@pytest.mark.parametrize(
    ("benign", "cancer", "threshold"),
    [(0.1, 0.5, 0.25), (0, 1, 0.5), (0, 0.8, 0.4), (0.9, 0.6, 0.6), (0, 0, 0)],
)
def test_a_threshold_lies_halfway_down_to_the_next_benign_mass(benign, cancer, threshold):
    """Odds of 1/9 and 1 meet at 1/3. A classifier that is certain gives exactly 0 and 1."""
    malignant = np.arange(20) < 10
    assert threshold_for(np.where(malignant, cancer, benign), malignant, 0.9) == approx(threshold)


@pytest.mark.parametrize("most_masses", [1, 4])
def test_intervals_hold_for_few_patients(most_masses):
    """A true 95% stays over 90% in 200 cohorts, by three standard errors."""
    covered = diagnostic_coverage(12, 12, most_masses, 0.85, 200)
    covered |= agreement_coverage(12, most_masses, 200)
    assert {name: share for name, share in covered.items() if share < 0.9} == {}
