import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from support import GENRES, planted
from threadpoolctl import threadpool_limits

import helpers as h
from helpers.lists import recommend as recommending
from helpers.lists.rankings import RANKINGS
from helpers.lists.rerank import RERANKERS


@pytest.fixture(scope="module")
def split(sample):
    return h.split(sample)


@pytest.fixture(scope="module")
def model(split):
    return h.SgdMF().fit(split.train)


def with_genres(frame):
    return h.load(frame.assign(genres=np.array(GENRES)[frame["item"] // 10 % 4], timestamp=10**9 + frame.index))


def unseen(ratings, user):
    return ratings.item_ids.difference(ratings["item"][ratings["user"] == user])


@given(st.integers(0, 99), st.integers(1, 140), st.sampled_from([h.GlobalMean(), h.Biases(), h.TruncatedSVD(2)]))
def test_plain_ranking_matches_sorting_every_prediction(seed, n, model):
    ratings = h.load(planted(12, 150, 0.4, seed=seed))
    lists = h.recommend(model.fit(ratings), n=n, by="rating", scores=True)
    for user, own in lists.groupby("user"):
        predicted = pd.Series(model.predict(user, items := unseen(ratings, user), clip=False), items)
        assert list(own["score"]) == pytest.approx(list(predicted.nlargest(n)), abs=1e-5)
        assert list(own["score"]) == pytest.approx(list(predicted[own["item"]]), abs=1e-5)


@pytest.mark.parametrize("by", ["popularity", "rating"])
def test_ties_go_to_the_lower_id(by):
    ratings = h.load(planted(12, 300, 0.3))
    worth = ratings.item_counts * (by == "popularity")
    for user, own in h.recommend(h.GlobalMean().fit(ratings), n=40, by=by).groupby("user"):
        assert list(own["item"]) == list(
            worth[unseen(ratings, user)].sort_values(ascending=False, kind="stable").index[:40]
        )


def test_the_blend_is_interest_times_liking_over_every_item(model, split):
    train, users = split.train, [1, 2, 15, 30, 547]
    every = h.recommend(model, users, n=10**6, by="interest", scores=True)
    assert len(every) == (train.n_items - train.user_counts[users]).sum()
    surprise = (model.predict(every, clip=False) - train.mean) / (train.sd / 2)
    every["score"] *= expit(surprise + logit((train["rating"] >= train["rating"].median()).mean()))
    expected = every.sort_values(["user", "score"], ascending=[True, False]).groupby("user").head(10)
    lists = h.recommend(model, users, scores=True)
    assert list(lists["item"]) == list(expected["item"])
    assert list(lists["score"]) == pytest.approx(list(expected["score"]), rel=1e-4)
    assert list(lists) == ["user", "rank", "item", "title", "predicted_rating", "score"]
    assert list(lists["predicted_rating"]) == pytest.approx(model.predict(lists))


def test_an_unknown_user_is_warned_of_and_gets_a_general_list(model):
    for rerank in [None, *RERANKERS]:
        with pytest.warns(UserWarning, match="'nobody'") as caught:
            lists = h.recommend(model, ["nobody", "1"], reasons=1, rerank=rerank)
        assert caught[0].filename == __file__
        assert list(lists["user"]) == ["nobody"] * 10 + ["1"] * 10
        assert list(lists["item"][10:]) == list(h.recommend(model, 1, rerank=rerank)["item"])


@pytest.mark.parametrize("method", RERANKERS)
@pytest.mark.parametrize("by", RANKINGS)
def test_strength_zero_changes_nothing(method, by):
    model = h.Biases().fit(with_genres(planted(40, 200)))
    pd.testing.assert_frame_equal(h.recommend(model, by=by, rerank=method, strength=0), h.recommend(model, by=by))


@given(
    st.integers(0, 99),
    st.sampled_from(RANKINGS),
    st.sampled_from([None, *RERANKERS]),
    st.floats(0, 1),
    st.none() | st.sets(st.integers(0, 13)),
)
def test_lists_are_in_stock_unseen_distinct_and_as_long_as_possible(seed, by, method, strength, places):
    ratings = with_genres(planted(15, 14, 0.6, seed=seed))
    stock = ratings.item_ids if places is None else ratings.item_ids[sorted(places)]
    options = {"n": 4, "by": by, "rerank": method, "strength": strength, "among": None if places is None else stock}
    model = h.Biases().fit(ratings)
    lists = h.recommend(model, reasons=1, **options)
    assert lists["item"].isin(stock).all()
    assert not pd.concat([lists, ratings.to_frame()]).duplicated(["user", "item"]).any()
    assert len(lists) == sum(min(4, len(unseen(ratings, user).intersection(stock))) for user in ratings.user_ids)
    if method != "long tail":
        new, left = h.recommend_new(model, {10: 3}, **options), stock.difference([10])
        assert len(new) == len(left.intersection(new["item"])) == min(4, len(left))


def test_a_stock_keeps_the_order_of_the_whole_list(model):
    whole = h.recommend(model, 15, n=500)
    stock = whole["item"][::25]
    assert list(h.recommend(model, 15, among=set(stock))["item"]) == list(stock[:10])


def test_a_stock_takes_titles_and_text_and_says_what_it_does_not_know(model):
    with pytest.warns(UserWarning, match="1 item.*'Nonesuch'"):
        assert set(h.recommend(model, 1, among=["Fargo", "2", "Nonesuch"])["item"]) == {608, 2}
    with pytest.raises(ValueError, match="among must hold ids"):
        h.recommend(model, 1, among=[True, False])


@pytest.mark.parametrize("by", RANKINGS)
def test_unrated_items_are_listed_only_when_in_stock(by):
    titles = pd.DataFrame({"item": np.arange(10, 900, 10)}).assign(
        title=lambda frame: "No. " + frame["item"].astype(str)
    )
    model = h.Biases().fit(h.load(planted(30, 20).assign(timestamp=lambda frame: 10**9 + frame.index), items=titles))
    assert h.recommend(model, n=50, by=by)["item"].max() == 200
    assert set(h.recommend(model, 1, by=by, among=[500, 510])["item"]) == {500, 510}


def test_each_reranker_buys_what_it_promises(model, split):
    plain = h.recommend(model)
    before = h.evaluate_lists(plain, *split)
    varied = h.evaluate_lists(h.recommend(model, rerank="mmr", strength=0.8), *split)
    assert varied["diversity"] > before["diversity"] + 0.04
    after = h.evaluate_lists(h.recommend(model, rerank="long tail", strength=0.9), *split)
    assert after["coverage"] > 2 * before["coverage"]
    assert after["ndcg"] > 0.95 * before["ndcg"]

    def mix(frame):
        shares = split.train.genres.div(split.train.genres.sum(axis=1).clip(lower=1), axis=0)
        return shares.loc[frame["item"]].groupby(frame["user"].to_numpy()).mean()

    own, calibrated = mix(split.train.to_frame()), h.recommend(model, rerank="genres", strength=0.8)
    assert (mix(calibrated) - own).abs().sum(axis=1).mean() < 0.7 * (mix(plain) - own).abs().sum(axis=1).mean()


def test_marginal_relevance_matches_its_definition(model):
    scores = h.recommend(model, 15, n=75, scores=True).set_index("item")["score"]
    left, picks = (scores - scores.min()) / np.ptp(scores), []
    likeness = h.similar(model, scores.index, 75, scores.index).pivot(index="item", columns="of", values="similarity")
    for _ in range(5):
        picks.append((0.2 * left - 0.8 * likeness[picks].max(axis=1).fillna(0)[left.index]).idxmax())
        left = left.drop(picks[-1])
    assert list(h.recommend(model, 15, n=5, rerank="mmr", strength=0.8)["item"]) == picks


@pytest.mark.parametrize("options", [{"by": "random"}, {"rerank": "mmr"}, {"rerank": "long tail", "strength": 0.9}])
@pytest.mark.parametrize("group", [8192, 20])
def test_a_list_is_the_same_whoever_else_is_asked_about(model, options, group, monkeypatch):
    monkeypatch.setattr(recommending, "GROUP", group)
    everyone, users = h.recommend(model, **options).set_index("user")["item"], [600, 5, 77, 5]
    assert list(h.recommend(model, users, **options)["item"]) == list(everyone[users])


def test_random_lists_differ_between_people_and_favour_no_item():
    model = h.GlobalMean().fit(h.load(planted(2000, 40, 0.1)))
    assert len({tuple(h.recommend(model, user, by="random")["item"]) for user in model.train.user_ids[:5]}) == 5
    shown = h.recommend(model, by="random")["item"].value_counts()
    assert len(shown) == 40
    assert shown.std() < 1.3 * np.sqrt(shown.mean())


def test_trending_counts_the_newest_tenth_and_then_everything():
    frame = planted(30, 40).assign(timestamp=lambda frame: 10**9 + np.arange(len(frame)))
    frame["new"] = frame["timestamp"] >= frame["timestamp"].quantile(0.9)
    order = frame.groupby("item")["new"].agg(["sum", "size"]).sort_values(["sum", "size"], ascending=False).index
    model = h.GlobalMean().fit(frame.drop(columns="new"))
    assert list(h.recommend_new(model, {}, n=40, by="trending")["item"]) == list(order)
    with pytest.raises(ValueError, match="needs times"):
        h.recommend(h.GlobalMean().fit(planted(9, 9)), by="trending")


class Duck:
    def predict(self, users, items):
        return 2 + np.cos(np.asarray(users) * np.asarray(items) / 7)


class Subclass(h.Model):
    predict = Duck.predict


@pytest.mark.parametrize("kind", [Duck, Subclass])
def test_any_model_is_ranked_by_its_own_predict(kind):
    ratings = h.load(planted(20, 90))
    mine, train = (Duck(), ratings) if kind is Duck else (Subclass().fit(ratings), None)
    for user, own in h.recommend(mine, by="rating", train=train).groupby("user"):
        assert list(own["item"]) == sorted(unseen(ratings, user), key=lambda item: -Duck().predict(user, item))[:10]
    pd.testing.assert_frame_equal(h.similar(mine, 10, train=train), h.similar(ratings, 10))


def test_a_wrapped_model_gives_the_same_blend(model):
    class Wrapper:
        def predict(self, users, items):
            return model.predict(users, items, clip=False)

    users = model.train.user_ids[:30]
    pd.testing.assert_frame_equal(h.recommend(Wrapper(), users, train=model.train), h.recommend(model, users))


def test_lists_depend_on_neither_saving_nor_the_threads(model, tmp_path):
    model.save(tmp_path / "model")
    with threadpool_limits(1):
        again = h.recommend(h.load_model(tmp_path / "model"), scores=True)
    pd.testing.assert_frame_equal(again, h.recommend(model, scores=True), check_exact=True)


def test_lists_follow_an_update():
    model = h.Biases().fit(h.load(planted(60, 40)))
    first = h.recommend(model, 1)["item"][0]
    model.update(pd.DataFrame({"user": [1, *range(10, 70)], "item": [first] + [999] * 60, "rating": 5.0}))
    with warnings.catch_warnings(action="error"):
        lists = h.recommend(model, [1, 69], n=40).set_index("user")["item"]
    assert lists[1].iloc[0] == 999
    assert first not in set(lists[1])


@pytest.mark.parametrize("rows", [[(1, 1, 3)], [(1, 1, 3), (2, 2, 3)], [(1, 1, 1), (1, 2, 5)], [(1, 1, 0), (2, 1, 1)]])
@pytest.mark.parametrize("by", sorted(set(RANKINGS) - {"trending"}))
def test_the_least_data_gives_what_lists_it_can(rows, by):
    ratings = h.load(pd.DataFrame(rows, columns=["user", "item", "rating"]))
    model = h.Biases().fit(ratings)
    assert len(h.recommend(model, by=by, rerank="mmr", reasons=1)) == np.prod(ratings.grid) - len(rows)
    assert h.recommend(model, [], by=by, rerank="long tail").empty
    assert h.similar(model).empty


def test_a_new_user_is_understood(model):
    fan = h.recommend_new(model, {"the matrix": 5, "Alien (1979)": 5, "Star Wars: Episode IV - A New Hope": 5, 1: 1})
    assert "Star Wars: Episode V - The Empire Strikes Back" in set(fan["title"])
    assert not {"Matrix, The", "Alien", "Toy Story"} & set(fan["title"])
    assert "Toy Story" not in fan["because"].sum()
    assert fan["because"][fan["title"].str.contains("Empire")].iloc[0][0] == "Star Wars: Episode IV - A New Hope"
    assert (fan["low"] < fan["predicted_rating"]).all()


@pytest.mark.parametrize("ratings", [{"Fargo": 1}, {"Fargo": 2, "Alien": 0.5}, {}])
def test_a_disliked_film_is_never_the_reason(model, ratings):
    assert list(h.recommend_new(model, ratings)["because"]) == [[]] * 10


def test_digits_in_quotes_are_a_title_and_a_number_is_an_id(model):
    assert 1917 not in set(h.recommend_new(model, {1917: 5}, n=10**5)["item"])
    assert set(h.recommend_new(model, {"300": 5})["because"].sum()) == {"300"}
    assert not h.similar(model, "300").equals(h.similar(model, 300))


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        ({"Toy Stroy": 4}, "nearest are 'Toy Story \\(1995\\)'"),
        ({"Hamlet": 4}, "could be .*Hamlet \\(1996\\)"),
        ({"1917": 5}, "No item is called '1917'"),
        ({"Toy Story": 9}, "from 0.5 to 5"),
        ({"Toy Story": 4, 1: 3}, "rated twice"),
    ],
)
def test_unclear_ratings_are_refused(model, ratings, message):
    with pytest.raises(ValueError, match=message):
        h.recommend_new(model, ratings)
