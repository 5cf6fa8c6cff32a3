import numpy as np
import pytest
from support import planted

import helpers as h
from helpers.studies import Bump, bump


@pytest.mark.parametrize("bumped", [False, True])
@pytest.mark.parametrize("share", [0.01, 0.7])
def test_its_lists_match_sorting_every_cell(bumped, share):
    ratings, limits = h.load(planted(20, 300, 0.2)), (2.5, 3.5)
    model = h.Biases().fit(ratings)
    rule = Bump(model, share, limits)
    for user, own in rule.lists(ratings.user_ids, 40, bumped).groupby("user"):
        cells = (
            ratings.item_ids.difference(ratings["item"][ratings["user"] == user])
            .to_frame(name="item")
            .assign(user=user)
        )
        values = rule.predict(cells) if bumped else model.predict(cells).clip(*limits)
        assert list(own["item"]) == list(cells["item"].iloc[np.argsort(-values, kind="stable")[:40]])


@pytest.mark.parametrize("limits", [(-9, 9), (2.5, 5)])
@pytest.mark.parametrize("grid", [(1500, 1200), (100, 18_000)])
def test_with_too_many_cells_about_the_right_share_is_bumped(limits, grid, monkeypatch):
    ratings = h.load(planted(*grid, 0.1))
    model = h.TruncatedSVD(2).fit(ratings)
    exact = Bump(model, 0.05, limits)
    monkeypatch.setattr(bump, "MOST_CELLS", 200_000)
    rough, (users, items) = Bump(model, 0.05, limits), model._parts().vectors(np.arange(ratings.grid[0]))
    assert (exact.exact, rough.exact) == (True, False)
    bumped = rough.apply(users.astype(float) @ items.T, *np.indices(ratings.grid)) == ratings.mean
    assert bumped.sum() == pytest.approx(exact.cells, rel=0.1)
    assert rough.tied == pytest.approx(exact.tied, rel=0.1, abs=20)
