"""Which masses are one lesion, across views and years."""

import datetime
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import mammoshape as ms
from mammoshape.detection import as_detector
from mammoshape.exam.reading import Cutoff, read_together, score_of
from mammoshape.exam.sightings import Sighting, bundled_weights
from mammoshape.exam.view import View
from mammoshape.fingerprints import of_image

from drawing import disc, picture, save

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


def test_distance_and_size_decide_and_not_the_rank():
    cc, mlo = [seen(20), seen(80), seen(82, size=40)], [seen(80, size=38), seen(77), seen(24)]
    assert lesions(BOTH, cc, mlo) == [[(0, 0), (1, 2)], [(0, 1), (1, 1)], [(0, 2), (1, 0)]]


def test_a_mass_stays_single_when_unsure():
    assert lesions(BOTH, [seen(20)], [seen(90)]) == [[(0, 0)], [(1, 0)]]
    assert len(lesions(BOTH, [seen(50)], [seen(48), seen(52)])) == 3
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


def test_the_other_view_moves_the_threshold():
    weak, nothing = seen(50, p_mass=0.2), [seen(100, p_mass=0.01)]
    assert lesions(BOTH, [weak], nothing) == []
    assert lesions(BOTH, [weak], nothing, counts_pairs=False) == [[(0, 0)]]
    assert lesions(BOTH, [weak], []) == lesions(BOTH[:1], [weak]) == [[(0, 0)]]
    assert lesions(BOTH, [weak._replace(p_malignant=0.8)], nothing) == [[(0, 0)]]
    assert lesions(BOTH, [seen(50, p_mass=0.14)], [seen(50)]) == [[(0, 0), (1, 0)]]


def test_a_mass_that_is_not_assessable_does_not_score_as_harmless():
    weights, own = bundled_weights(), [[seen(50, p_malignant=p)] for p in (0.1, math.nan, 0.9)]
    reading = read_together([view("CC")] * 3, own, Cutoff(0.18, True), weights["pairing"])
    benign, unknown, malignant = (score_of(terms, weights["score"]) for terms in reading.terms)
    assert benign < unknown < malignant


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
    assert later["size_change_mm"] == pytest.approx((radius - 20) / 2, abs=0.1)
    # Twice the diameter is three doublings of the volume, in 300 days.
    assert later.get("doubling_days") == (pytest.approx(100, abs=1) if radius == 40 else None)


def test_pairs_and_scores_of_unseen_cbis_patients(data, tmp_path):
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
    assert right / in_both >= 0.8
    assert right / len(joins) >= 0.85
    malignant = np.isin(listed.image, truth.image[truth.label == "malignant"])
    assert roc_auc_score(malignant, images.score) >= 0.8
