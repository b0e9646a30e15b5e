"""Which masses are one lesion, across views and years."""

import datetime
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import mammoshape as ms
from mammoshape.detection import as_detector
from mammoshape.exam.lesions import joint_probabilities
from mammoshape.exam.mark import Mark
from mammoshape.exam.pairing import EVIDENCE, evidence
from mammoshape.exam.priors import growth, likely_links
from mammoshape.exam.proposals import proposed_partner
from mammoshape.exam.scoring import Cutoff, read_together, score_of
from mammoshape.exam.sightings import Sighting, bundled_weights
from mammoshape.exam.view import View
from mammoshape.fingerprints import of_image

from drawing import dicom, disc, picture, save, save_dicom

DAY = datetime.date(2024, 1, 1)


def seen(behind, size=15, p_mass=0.7, p_malignant=0.2):
    return Sighting(p_mass, p_malignant, size, behind, 10, 110, (0.0,) * 11)


def view(projection, **facts):
    return View("", projection=projection, **{"patient": "P", "side": "L", "date": DAY} | facts)


def lesions(views, *sightings, counts_pairs=True):
    reading = read_together(
        views, sightings, Cutoff(0.18, counts_pairs), bundled_weights()["pairing"]
    )
    return sorted(sorted(lesion) for lesion in reading.lesions)


BOTH = [view("CC"), view("MLO")]


def test_the_evidence_on_a_pair_is_the_same_either_way_round():
    near = Sighting(0.9, size=10, behind=30, above=40, looks=(1, 0.5, 0.1))  # 50 mm from the nipple
    far = Sighting(0.2, size=20, behind=56, above=-42, looks=(3, 0.2, 0.3))  # 70 mm
    expected = {
        "distance": 20 / (120 + 40),
        "depth": 26,
        "size": math.log(2),
        "malignancy": 2,
        "words": 0.3 + 0.2,
        "weaker": math.log(1 / 4),
        "surer": math.log(9),
        "intercept": 1,
    }
    for pair in ((near, far), (far, near)):
        assert dict(zip(EVIDENCE, evidence(*pair), strict=True)) == pytest.approx(expected)


def test_distance_and_size_decide_and_not_the_rank():
    cc, mlo = [seen(20), seen(80), seen(82, size=40)], [seen(80, size=38), seen(77), seen(24)]
    assert lesions(BOTH, cc, mlo) == [[(0, 0), (1, 2)], [(0, 1), (1, 1)], [(0, 2), (1, 0)]]


def test_a_mass_stays_single_when_unsure():
    assert lesions(BOTH, [seen(20)], [seen(90)]) == [[(0, 0)], [(1, 0)]]
    assert len(lesions(BOTH, [seen(50)], [seen(48), seen(52)])) == 3
    assert len(lesions(BOTH, [seen(48), seen(52)], [seen(50)])) == 3
    assert len(lesions(BOTH, [seen(50)], [seen(math.nan)])) == 2


@pytest.mark.parametrize(
    "views",
    [
        [view("CC"), view("MLO", side="R")],
        [view("CC"), view("CC")],
        [view("CC"), view("MLO", modifier="spot")],
        [view("CC", side=""), view("MLO", side="")],
        [view("CC", patient=""), view("MLO", patient="")],
        [view("CC", date=None), view("MLO", date=None), view("MLO", date=None)],
    ],
)
def test_only_the_two_views_of_one_breast_are_paired(views):
    assert len(lesions(views, *[[seen(50)]] * len(views))) == len(views)


def test_a_repeated_view_joins_the_lesion():
    assert lesions([*BOTH, view("CC")], *[[seen(50)]] * 3) == [[(0, 0), (1, 0), (2, 0)]]


def test_repeated_views_never_join_two_masses_of_one_view():
    # The first CC's masses pair with one MLO each, and both of those with the second CC's mass.
    cc, views = [seen(44), seen(60)], [view(name) for name in ("CC", "MLO", "MLO", "CC")]
    assert lesions(views, cc, cc[:1], cc[1:], [seen(52)]) == [
        [(0, 0), (1, 0), (3, 0)],
        [(0, 1), (2, 0)],
    ]


def test_the_other_view_moves_the_threshold():
    weak, nothing = seen(50, p_mass=0.2), [seen(100, p_mass=0.01)]
    assert lesions(BOTH, [weak], nothing) == []
    assert lesions(BOTH, [weak], nothing, counts_pairs=False) == [[(0, 0)]]
    assert lesions(BOTH, [weak], []) == lesions(BOTH[:1], [weak]) == [[(0, 0)]]
    assert lesions(BOTH, [weak._replace(p_malignant=0.8)], nothing) == [[(0, 0)]]
    assert lesions(BOTH, [seen(50, p_mass=0.14)], [seen(50)]) == [[(0, 0), (1, 0)]]


def scores(views, *sightings):
    """With weights that make a score's odds those of the lesion, times `p_mass`."""
    joined = read_together(views, sightings, Cutoff(0.18, True), bundled_weights()["pairing"])
    return [score_of(terms, np.array([1, 1, 0])) for terms in joined.terms]


@pytest.mark.parametrize(
    ("found", "odds"),
    [
        ([seen(20, p_mass=0.9, p_malignant=0.2), seen(80, p_mass=0.5, p_malignant=0.8)], 4 * 0.5),
        ([seen(50, p_mass=0.5, p_malignant=math.nan)], 1 * 0.5),  # not assessable is not harmless
        ([seen(50, p_mass=0.1, p_malignant=0.2), seen(80, p_mass=0.05, p_malignant=0.8)], 0.1 / 4),
        ([], math.nan),
    ],
)
def test_the_score_is_of_the_most_suspicious_mass_or_else_the_best_candidate(found, odds):
    assert scores([view("CC")], found) == pytest.approx([odds / (1 + odds)], nan_ok=True)


def test_both_views_of_a_lesion_score_by_its_joint_probability():
    cc, mlo = seen(50, p_mass=1, p_malignant=0.9), seen(50, p_mass=0.5, p_malignant=0.5)
    assert scores(BOTH, [cc], [mlo]) == pytest.approx([3 / 4, 1.5 / 2.5])  # odds of 9 and 1 give 3


@pytest.mark.parametrize(
    ("one", "other", "name", "is_joined"),
    [
        ({}, {}, "A", True),
        ({}, {"side": "", "date": None}, "a", True),
        ({}, {"patient": "Q"}, "a", False),
        ({}, {"side": "R"}, "a", False),
        ({}, {"date": DAY.replace(year=2023)}, "a", False),
        ({"date": None, "visit": "2021"}, {"date": None, "visit": "2021"}, "a", True),
        ({"date": None, "visit": "2021"}, {"date": None, "visit": "2023"}, "a", False),
        ({}, {"date": None, "visit": "baseline"}, "a", False),
    ],
)
def test_a_joint_probability_is_of_one_breast_in_one_exam(one, other, name, is_joined):
    marks = [
        (view("CC", **one), Mark("", lesion="a")),
        (view("MLO", **other), Mark("", lesion=name)),
    ]
    joint = expit((logit(0.9) + logit(0.2)) / 2)
    expected = {0: joint, 1: joint} if is_joined else {0: 0.9, 1: 0.2}
    assert joint_probabilities(marks, [0.9, 0.2]) == pytest.approx(expected)


def test_a_users_link_joins_undated_files_of_two_dicom_studies():
    marks = [(view("CC", date=None, visit=uid), Mark("", lesion="link-1")) for uid in "ab"]
    assert joint_probabilities(marks, [0.9, 0.5]) == pytest.approx({0: 0.75, 1: 0.75})


def last_change(*exams):
    """Each exam is its diameters by projection, a year after the one before."""
    marks = [
        (view(projection, date=datetime.date(2021 + year, 1, 1)), Mark("", lesion="a"))
        for year, exam in enumerate(exams)
        for projection in exam
    ]
    return growth(marks, [size for exam in exams for size in exam.values()])[len(marks) - 1]


@pytest.mark.parametrize(("projections", "limit"), [(["CC"], 1.37), (["CC", "MLO"], 1.25)])
def test_the_limits_of_measurement_error_are_those_of_the_manual(projections, limit):
    under, over = limit - 0.01, limit + 0.01  # the manual rounds to whole percent
    ratios = {1 / over: "shrank", 1 / under: "within", under: "within", over: "grew"}
    for ratio, word in ratios.items():
        change = last_change(dict.fromkeys(projections, 10), dict.fromkeys(projections, 10 * ratio))
        assert change["size_change"].split()[0] == word


def test_growth_is_since_the_previous_exam_and_on_the_views_that_both_have():
    change = last_change({"CC": 3}, {"CC": 10, "MLO": 30}, {"CC": 20, "ML": 5})
    assert (change["earlier_date"], change["size_change_mm"], change["doubling_days"]) == (
        "2022-01-01",
        pytest.approx(10),
        pytest.approx(365 / 3),  # twice the diameter is three doublings of the volume
    )


def test_a_spot_view_that_only_its_header_names_is_not_compared_with_a_plain_one(tmp_path):
    lines = ["image,mask,patient,lesion"]
    for name, radius, year, paddle in (
        ("a", 20, 2020, ""),
        ("b", 20, 2021, ""),
        ("c", 40, 2021, "SPOT"),
    ):
        tags = {"StudyDate": f"{year}0101", "ViewPosition": "CC", "PaddleDescription": paddle}
        mask = disc(radius, (140, 140))
        save_dicom(tmp_path / f"{name}.dcm", dicom(picture(mask), PixelSpacing=[0.25] * 2, **tags))
        save(tmp_path / f"{name}.png", mask)
        lines.append(f"{name}.dcm,{name}.png,P1,1")
    (tmp_path / "m.csv").write_text("\n".join(lines))
    assert ms.analyze_cohort(tmp_path / "m.csv", jobs=0)["size_change_mm"][1] == pytest.approx(0)


def test_an_earlier_lesion_is_known_by_its_place_in_a_breast_that_lay_shorter():
    now, then = seen(90)._replace(length=150, above=0), seen(60)._replace(length=100, above=0)
    as_deep_as_now, tiny = then._replace(behind=90), then._replace(size=3)
    earlier = [{"L CC": as_deep_as_now}, {"L CC": tiny}, {"R CC": then}, {"L CC": then}]
    assert likely_links([{"L CC": now}], earlier) == [(0, 3)]
    assert likely_links([{"L CC": now}], earlier[:3]) == []


@pytest.mark.parametrize(
    ("other", "is_proposed"),
    [
        (view("MLO"), True),
        (view("CC", date=DAY.replace(year=2023)), True),
        (view("MLO", date=DAY.replace(year=2023)), False),
        (view("MLO", patient="Q"), False),
    ],
)
def test_the_viewer_proposes_the_partner_that_a_run_would_choose(other, is_proposed):
    own = view("CC")
    marked = {(own.id, "a"): seen(20), (own.id, "b"): seen(80)}
    marked |= {(other.id, "b"): seen(78), (other.id, "a"): seen(22)}
    for name in "ab":
        proposed = proposed_partner({own.id: own, other.id: other}, marked, (own.id, name))
        assert proposed == ((other.id, name) if is_proposed else None)


masses = st.lists(
    st.builds(seen, st.floats(0, 110), st.floats(5, 40), st.floats(0.3, 1)), max_size=4
)


@given(masses, masses, masses)
def test_each_mass_is_in_one_lesion_which_has_one_mass_a_view(cc, mlo, again):
    found = lesions([*BOTH, view("CC")], cc, mlo, again)
    everything = [(i, rank) for i, own in enumerate((cc, mlo, again)) for rank in range(len(own))]
    assert sorted(each for lesion in found for each in lesion) == everything
    assert all(len({i for i, _ in lesion}) == len(lesion) for lesion in found)


@pytest.mark.parametrize(
    ("radius", "words"), [(40, "grew"), (22, "within measurement error"), (12, "shrank")]
)
def test_a_manifests_lesion_over_two_dates(tmp_path, radius, words):
    lines = ["image,mask,patient,lesion,date,spacing_mm"]
    for date, size in (("2021-01-01", radius), ("2020-03-07", 20)):
        save(tmp_path / f"{date}.png", picture(mask := disc(size, (140, 140))))
        save(tmp_path / f"{date}-mask.png", mask)
        lines.append(f"{date}.png,{date}-mask.png,P1,1,{date},0.25")
    (tmp_path / "m.csv").write_text("\n".join(lines))
    later, earlier = ms.analyze_cohort(tmp_path / "m.csv", jobs=0).to_dict("records")
    assert (later["earlier_date"], earlier["size_change"]) == ("2020-03-07", "")
    assert later["size_change"].startswith(words)
    # A drawn disc's area is exact only to a few pixels, hence both tolerances.
    assert later["size_change_mm"] == pytest.approx((radius - 20) / 2, abs=0.1)
    # Twice the diameter is three doublings of the volume, in 300 days.
    assert later.get("doubling_days") == (pytest.approx(100, abs=1) if radius == 40 else None)


def test_pairs_and_scores_of_held_out_cbis_patients(data, tmp_path):
    root, known = data / "cbis-films", set(as_detector("auto").training_fingerprints)
    truth = pd.read_csv(root / "masses.csv")
    truth = truth[
        truth.groupby("patient").image.transform(
            lambda own: known.isdisjoint(of_image(ms.read_image(root / own.iloc[0]).pixels))
        )
    ].assign(image=lambda table: f"{root}/" + table.image)
    listed = truth[["image", "patient", "side", "view", "spacing_mm"]].drop_duplicates()
    listed.to_csv(tmp_path / "images.csv", index=False)
    found = ms.analyze_cohort(tmp_path / "images.csv")
    images = pd.DataFrame(found.attrs["images"])

    def lesion_under(row):
        own = truth[
            (truth.patient == row.patient)
            & (truth.side == row.side)
            & (truth["view"] == row["view"])
        ]
        x, y = (row.x0 + row.x1) / 2, (row.y0 + row.y1) / 2
        return next(
            iter(own.lesion[(own.x0 <= x) & (x < own.x1) & (own.y0 <= y) & (y < own.y1)]), ""
        )

    found["true"] = found.apply(lesion_under, axis=1)
    in_both = (found[found.true != ""].groupby("true")["view"].nunique() == 2).sum()
    joins = [set(own) for _, own in found.groupby("lesion").true if len(own) == 2 and any(own)]
    right = sum(len(each) == 1 for each in joins)
    # The manual has 0.94, 0.94 and 0.845. On 65 lesions, a few may change sides on another CPU.
    assert right / in_both >= 0.8
    assert right / len(joins) >= 0.85
    malignant = np.isin(listed.image, truth.image[truth.label == "malignant"])
    assert roc_auc_score(malignant, images.score) >= 0.8
