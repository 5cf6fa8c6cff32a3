"""The accuracy that the docs promise, on real ratings."""

import numpy as np
import pytest
from benchmarks import accuracy, robustness

import helpers as h

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(("name", "most"), [("filmtrust", 0.78), ("ml-100k", 0.862), ("sample", 0.815)])
def test_bayesian_mf_on_small_data(name, most):
    found = accuracy.small_data(name)
    assert found["rmse"] <= most
    assert all(0.88 <= found[users] <= 0.92 for users in ["inside, light users", "inside, heavy users"])


@pytest.mark.parametrize(
    ("name", "most"), [("ml-100k", 0.8793), ("ml-1m", 0.8168), ("douban", 0.7142), ("coat", 0.9995)]
)
def test_bayesian_mf_on_the_published_splits(name, most):
    train, test = robustness.published(name)
    assert h.evaluate(h.BayesianMF().fit(train), test).rmse <= most


@pytest.mark.parametrize("name", ["ml-100k", "ciaodvd", "ml-1m thinned"])
def test_no_split_leaves_a_factor_model_behind_the_effects(name):
    for row in robustness.rows(name):
        assert "!" not in row["SgdMF"] + row["BayesianMF"], row
        if row["split"] == "date, new items":  # these miss 88 to 92%, as docs/robustness.md says
            assert 85 < float(row["inside 90%"].partition("%")[0]) < 95, row
        else:
            assert "!" not in row["inside 90%"], row


def test_the_full_effects_model_on_1m():
    assert accuracy.effects("ml-1m")["gain"] >= 0.025


@pytest.mark.parametrize(("name", "least"), [("filmtrust", 1), ("ml-100k", 1.8), ("ml-1m", 1.8), ("sample", 1.8)])
def test_lists(name, least):
    found = accuracy.lists(name)
    assert found["nDCG over most popular"] >= least
    assert found["long tail: coverage"] >= 2
    assert found["long tail: nDCG"] >= 0.95


def test_folding_in_is_nearly_as_good_as_refitting():
    assert np.max(list(accuracy.folding_in("ml-100k").values())) <= 0.01
