import numpy as np
import pandas as pd
import pytest
from support import planted, real, reference

import helpers as h
from helpers.studies import filmtrust
from helpers.studies.bump import Bump

pytestmark = pytest.mark.filterwarnings("ignore:.*fall back")

R = reference("filmtrust")


def dense(model):
    grid = np.meshgrid(model.train.user_ids, model.train.item_ids, indexing="ij")
    return model.predict(*map(np.ravel, grid), clip=False).reshape(model.train.grid)


def test_funk_svd_matches_r_on_a_small_matrix():
    case = R["funk_svd_small_case"]
    cells = pd.DataFrame(case["x"], dtype=float).stack().rename_axis(["user", "item"]).rename("rating").reset_index()
    ratings = h.load(cells.fillna(0)).take(cells["rating"].notna().to_numpy())
    model = h.FunkSVD(2, h.Biases(1e18, centre=0), unit=1).fit(ratings)
    assert model.user_factors.to_numpy()[:4] == pytest.approx(np.array(case["u"][:4]), abs=1e-12)
    assert model.item_factors.to_numpy() == pytest.approx(np.array(case["v"]), abs=1e-12)


@pytest.mark.parametrize("rank", [1, 5, 500])
def test_svd_matches_the_dense_computation(rank):
    ratings = h.load(planted(40, 30))
    matrix = ratings.to_frame().pivot(index="user", columns="item", values="rating").to_numpy()
    baseline = np.nanmean(matrix, 1)[:, None] + np.nanmean(matrix, 0) - np.nanmean(matrix)
    left, values, right = np.linalg.svd(np.nan_to_num(matrix - baseline), full_matrices=False)
    expected = baseline + left[:, :rank] * values[:rank] @ right[:rank]
    assert dense(h.TruncatedSVD(rank, filmtrust.baseline()).fit(ratings)) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("limits", [(1, 5), (2.5, 5), (-9, 9), (3, 3.1)])
@pytest.mark.parametrize("share", [0.0001, 0.01, 0.3, 0.999])
def test_the_bump_matches_a_stable_sort_of_the_whole_matrix(limits, share):
    train = h.split(h.load(planted(60, 50, 0.06)), 0.3).train
    model = h.TruncatedSVD(3, filmtrust.baseline()).fit(train)
    rated = np.outer(train.user_counts, train.item_counts) > 0
    expected = np.where(rated, dense(model).clip(*limits).round(10), np.nan).ravel("F")
    expected[np.argsort(expected, kind="stable")[: int(share * rated.size)]] = train.mean
    bumped = Bump(model, share, limits).apply(dense(model), *np.indices(train.grid))
    assert bumped[rated] == pytest.approx(expected.reshape(train.grid, order="F")[rated], abs=1e-9)


def test_the_bump_works_on_a_huge_scale():
    train = h.load(planted(60, 50).assign(rating=lambda frame: 1e6 * frame["rating"]))
    model = h.TruncatedSVD(3).fit(train)
    bumped = Bump(model, 0.1, train.scale).apply(dense(model), *np.indices(train.grid))
    assert (bumped == train.mean).sum() == 0.1 * bumped.size


def test_funk_svd_stays_stable_when_one_item_has_very_many_ratings():
    train, test = h.split(h.load(planted(30_000, 6, 0.9).assign(rating=lambda frame: 4 * frame["rating"])))
    model = h.FunkSVD(1, unit=1).fit(train)
    assert model.steps_shortened
    assert h.evaluate(model, test).rmse < h.evaluate(h.GlobalMean().fit(train), test).rmse


@pytest.fixture(scope="module")
def filmtrust_ratings():
    return h.load(real("filmtrust"))


@pytest.mark.real_data
def test_seed_one_matches_r(filmtrust_ratings):
    train, test = filmtrust.split(filmtrust_ratings)
    assert (len(train), len(test), test.to_frame()["user"].sum()) == (R["n_train"], R["n_test"], R["test_user_id_sum"])
    models = {name: model.fit(train) for name, model in filmtrust.models(train).items()}
    table = filmtrust.results(models, test)
    assert list(table.iloc[:, 0]) == pytest.approx(
        [R["rmse"][name] for name in ["global_mean", "baseline", "svd", "funk_svd"]], abs=1e-9
    )
    assert table.loc["SVD", "Rows left out"] == R["test_cells_nan"]
    assert table.loc["SVD", "Every row"] == pytest.approx(R["variants"]["svd"]["all_rows_clip_true_scale"], abs=1e-9)
    assert list(models["SVD"].singular_values) == pytest.approx(R["singular_values_first_11"][:10], abs=1e-8)
    assert [len(curve) for curve in models["Funk SVD"].history] == R["funk_svd"]["epochs_per_feature"]
    for name, key in [("SVD", "svd"), ("Funk SVD", "funk_svd")]:
        bump, expected = Bump(models[name], 0.01, filmtrust.clip_range(train)), R["diversity"][key]
        score = bump.score(test)
        assert score.on(score.known).rmse == pytest.approx(R["rmse"][f"{key}_diversity"], abs=1e-9)
        assert (bump.cells, bump.tied) == (expected["cells_bumped"], expected["cells_tied_at_floor"])
        before, after = (bump.lists(train.user_ids[train.user_counts > 0], 10, bumped) for bumped in (False, True))
        changed = before["user"][before["item"] != after["item"]]
        assert changed.nunique() == expected["users_top_10_changed_unseen_items"]
        assert after["item"].nunique() == expected["distinct_items_in_top_10_after"]


@pytest.mark.real_data
def test_twenty_seeds_match_r(filmtrust_ratings):
    tables = []
    for train, test in (filmtrust.split(filmtrust_ratings, seed) for seed in range(1, 21)):
        models = {name: model.fit(train) for name, model in filmtrust.models(train).items() if name != "Funk SVD"}
        tables.append(filmtrust.results(models, test))
    runs = pd.concat(tables).groupby("Model")["Study’s way"]
    for name, key in [("SVD", "svd"), ("Baseline", "baseline"), ("Mean", "global_mean")]:
        expected = R["twenty_seeds"][key]
        assert (runs.mean()[name], runs.std()[name]) == pytest.approx((expected["mean"], expected["sd"]), abs=1e-9)
