"""The package as a user meets it: ids and DataFrames in, any model, and a plain refusal for a mistake."""

import ast
import doctest
import inspect
import warnings
from contextlib import suppress

import jedi
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import ROOT, dated

import helpers as h

pytestmark = pytest.mark.filterwarnings("error::helpers.models.pairs.StrangerWarning")

FRAME, DETAILS = dated()
FRAME = FRAME.drop(columns="truth")
RATINGS = h.load(FRAME, items=DETAILS)
TRAIN, TEST = h.split(RATINGS)
MODEL = h.Biases().fit(TRAIN)
SCORE = h.evaluate(MODEL, TEST)
USERS, ITEMS = TEST["user"], TEST["item"]


@pytest.fixture(scope="module")
def examples(sample):
    return dict(zip(["train", "test"], h.split(sample)), h=h, ratings=sample)


@pytest.mark.filterwarnings("ignore::helpers.models.pairs.StrangerWarning")
@pytest.mark.parametrize("name", h.__all__)
def test_every_public_name_has_an_example_that_runs(name, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ">>>" in getattr(h, name).__doc__
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert not sum(runner.run(test).failed for test in doctest.DocTestFinder().find(getattr(h, name), globs=examples))


def test_an_editor_completes_every_name_without_running_anything(tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))

    def offered(text):
        script = jedi.Script(f"import helpers as h\n{text}", project=jedi.Project(ROOT))
        return {each.name for each in script.complete()}

    stub = ast.parse((ROOT / "helpers" / "__init__.pyi").read_text("utf-8"))
    assert {name.asname for line in stub.body for name in line.names} == set(h.__all__) <= offered("h.")
    assert {"predict", "update", "item_effects", "penalty"} <= offered("h.Biases().fit(None).")
    assert {"head", "titles"} <= offered("h.load('sample').")
    assert {"predict", "update", "save"} <= offered("h.load_model('shop.model').")


def test_ratings_answer_as_their_data_frame_does():
    frame = RATINGS.to_frame()
    pd.testing.assert_frame_equal(frame, FRAME[frame.columns])
    pd.testing.assert_frame_equal(RATINGS.head(3), frame.head(3))
    pd.testing.assert_frame_equal(RATINGS[["item", "user"]], frame[["item", "user"]])
    for rows in frame["rating"] > 3, (frame["rating"] > 3).astype("boolean"), slice(-5, None), slice(None, None, -2):
        pd.testing.assert_frame_equal(RATINGS[rows].to_frame(), frame[rows].reset_index(drop=True))
    assert RATINGS.item_counts.to_dict() == frame["item"].value_counts().to_dict()
    assert "<table" in RATINGS._repr_html_()


def test_the_best_items_are_named_rightly_or_not_at_all():
    groups = (TRAIN["rating"] - TRAIN["rating"].mean()).groupby(TRAIN["item"])
    best = (groups.sum() / (groups.size() + 5)).nlargest(5).index
    assert TRAIN.titles[MODEL.item_effects.nlargest(5).index].tolist() == [f"Film {id // 10 - 1}" for id in best]
    for figures in MODEL.item_effects, -MODEL.item_effects, -TRAIN.item_counts:
        with pytest.raises(ValueError, match="not ids"):
            np.argsort(figures)


@pytest.mark.parametrize(
    "written",
    [
        lambda ids: ids.astype(float),
        lambda ids: ids.astype(float).astype("category"),
        lambda ids: ids.astype(float).astype(str),
        lambda ids: ids.astype(str).astype("category"),
        lambda ids: ids.astype("Int64"),
        lambda ids: ids.astype("uint16"),
        lambda ids: ids.astype("int64[pyarrow]"),
        lambda ids: ids.astype(object),
        lambda ids: " " + ids.astype(str),
        lambda ids: ids.to_numpy(str),
        lambda ids: tuple(ids),
        lambda ids: pl.Series(ids.to_numpy()),
    ],
)
def test_ids_may_be_written_in_any_way(written):
    as_text = h.Biases().fit(TRAIN.to_frame().astype({"user": str, "item": str}))
    for model in MODEL, as_text:
        assert model.predict(written(USERS), written(ITEMS)) == pytest.approx(MODEL.predict(USERS, ITEMS))


def test_titles_serve_for_ids():
    assert np.array_equal(MODEL.predict(USERS, ITEMS.map(TRAIN.titles)), MODEL.predict(USERS, ITEMS))
    titled = TEST.to_frame().assign(item=ITEMS.map(TRAIN.titles))
    assert np.array_equal(h.evaluate(MODEL, titled).errors, SCORE.errors)


def test_columns_go_by_name_and_swapped_ones_are_refused():
    assert np.array_equal(MODEL.predict(TEST[["item", "user"]]), MODEL.predict(USERS, ITEMS))
    named = h.Biases().fit(FRAME.assign(user="u" + FRAME["user"].astype(str)))
    for model, users, items in (MODEL, ITEMS, USERS), (MODEL, [*ITEMS], [*USERS]), (named, 10, "u1"):
        with pytest.raises(ValueError, match="swapped"):
            model.predict(users, items)


def test_a_third_column_with_no_name_is_a_time_only_if_it_looks_like_one():
    model = h.Effects().fit(FRAME.assign(rating=FRAME["rating"] + FRAME["timestamp"] / 1e7))
    for third, times in ("timestamp", TEST["timestamp"]), ("rating", None):
        assert np.array_equal(
            model.predict(TEST[["user", "item", third]].to_numpy()), model.predict(USERS, ITEMS, times)
        )


def test_newcomers_whose_numbers_are_also_items_are_not_taken_for_a_swap():
    frame = dated(100, 100)[0].assign(item=lambda frame: frame["item"] // 10)
    model, new = h.Biases().fit(frame.query("user > 3 and item < 100")), frame.query("user <= 3")
    for asked in (new["user"], new["item"]), (new["user"].tolist(), new["item"].tolist()):
        with pytest.warns(UserWarning, match="fall back"):
            model.predict(*asked)


def test_a_new_users_reasons_are_items_that_they_liked(sample):
    model = h.Biases().fit(sample)
    assert set(h.recommend_new(model, {"Fargo": 1, "Toy Story": 5})["because"].explode().dropna()) == {"Toy Story"}
    assert not any(h.recommend_new(model, {"Fargo": 1})["because"])


def test_a_title_that_is_a_number_is_not_an_id():
    model = h.Biases().fit(h.load(FRAME, items=DETAILS.replace({"Film 3": "500"})))
    for typed, item in ("500", 40), (500, 500):
        assert set(DETAILS["item"]) - set(h.recommend_new(model, {typed: 5}, n=99)["item"]) == {item}
    with pytest.raises(ValueError, match="No item is called '600'"):
        h.recommend_new(model, {"600": 5})


def test_ranks_may_count_from_zero():
    lists = h.recommend(MODEL)
    assert h.evaluate_lists(lists.assign(rank=lists["rank"] - 1), TRAIN, TEST).equals(
        h.evaluate_lists(lists, TRAIN, TEST)
    )


def test_a_random_list_is_the_users_own_whoever_else_asks():
    together = h.recommend(MODEL, [1, 2, 3], n=5, by="random").groupby("user")["item"].agg(tuple)
    assert together.tolist() == [tuple(h.recommend(MODEL, user, n=5, by="random")["item"]) for user in (1, 2, 3)]
    assert len(set(together.explode())) > 10


def test_the_user_penalty_follows_the_penalty():
    model = h.Biases()
    model.penalty = 50
    assert np.array_equal(model.fit(TRAIN).predict(TEST), h.Biases(50, 50).fit(TRAIN).predict(TEST))


class Plain:
    """The later an item's id, the higher its rating."""

    def fit(self, train):
        return self

    def predict(self, users, items):
        return 2 + np.asarray(items) / 1000


class Table(Plain):
    def predict(self, pairs):
        return super().predict(pairs["user"], pairs["item"])


class OnModel(h.Model):
    predict = Plain.predict


class OnBiases(h.Biases):
    def predict(self, users, items, times=None, clip=True):
        return 0 * super().predict(users, items, times, clip) + Plain().predict(users, items)


class Alone(Plain, h.Model):
    pass


class OwnFit(OnModel):
    def fit(self, train):
        return self


class Effects(h.Model):
    def fit(self, train):
        super().fit(train)
        self.mean, self.item_effects = 2, train.item_ids.to_series()[::-1] / 1000
        return self


@pytest.mark.parametrize("kind", [Plain, Table, OnModel, OnBiases, Alone, OwnFit, Effects])
def test_any_model_is_scored_and_ranked_by_its_own_predictions(kind):
    model = kind().fit(TRAIN)
    score = h.evaluate(model, TEST)
    assert score.errors == pytest.approx(2 + ITEMS / 1000 - TEST["rating"])
    assert h.compare(SCORE, score).sign == 1
    lists = h.recommend(model, 1, n=4, by="rating", **({} if isinstance(model, h.Model) else {"train": TRAIN}))
    assert lists["item"].tolist() == sorted(set(TRAIN["item"]) - set(TRAIN[TRAIN["user"] == 1]["item"]))[:-5:-1]
    assert lists["predicted_rating"].to_numpy() == pytest.approx(2 + lists["item"] / 1000)


def test_a_subclass_that_rescales_is_clipped_to_the_scale_it_was_given():
    class Tenths(h.Biases):
        def fit(self, train):
            return super().fit(train.assign(rating=train["rating"] / 10))

        def predict(self, users, items):
            return 10 * super().predict(users, items)

    assert h.evaluate(Tenths().fit(TRAIN.to_frame()), TEST).errors == pytest.approx(SCORE.errors)


def test_a_scikit_learn_pipeline_is_a_model():
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["user", "item"])), Ridge(5, tol=1e-9))
    pipeline.fit(TRAIN[["user", "item"]], TRAIN["rating"])
    joint = h.Biases(5, method="joint", centre=pipeline[-1].intercept_).fit(TRAIN)
    assert h.evaluate(pipeline, TEST).errors == pytest.approx(h.evaluate(joint, TEST).errors, abs=1e-4)


def test_a_subclass_can_be_cloned_and_searched():
    class Shrunk(h.Model):
        def __init__(self, share=1):
            self.share = share

        def fit(self, train):
            super().fit(train)
            self.item_effects = self.share * (train.groupby("item")["rating"].mean() - self.mean)
            return self

    assert clone(Shrunk(0.5)).share == 0.5
    for given in [(TRAIN,), (TRAIN.to_frame(),), (TRAIN[["user", "item"]], TRAIN["rating"])]:
        with warnings.catch_warnings(action="ignore"):
            search = GridSearchCV(Shrunk(), {"share": [0, 0.9, 3]}, cv=2, error_score="raise").fit(*given)
        assert search.best_params_ == {"share": 0.9}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("item_effects", np.zeros(3)),
        ("user_effects", np.zeros(999)),
        ("item_effects", np.zeros((80, 1))),
        ("item_effects", pd.Series(np.zeros(80))),
        ("item_effects", pd.Series([1.0, 2.0], [10, 10])),
        ("item_effects", "high"),
        ("item_effects", None),
        ("item_factors", np.zeros((80, 2))),
        ("user_factors", np.zeros(120)),
        ("mean", None),
    ],
)
def test_parts_that_do_not_fit_are_refused(name, value):
    model = h.Biases().fit(TRAIN)
    setattr(model, name, value)
    for use in model.predict, model.update, lambda test: h.evaluate(model, test), lambda _: h.recommend(model):
        with pytest.raises(ValueError, match=name):
            use(TEST)


def test_other_tables_are_taken():
    for table in pl.from_pandas(FRAME), pa.table(FRAME):
        assert h.split(table).test.to_frame().equals(TEST.to_frame())
        assert np.array_equal(MODEL.predict(table), MODEL.predict(FRAME))
        assert h.evaluate(MODEL, table).rmse == h.evaluate(MODEL, FRAME).rmse


def calls():
    """Each public function and method, with arguments that work."""
    models = {"effects": h.Biases()}
    return {
        h.load: [FRAME],
        h.split: [RATINGS],
        h.split_by_time: [RATINGS],
        h.folds: [RATINGS],
        h.search_penalty: [TRAIN],
        h.evaluate: [MODEL, TEST],
        h.compare: [SCORE, SCORE],
        h.backtest: [RATINGS, models],
        h.recommend: [MODEL, 1],
        h.recommend_new: [MODEL, {10: 4}],
        h.similar: [MODEL, 10],
        h.evaluate_lists: [h.recommend(MODEL), TRAIN, TEST],
        h.load_model: ["absent"],
        h.Biases().fit: [TRAIN],
        h.Biases().fit(TRAIN).update: [TEST],
        MODEL.predict: [1, 10],
        MODEL.score: [TEST],
        SCORE.on: [SCORE.known],
        SCORE.interval: [],
        RATINGS.head: [],
        RATINGS.__getitem__: ["user"],
    }


@pytest.mark.parametrize(("call", "good"), calls().items(), ids=[call.__name__ for call in calls()])
def test_any_wrong_argument_is_taken_or_refused(call, good):
    wrongs = [None, -1, 2.5, np.nan, "nonsense", [], {}, {"a": 1}, object(), np.zeros((2, 2, 2)), pd.DataFrame()]
    signature, faults = inspect.signature(call), []
    for name in signature.parameters:
        for wrong in [*wrongs, MODEL, h.Biases, SCORE, TEST]:
            try:
                with warnings.catch_warnings(action="ignore"), suppress(ValueError):
                    call(**signature.bind(*good).arguments | {name: wrong})
            except Exception as error:
                faults.append(f"{name}={type(wrong).__name__}: {error!r:.80}")
    assert not faults, "\n".join(faults)
