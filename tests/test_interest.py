"""Default lists are personal where the ratings justify it, and the bestsellers where they do not."""

import numpy as np
import pandas as pd
import pytest
from benchmarks import list_quality, robustness, shapes

import helpers as h
from helpers.lists import interest


def clubs(users, items, size, each):
    """Everyone rates a few items, all from their own club of `size` items."""
    rng = np.random.default_rng(0)
    user = np.arange(users).repeat(each)
    item = user % (items // size) * size + rng.integers(size, size=len(user))
    return h.load(pd.DataFrame({"user": user, "item": item, "rating": 1}).drop_duplicates())


@pytest.mark.parametrize("name", ["thumbs", "continuous", "shop", "tiny"])
def test_where_choices_are_impersonal_interest_is_popularity(name):
    model = h.GlobalMean().fit(h.load(shapes.make(name)))
    pd.testing.assert_frame_equal(h.recommend(model, by="interest"), h.recommend(model, by="popularity"))


@pytest.mark.parametrize(("users", "items", "most_with_patterns"), [(200, 60, 2**14), (9000, 18_000, 100)])
def test_clubs_are_found_by_patterns_or_by_neighbours(users, items, most_with_patterns, monkeypatch):
    monkeypatch.setattr(interest, "MOST_ITEMS", most_with_patterns)
    ratings = clubs(users, items, 12, 6)
    lists = h.recommend(h.GlobalMean().fit(ratings), ratings.user_ids[:200], n=2, reasons=1)
    assert (lists["item"] // 12 == lists["user"] % (items // 12)).mean() > 0.95
    assert lists["because"].map(len).mean() > 0.95


def test_a_blend_asks_about_few_items_of_a_large_catalogue():
    class Counting:
        asked = 0

        def predict(self, users, items):
            self.asked += len(users)
            return np.full(len(users), 4.5)

    ratings, model = h.load(shapes.make("shop")), Counting()
    assert len(h.recommend(model, ratings.user_ids[:1000], train=ratings)) == 10_000
    assert model.asked < 1000 * ratings.n_items / 200


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["ml-1m thinned", "ciaodvd", "filmtrust", "douban", "InstEval"])
@pytest.mark.filterwarnings("ignore:.*general list")
def test_default_lists_match_the_most_popular_on_every_split(name):
    for _, train, test in robustness.splits(robustness.load(name)):
        model, users = h.Biases().fit(train), list_quality.askers(test)
        ours, plain = (
            list_quality.ndcg(h.recommend(model, users, by=by), train, test) for by in ("blend", "popularity")
        )
        assert h.compare(ours, plain).sign >= 0


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["ml-100k", "filmtrust", "InstEval"])
def test_default_lists_reach_a_tuned_ease(name):
    train, test = h.split(robustness.load(name))
    ours, users = h.recommend(h.SgdMF().fit(train)), list_quality.askers(test)
    rival = list_quality.tuned_ease(train, users)
    assert list_quality.ndcg(ours, train, test).mean() >= list_quality.ndcg(rival, train, test).mean()
