import numpy as np
import pytest
from support import planted, real, reference

import helpers as h
from helpers.studies import movielens, pruning_sweep
from helpers.studies.pruning import prune
from helpers.studies.scoring import both_ways, study_score

NAMES = ["sample", *(pytest.param(name, marks=pytest.mark.real_data) for name in ["ml-100k", "ml-10m"])]


def exactly(value):
    return pytest.approx(value, abs=1e-9)


@pytest.fixture(scope="module", params=NAMES)
def case(request):
    return movielens.MovieLensStudy(h.load(real(request.param))), reference(request.param)


def test_partitions_are_rs(case):
    study, r = case
    assert (len(study.edx), len(study.validation)) == (r["edx"]["rows"], r["validation"]["rows"])
    assert study.rows_moved_back == r["rows_moved_back"]
    assert study.by_percentile.cutoffs == (
        r["percentile_pruning"]["movie_cutoff"],
        r["percentile_pruning"]["user_cutoff"],
    )
    for stage, name in [
        (study.first, "train_test"),
        (study.by_hand, "hard_pruned"),
        (study.by_percentile, "percentile_pruned"),
    ]:
        rows, expected = np.flatnonzero(stage.is_test), r["partitions"][name]
        assert (stage.rows_left, len(rows), rows.sum()) == (
            expected["table_rows"],
            expected["test"]["count"],
            expected["test"]["sum"],
        )


def test_effects_and_their_nas(case):
    study, r = case
    table = both_ways(movielens.unshrunk_results(study.split()))
    assert list(table.iloc[:, 0]) == exactly(
        [r["rmse_table"][name] for name in ["naive", "movie_effect_na_rm", "movie_and_user"]]
    )
    assert list(table["Rows left out"]) == [0, r["na_count"], r["na_count_movie_and_user"]]


def test_every_lambda_of_every_search(case):
    study, r = case
    first = study.split()
    curves = dict(
        zip(["stepwise_integer", "stepwise_tenths", "stepwise_hundredths"], movielens.tuner(first).stepwise())
    )
    curves["hard_pruned"] = movielens.tuned(study.split(study.by_hand), first.train.mean)[1]
    curves["percentile_pruned"] = movielens.tuned(study.split(study.by_percentile))[1]
    for name, curve in curves.items():
        assert list(curve.rmse[np.round(r["grids"][name]["lambdas"], 10)]) == exactly(r["grids"][name]["rmse"])
        assert curve.best == exactly(r["grids"][name]["best_lambda"])


def test_validation_both_ways(case):
    study, r = case
    final = study_score(movielens.tuned(study.split(study.by_percentile))[0], study.validation)
    assert final.on(final.known).rmse == exactly(r["final"]["validation_rmse"])
    assert final.unknown_rows == r["final"]["validation_rows_dropped"]
    assert final.rmse == exactly(r["validation_comparison"]["pruned"]["all_rows"])
    expected = r["validation_comparison"]["unpruned_refit_on_all_edx"]
    refit = h.Biases(expected["lambda"]).fit(study.edx)
    assert study_score(refit, study.validation).rmse == exactly(expected["all_rows"])
    assert h.evaluate(refit, study.validation).rmse == exactly(expected["all_rows_clipped"])


def test_the_order_of_asking_does_not_change_the_partitions(sample):
    eager, lazy = movielens.MovieLensStudy(sample, 7), movielens.MovieLensStudy(sample, 7)
    last = lazy.by_percentile.is_test
    assert np.array_equal(eager.first.is_test, lazy.first.is_test)
    assert np.array_equal(eager.by_percentile.is_test, last)


def test_the_sweep_agrees_with_pruning_by_hand():
    split = h.split(h.load(planted()))
    cell = pruning_sweep.sweep(split, [0, 20, 40]).query("items == 20 and users == 40").iloc[0]
    frame = split.train.to_frame()
    least = frame["item"].value_counts().quantile(0.2), frame["user"].value_counts().quantile(0.4)
    frame = frame[frame.groupby("item")["item"].transform("size") >= least[0]]
    frame = frame[frame.groupby("user")["user"].transform("size") >= least[1]]
    assert len(prune(split.train, *least)) == len(frame)
    score = h.evaluate(h.Biases(cell["penalty"]).fit(h.load(frame)), split.test, clip=False)
    assert list(cell[["study", "every_row", "share_scored"]]) == exactly(
        [score.on(score.known).rmse, score.rmse, score.known.mean()]
    )
