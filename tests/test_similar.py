import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import planted

import helpers as h


def correlations(ratings):
    frame = ratings.to_frame()
    liked = frame.pivot(index="user", columns="item", values="rating") >= frame["rating"].median()
    products = liked.cov(ddof=0) * len(liked)
    scales = np.sqrt(np.diag(products) + 10)
    return (products / np.outer(scales, scales)).clip(lower=0)


@given(st.integers(0, 99), st.integers(1, 30), st.sampled_from([0.05, 0.5]))
def test_similarity_is_the_shrunk_correlation_of_likes(seed, n, density):
    ratings = h.load(planted(60, 25, density, seed=seed))
    table, expected = h.similar(h.GlobalMean().fit(ratings), n=n), correlations(ratings)
    assert list(table) == ["of", "rank", "item", "title", "similarity"]
    for item in ratings.item_ids:
        own, others = table[table["of"] == item].query("similarity > 1e-12"), expected[item].drop(item)
        assert list(own["similarity"]) == pytest.approx(list(others[others > 1e-12].nlargest(n)))
        assert list(own["similarity"]) == pytest.approx(list(others[own["item"]]))


def test_a_list_from_a_stock_is_full_and_holds_no_item_twice():
    ratings = h.load(planted(60, 40, 0.08))
    stock = ratings.item_ids[::4]
    for item, own in h.similar(ratings, None, 20, among=stock).groupby("of"):
        assert sorted(own["item"]) == list(stock.difference([item]))
        assert list(own["similarity"]) == pytest.approx(list(correlations(ratings)[item][own["item"]]))
        assert own["similarity"].is_monotonic_decreasing


def test_toy_story_finds_its_sequel_and_not_the_bestsellers(sample):
    table = h.similar(h.Biases().fit(sample), "toy story")
    assert list(table) == ["rank", "item", "title", "similarity"]
    assert table["title"][0] == "Toy Story 2"
    assert not table["item"].isin(sample.item_counts.nlargest(10).index).any()
    pd.testing.assert_frame_equal(table, h.similar(sample, 1))
    pd.testing.assert_frame_equal(table, h.similar(sample, [1, "Fargo"])[:10].drop(columns="of"))


@pytest.mark.parametrize(
    ("item", "n", "message"),
    [("Toy Storry", 5, "nearest"), (-5, 5, "No item"), ("1917", 5, "No item"), (1, 0, "n must")],
)
def test_unclear_questions_are_refused(sample, item, n, message):
    with pytest.raises(ValueError, match=message):
        h.similar(sample, item, n)


def test_diversity_is_one_less_the_mean_similarity():
    train, test = h.split(h.load(planted(80, 30, 0.6)))
    lists, expected = h.recommend(h.Biases().fit(train), n=12), correlations(train)
    pairs = lists.merge(lists, on="user").query("item_x != item_y")
    pairs["similarity"] = expected.stack()[list(zip(pairs["item_x"], pairs["item_y"]))].to_numpy()
    found = h.evaluate_lists(lists, train, test)["diversity"]
    assert found == pytest.approx(1 - pairs.groupby("user")["similarity"].mean().mean())
