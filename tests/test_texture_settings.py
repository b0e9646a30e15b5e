"""Resampling and binning. The expected values are pyradiomics' own, with linear interpolation."""

import json

import numpy as np
import pytest
from pytest import approx

import mammoshape as ms

from drawing import disc, picture, read_csv, save

Y, X = np.mgrid[:90, :110]
PIXELS = 1000 + 300 * np.sin(X / 3.1) * np.cos(Y / 4.3) + 5 * ((X * 7 + Y * 13) % 23) + 2.3 * X
MASK = np.hypot((Y - 44.2) / 30, (X - 52.7) / 38) <= 1
COLUMNS = ["stat_mean", "glcm_contrast", "glrlm_run_entropy", "glszm_zone_percentage"]
COLUMNS += ["ngtdm_busyness", "ngldm_dependence_count_variance"]
PYRADIOMICS = [
    ({"bins": 16}, [1180.067426, 2.23124, 4.580694, 0.361352, 1.944254, 1.220484]),
    ({"bin_width": 25}, [1180.067426, 8.422603, 5.19209, 0.620218, 0.440869, 0.62239]),
    (
        {"bins": 64, "spacing": 0.17},
        [1179.197423, 49.737278, 5.944867, 0.822938, 0.037771, 0.34209],
    ),
    (
        {"bin_width": 40, "spacing": 0.07},
        [1179.874092, 1.139235, 5.318917, 0.146, 1.239575, 1.995759],
    ),
]


@pytest.mark.parametrize(("settings", "expected"), PYRADIOMICS)
def test_texture_is_pyradiomics(settings, expected):
    texture = ms.TextureSettings(**settings)
    row = ms.measure(PIXELS, MASK, COLUMNS, spacing=(0.1, 0.12), texture=texture)
    assert [row[name] for name in COLUMNS] == approx(expected, abs=1e-6)
    assert ms.TextureSettings.in_cell(str(texture)) == row.texture == texture


@pytest.mark.parametrize(
    ("settings", "spacing", "reason"),
    [
        ({"spacing": 0.2}, None, "needs the pixel size"),
        ({"spacing": 1e-4}, 0.1, "over 16,000,000 pixels"),
        ({"spacing": 50}, 0.1, "no pixel"),
        ({"bin_width": 0.01}, 0.1, "over 1024 levels"),
    ],
)
def test_what_cannot_be_computed_has_its_reason(settings, spacing, reason):
    row = ms.measure(PIXELS, MASK, "glcm", spacing=spacing, texture=ms.TextureSettings(**settings))
    assert reason in row.reasons["glcm_contrast"]


@pytest.mark.parametrize("wrong", [{"bins": 1}, {"bins": 8, "bin_width": 2}, {"spacing": -1}])
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(ms.InputError):
        ms.TextureSettings(**wrong)


def test_settings_follow_results_and_models(command, tmp_path):
    rows, mask = ["image,mask,label,patient,spacing_mm"], disc(25)
    save(tmp_path / "mask.png", mask)
    for n in range(14):
        save(tmp_path / f"{n}.png", picture(mask, noise=0.03 + 0.05 * (n % 2) + n / 500, seed=n))
        rows.append(f"{n}.png,mask.png,{n % 2},{n},0.1")
    (manifest := tmp_path / "m.csv").write_text("\n".join(rows[:11]))
    (tmp_path / "new.csv").write_text("\n".join([rows[0], *rows[11:]]))
    options, said = (
        ("--bin-width", 20, "--texture-spacing", 0.15),
        "bins of width 20.0; resampled to 0.15 mm",
    )
    run, model = tmp_path / "run", tmp_path / "m.onnx"
    assert "need texture features" in command("analyze", manifest, "--out", run, *options)[1]
    command("analyze", manifest, "--out", run, "--features", "texture", *options)
    assert {row["texture_settings"] for row in read_csv(run / "results.csv")} == {said}
    assert json.loads((run / "run.json").read_text())["settings"]["texture"] == said

    trained = ms.train(run / "results.csv", model, features="glcm_contrast,stat_variance")
    assert "resampling to 0.15 mm" in trained.methods
    loaded, image = ms.load_model(model), ms.read_image(tmp_path / "13.png", spacing=0.1)
    assert (str(loaded.texture), loaded.card.format_version) == (said, 2)
    row = ms.measure(image, mask, loaded.features, texture=loaded.texture)
    assert ms.analyze(image, mask, model).p_malignant == loaded.predict(row)
    with pytest.raises(ms.InputError, match=r"texture=model\.texture"):
        loaded.predict(ms.measure(image, mask, loaded.features))
    assert (
        "own texture"
        in command("analyze", manifest, "--out", run, "--model", model, "--bins", 8)[1]
    )

    usual = ms.train(manifest, features="glcm_contrast", jobs=0).model
    assert usual.card.format_version == 1
    both = ms.evaluate(tmp_path / "new.csv", [model, usual], jobs=0).tables["predictions"]
    expected = [ms.analyze(image, mask, each).p_malignant for each in (model, usual)]
    assert both[both.id == "mask_4"].p_malignant.tolist() == approx(expected, abs=1e-6)
