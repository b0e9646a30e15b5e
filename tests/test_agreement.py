"""Two readers, or a reader and a run, on the same images."""

import shutil

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import mammoshape as ms

from drawing import disc, picture, save

SHAPE, LEFT, RIGHT = (120, 220), (60, 60), (60, 165)
RADII = np.arange(20, 36, 2)
CATEGORIES = ["2", "3", "4A", "5", "4", "3", "5", "2"], ["2", "4", "4c", "5", "5", "3", "4", "1"]


def figures(evidence):
    return evidence.metrics.set_index("metric").value.to_dict()


@pytest.fixture
def readers(tmp_path):
    """The second draws two pixels wider, lists masses backwards, and has copies of the images."""
    rows = [], []
    for n, radius in enumerate(RADII):
        pixels = picture(disc(radius, SHAPE, LEFT) | disc(18, SHAPE, RIGHT), seed=n)
        for side, name in enumerate("ab"):
            row = {"image": save(tmp_path / f"{name}/{name}{n}.png", pixels), "spacing_mm": 0.2}
            row["mask"] = save(
                tmp_path / f"{name}/mask{n}.png", disc(radius + 2 * side, SHAPE, LEFT)
            )
            row |= {"patient": n, "BI-RADS": CATEGORIES[side][n]}
            rows[side].append(
                row
                | {"birads_margin": ["ILL_DEFINED", "Indistinct"][side] if n % 2 else "spiculated"}
            )
    extra = save(tmp_path / "a/right.png", disc(18, SHAPE, RIGHT))
    rows[0].append(rows[0][0] | {"mask": extra})
    rows[0].append(
        rows[0][0]
        | {
            "image": save(tmp_path / "a/own.png", picture(disc(18, SHAPE, RIGHT), seed=50)),
            "mask": extra,
        }
    )
    for name, own in zip("ab", (rows[0], rows[1][::-1]), strict=True):
        pd.DataFrame(own).to_csv(tmp_path / name / "masses.csv", index=False)
    return tmp_path / "a/masses.csv", tmp_path / "b/masses.csv"


def test_masses_are_matched_by_overlap_and_compared(command, readers, tmp_path):
    options = "--features", "area_mm2,circularity", "--jobs", 1, "--out", tmp_path / "out"
    status, printed = command("agree", *readers, *options)
    assert status == 0
    assert "Left out 1 mass on an image that only a/masses.csv lists" in printed
    metrics = pd.read_csv(tmp_path / "out/metrics.csv")
    assert set(metrics.model) == {"a/masses.csv - b/masses.csv"}
    found = metrics.set_index("metric").value
    assert found[["pairs", "only_first", "only_second", "images"]].tolist() == [8, 1, 0, 8]
    # Against true discs, whose pixels have an area within half a percent of theirs.
    inner, outer = np.pi * (0.2 * RADII) ** 2, np.pi * (0.2 * (RADII + 2)) ** 2
    assert found["dice"] == approx(np.mean(2 * inner / (inner + outer)), abs=0.005)
    assert found["distance_mm"] == approx(0.4, abs=0.04)  # to a fifth of a pixel
    assert found["bias_area_mm2"] == approx(np.mean(inner - outer), rel=0.03)
    reach = 1.96 * np.std(inner - outer, ddof=1)
    limits = found[["lower_limit_area_mm2", "upper_limit_area_mm2"]] - np.mean(inner - outer)
    assert limits.tolist() == approx([-reach, reach], abs=0.5)  # mm², half a percent of an area
    assert found["icc_area_mm2"] == approx(
        2
        * np.cov(inner, outer)[0, 1]
        / (inner.var(ddof=1) + outer.var(ddof=1) + np.mean(inner - outer) ** 2),
        abs=0.005,
    )
    main = [[int(word[0]) for word in own] for own in CATEGORIES]
    assert found["kappa_category"] == approx(cohen_kappa_score(*main))
    assert found["weighted_kappa_category"] == approx(cohen_kappa_score(*main, weights="linear"))
    assert found["kappa_margin"] == 1
    assert len(pd.read_csv(tmp_path / "out/pairs.csv")) == 9
    assert "Bland" in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/figures/bland-altman.pdf").exists()


def test_an_image_listed_without_a_mass_counts_against_the_other(readers):
    table = pd.read_csv(readers[1])
    table.loc[0, "mask"] = None
    table.to_csv(readers[1], index=False)
    assert figures(ms.agree(*readers, jobs=0))["only_first"] == 2


@pytest.mark.parametrize(("shared_columns", "pairs"), [(3, 0), (5, 1)])
def test_masses_that_only_graze_each_other_are_no_pair(tmp_path, shared_columns, pairs):
    """Two squares of 40 pixels have a Dice of 0.1 when they share four columns."""
    for name, left in (("a", 10), ("b", 50 - shared_columns)):
        mask = np.zeros(SHAPE, bool)
        mask[10:50, left : left + 40] = True
        (tmp_path / f"{name}.csv").write_text(f"id,mask\n1,{save(tmp_path / f'{name}.png', mask)}")
    assert figures(ms.agree(tmp_path / "a.csv", tmp_path / "b.csv", jobs=0))["pairs"] == pairs


def test_masks_without_images_are_matched_by_id(readers):
    for path in readers:
        pd.read_csv(path)[:8].drop(columns="image").to_csv(path, index=False)
    assert figures(ms.agree(*readers, jobs=0))["pairs"] == 8
    pd.read_csv(readers[1]).assign(id=range(8)).to_csv(readers[1], index=False)
    with pytest.raises(ms.InputError, match="no image in common"):
        ms.agree(*readers, jobs=0)


def test_a_reader_against_a_search(tmp_path, sample):
    exams = ms.synthetic_exams(tmp_path / "exams") / "20240312"
    ms.analyze_cohort(exams, tmp_path / "results", jobs=0)
    rows = [
        {"image": exams / "L-CC.dcm", "mask": save(tmp_path / f"{kind}.png", mass.to_mask())}
        | {"reader_label": "malignant" if kind == "spiculated" else "benign"}
        for kind, mass in sample.masses.items()
    ]
    shutil.copy(tmp_path / "round.png", tmp_path / "imagined.png")
    rows.append({"image": exams / "R-CC.dcm", "mask": tmp_path / "imagined.png"})
    pd.DataFrame(rows).to_csv(tmp_path / "reader.csv", index=False)
    evidence = ms.agree(tmp_path / "reader.csv", tmp_path / "results", jobs=0)
    found = figures(evidence)
    assert [found[x] for x in ("pairs", "only_first", "only_second", "kappa_call")] == [3, 1, 0, 1]
    assert found["dice"] > 0.9
    assert evidence.cautions == ["Left out 3 masses on an image that only results lists."]


def test_words_as_readers_type_them_count_and_strange_ones_are_named(readers):
    said = (
        {"birads_margin": ["micro-lobulated", "Well defined"] * 4, "BI-RADS": ["III", "IVb"] * 4},
        {"birads_margin": ["microlobulated", "circumscribed"] * 4, "BI-RADS": ["3", "4"] * 4},
    )
    said[1]["birads_margin"][:2] = "glatt", "glatt"
    for path, words in zip(readers, said, strict=True):
        pd.read_csv(path)[:8].sort_values("patient").assign(**words).to_csv(path, index=False)
    evidence = ms.agree(*readers, jobs=0)
    found = figures(evidence)
    assert (found["kappa_margin"], found["kappa_category"]) == (1, 1)
    assert (found["pairs_of_kappa_margin"], found["pairs_of_kappa_category"]) == (6, 8)
    assert "leaves out 2 masses of b/masses.csv" in evidence.cautions[0]
    assert any("'glatt'" in note for note in evidence.notes)


def test_a_box_with_nothing_to_outline_is_a_disagreement(tmp_path):
    pixels = picture(disc(25, SHAPE, LEFT))
    pixels[:, 130:] = 0
    mass = {"image": save(tmp_path / "i.png", pixels), "x0": 28, "y0": 28, "x1": 92, "y1": 92}
    for name, rows in (("a", [mass]), ("b", [mass, mass | {"x0": 170, "x1": 200}])):
        pd.DataFrame(rows).to_csv(tmp_path / f"{name}.csv", index=False)
    evidence = ms.agree(tmp_path / "a.csv", tmp_path / "b.csv", jobs=0)
    found = figures(evidence)
    assert (found["pairs"], found["only_second"], found["matched_of_second"]) == (1, 1, 0.5)
    assert evidence.tables["flow"].masses.tolist() == [1, 2, 0, 1, 1]


def test_a_copy_of_a_runs_table_speaks_with_the_models_calls(readers, tmp_path):
    pd.read_csv(readers[1]).assign(label=[0, 1] * 4).to_csv(readers[1], index=False)
    ms.analyze_cohort(readers[1], tmp_path / "run", jobs=0)
    copy = shutil.copy(tmp_path / "run/results.csv", tmp_path / "b/copy.csv")
    original, copied = (figures(ms.agree(readers[1], x, jobs=0)) for x in (tmp_path / "run", copy))
    rows = pd.read_csv(copy).query("prediction != 'not assessable'")
    expected = cohen_kappa_score(rows.label, rows.prediction)
    assert [copied["kappa_call"], original["kappa_call"]] == approx([expected] * 2)
    assert expected < 1  # which the labels against themselves would give
