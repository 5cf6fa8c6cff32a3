import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GENRES, planted

import helpers as h
from helpers.evaluation.list_metrics import gini, intra_list_diversity
from helpers.lists.interest import interest_in
from helpers.lists.rerank import RERANKERS
from helpers.present.explorer import Explorer
from helpers.studies import feedback


@pytest.fixture(scope="module")
def split(sample):
    return h.split(sample)


@pytest.fixture(scope="module")
def model(split):
    return h.SgdMF().fit(split.train)


@given(st.integers(0, 99), st.integers(1, 40), st.sampled_from([h.GlobalMean(), h.Biases(), h.TruncatedSVD(2)]))
def test_plain_ranking_matches_sorting_every_prediction(seed, n, model):
    ratings = h.load(planted(12, 30, 0.6, seed=seed))
    lists, frame = h.recommend(model.fit(ratings), n=n, by="rating"), ratings.to_frame()
    for user in ratings.user_ids:
        unseen = ratings.item_ids.difference(frame.loc[frame["user"] == user, "item"])
        expected = unseen[np.argsort(-model.predict(user, unseen, clip=False), kind="stable")][:n]
        assert list(lists.loc[lists["user"] == user, "item"]) == list(expected)


def test_the_blend_matches_its_formula(model, split):
    train, users = split.train, np.arange(5)
    interest, seen = interest_in(train), train.matrix()[users]
    own, theirs = model.vectors(users)
    liking = 1 / (1 + np.exp(-(own @ theirs.T - np.median(train.values) + train.spread / 4) / (train.spread / 2)))
    scores = seen @ interest.item_vectors @ interest.item_vectors.T * liking * (seen.toarray() == 0)
    lists = h.recommend(model, train.user_ids[users])
    assert list(lists["item"]) == list(train.item_ids[np.argsort(-scores)[:, :10].ravel()])
    assert list(lists) == ["user", "rank", "item", "title", "predicted_rating"]
    assert lists["predicted_rating"].to_numpy() == pytest.approx(model.predict(lists["user"], lists["item"]))


def test_an_unknown_user_is_warned_of_and_gets_a_general_list(model):
    with pytest.warns(UserWarning, match="'nobody'"):
        assert len(h.recommend(model, ["nobody", "1"], reasons=1)) == 20


@pytest.mark.parametrize("method", RERANKERS)
def test_strength_zero_changes_nothing(model, method):
    pd.testing.assert_frame_equal(h.recommend(model, rerank=method, strength=0), h.recommend(model))


@given(st.integers(0, 99), st.sampled_from(RERANKERS), st.floats(0, 1))
def test_reranked_lists_are_unseen_distinct_and_as_long_as_possible(seed, method, strength):
    frame = planted(15, 14, 0.6, seed=seed)
    ratings = h.load(frame.assign(genres=np.array(GENRES)[frame["item"] // 10 % 4]))
    lists = h.recommend(h.Biases().fit(ratings), n=4, rerank=method, strength=strength)
    assert not pd.concat([lists, frame]).duplicated(["user", "item"]).any()
    assert len(lists) == np.minimum(4, ratings.n_items - ratings.user_counts).sum()


def test_each_reranker_buys_what_it_promises(model, split):
    plain = h.recommend(model)
    before = h.evaluate_lists(plain, *split)
    assert (
        h.evaluate_lists(h.recommend(model, rerank="mmr", strength=0.7), *split)["diversity"]
        > before["diversity"] + 0.05
    )
    boosted = h.recommend(model, rerank="long tail", strength=0.9)
    after = h.evaluate_lists(boosted, *split)
    assert after["coverage"] > 2 * before["coverage"]
    assert after["ndcg"] > 0.95 * before["ndcg"]
    assert list(h.recommend(model, [5], rerank="long tail", strength=0.9)["item"]) == list(
        boosted.query("user == 5")["item"]
    )

    def mix(frame):
        shares = split.train.genres.div(split.train.genres.sum(axis=1).clip(lower=1), axis=0)
        return shares.loc[frame["item"]].groupby(frame["user"].to_numpy()).mean()

    own = mix(split.train.to_frame())
    gaps = [
        (mix(lists) - own).abs().sum(axis=1).mean()
        for lists in (plain, h.recommend(model, rerank="genres", strength=0.8))
    ]
    assert gaps[1] < 0.7 * gaps[0]


def test_metrics_on_a_case_worked_by_hand():
    train = h.load(pd.DataFrame({"user": list("aabbc"), "item": [1, 2, 1, 3, 4], "rating": [1, 3, 3, 5, 3]}))
    test = h.load(pd.DataFrame({"user": list("aabb"), "item": [4, 9, 2, 4], "rating": [5, 3, 4, 1]}))
    lists = pd.DataFrame({"user": list("aab"), "rank": [1, 2, 1], "item": [3, 4, 4]})
    found, second = h.evaluate_lists(lists, train, test), 1 / np.log2(3)
    assert list(found[["ndcg", "recall", "novelty", "coverage"]]) == pytest.approx(
        [second / (1 + second) / 2, 0.25, np.log2(3), 0.5]
    )
    exposure = np.array([0, 0, 1, 2])
    assert found["gini"] == pytest.approx(np.abs(exposure[:, None] - exposure).mean() / (2 * exposure.mean()))
    assert not h.evaluate_lists(lists[:0], train, test).any()
    assert gini(np.ones(5)) == 0
    directions = np.array([[1, 0], [0, 1], [1, 0.0]])
    assert intra_list_diversity(np.array([[0, 1, 2], [0, -1, -1]]), directions) == pytest.approx([2 / 3, 0])


def test_a_new_user_is_understood(model):
    fan = h.recommend_new(model, {"the matrix": 5, "Alien (1979)": 5, "Star Wars: Episode IV - A New Hope": 5, 1: 1})
    assert "Star Wars: Episode V - The Empire Strikes Back" in set(fan["title"])
    assert not {"Matrix, The", "Alien", "Toy Story"} & set(fan["title"])
    assert "Toy Story" not in fan["because"].sum()
    assert fan["because"][fan["title"].str.contains("Empire")].iloc[0][0] == "Star Wars: Episode IV - A New Hope"
    assert (fan["low"] < fan["predicted_rating"]).all()


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        ({"Toy Stroy": 4}, "nearest are 'Toy Story \\(1995\\)'"),
        ({"Hamlet": 4}, "could be .*Hamlet \\(1996\\)"),
        ({"Toy Story": 9}, "from 0.5 to 5"),
        ({"Toy Story": 4, 1: 3}, "rated twice"),
    ],
)
def test_unclear_ratings_are_refused(model, ratings, message):
    with pytest.raises(ValueError, match=message):
        h.recommend_new(model, ratings)


def test_the_explorer_follows_its_controls(model):
    explorer = Explorer(model, {})
    explorer.search.value = "toy story 2"
    explorer.rate.click()
    assert explorer.ratings == {3114: 5}
    before = explorer.list.value
    explorer.diversity.value = 0.9
    assert before != explorer.list.value
    explorer.forget.click()
    assert explorer.ratings == {}


def test_the_simulation_shares_its_luck_and_weighting_corrects_the_bias(sample):
    world = feedback.World(sample)
    plain, again, boosted = (feedback.simulate(world, policy, 2, 1) for policy in ["Plain", "Plain", "Long tail"])
    pd.testing.assert_frame_equal(plain, again)
    assert (boosted["coverage"] > plain["coverage"]).all()
    assert feedback.sameness(np.array([[1, 1, 0], [0, 1, 1]], bool)) == pytest.approx(0.5)
    truth, logged, _, weighted = pd.DataFrame([feedback.selection_bias(world, seed) for seed in range(5)]).mean()
    assert abs(weighted - truth) < abs(logged - truth) / 4
