"""Taking in new ratings without a refit."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from benchmarks.accuracy import updating
from hypothesis import given
from hypothesis import strategies as st
from support import MODELS, dated, real

import helpers as h
from helpers.data.growth import grow
from helpers.models.nudge import Term, explain

pytestmark = pytest.mark.filterwarnings("error::helpers.models.pairs.StrangerWarning")

FRAME, DETAILS = dated()
ALL = h.load(FRAME, items=DETAILS)
PAST, NEXT = h.load(FRAME[:2000], items=DETAILS), FRAME[2000:]


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    return getattr(h, request.param)().fit(PAST)


@pytest.fixture
def model(fitted):
    return copy.copy(fitted)


def rows(*ratings):
    return pd.DataFrame(ratings, columns=["user", "item", "rating"])


def errors(model):
    return h.evaluate(model, ALL).errors


def as_dict(ratings):
    return {(str(user), str(item)): rating for user, item, rating, *_ in ratings.to_frame().itertuples(index=False)}


IDS = st.sampled_from([1, 2, 3, 65, 2**60 + 1, "2", "007", "x"])


@given(
    st.lists(st.tuples(st.dictionaries(st.tuples(IDS, IDS), st.integers(0, 6), min_size=1), st.booleans()), max_size=4)
)
def test_the_table_grows_as_a_dictionary_would(batches):
    table = h.load(rows(*[(user, item, 3) for user in range(1, 4) for item in range(1, 70)]))
    expected = as_dict(table)
    for batch, looked_at in batches:
        new = h.load(rows(*[(*pair, rating) for pair, rating in batch.items()]))
        table, news = grow(table, new)
        assert list(news.replaced) == pytest.approx([expected.get(pair, np.nan) for pair in as_dict(new)], nan_ok=True)
        expected |= as_dict(new)
        assert (len(table), table.scale) == (len(expected), (min(expected.values()), max(expected.values())))
        assert not looked_at or as_dict(table) == expected
    assert as_dict(table) == expected
    assert all(map(np.array_equal, table.counts, (table.by_user.counts, table.by_item.counts)))


def test_the_step_is_the_ridge_regression():
    rng = np.random.default_rng(0)
    terms = [Term(rng.choice([3, 5, 9], 40), rng.normal(size=(40, width))) for width in (1, 4)]
    design = np.hstack([loads * (codes == code)[:, None] for codes, loads in terms for code in (3, 5, 9)])
    surprises = rng.normal(size=40)
    expected = np.linalg.solve(design.T @ design + 2 * np.eye(15), design.T @ surprises)
    found = np.concatenate([unknowns.ravel() for _, unknowns in explain(terms, surprises, 2)])
    assert found == pytest.approx(expected, abs=2e-3)


def test_new_ratings_are_known_and_leave_the_lists(model, fitted):
    first = h.recommend(model, 1, n=1)["item"][0]
    before = errors(fitted)
    assert model.update(NEXT).update(rows((1, first, 5), ("ann", 10, 5), ("ann", "new", 1))) is model
    assert h.evaluate(model, ALL).unknown_rows == 0
    assert np.isfinite(model.predict("ann", ["new", 20])).all()
    for user, item in [(1, first), ("ann", 10), ("ann", "new"), NEXT[["user", "item"]].to_numpy()[-1]]:
        assert str(item) not in set(h.recommend(model, user, n=200)["item"])
    assert np.isfinite(h.recommend_new(model, {"new": 4})[["predicted_rating", "low", "high"]].to_numpy()).all()
    assert np.array_equal(errors(fitted), before), "a copy was changed too"
    assert np.array_equal(errors(pickle.loads(pickle.dumps(model))), errors(model))


def test_a_repeated_pair_replaces_the_old_rating(model):
    user, item, rating = (FRAME[name][0] for name in ("user", "item", "rating"))
    before = model.predict(user, item, clip=False)
    assert model.update(FRAME[:50]).predict(user, item, clip=False) == pytest.approx(before, abs=1e-6)
    assert model.update(rows((user, item, rating - 1))).predict(user, item, clip=False) < before
    assert as_dict(model.train) == as_dict(PAST) | {(str(user), str(item)): rating - 1}


def test_nothing_new_changes_nothing(model, fitted):
    assert np.array_equal(errors(model.update(NEXT[:0]).update(ALL[:0])), errors(fitted))


def test_a_failed_update_leaves_the_model_as_it_was(model, fitted, monkeypatch):
    before = errors(fitted)
    for bad in (NEXT.assign(rating=np.inf), NEXT.assign(user=None), NEXT[["user", "item"]], None, 3):
        with pytest.raises(ValueError):
            model.update(bad)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(h.Model, "_finish", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.update(NEXT)
    assert model.train is PAST
    assert np.array_equal(errors(model), before)


def test_the_unit_changes_nothing(model):
    scaled = FRAME.assign(rating=16 * FRAME["rating"])
    other = copy.copy(model).fit(h.load(scaled[:2000], items=DETAILS)).update(scaled[2000:])
    assert other.predict(FRAME) / 16 == pytest.approx(model.update(NEXT).predict(FRAME), abs=0.01)


def test_more_ratings_than_it_had_are_a_refit(model):
    model.fit(FRAME[:1]).update(FRAME[1:])
    assert len(model.train) == len(FRAME)
    assert np.array_equal(errors(model), errors(model.fit(model.train)))


def test_an_unfitted_model_is_refused():
    with pytest.raises(ValueError, match="not fitted"):
        h.Biases().update(NEXT)


def test_the_mean_stays_the_mean():
    model = h.GlobalMean().fit(PAST).update(NEXT).update(FRAME[:300].assign(rating=1))
    assert model.mean == pytest.approx(model.train["rating"].mean(), abs=1e-12)


@pytest.mark.parametrize("method", ["in turn", "independent", "items only"])
def test_effects_keep_their_formula(method):
    new = rows((999, 10, 5), (999, 999, 1), (999, 20, 4))
    model = h.Biases(3, 7, method, centre=3).fit(PAST).update(new)
    refit = h.Biases(3, 7, method, centre=3).fit(pd.concat([PAST.to_frame(), new]))
    assert model.item_effects.to_dict() == pytest.approx(refit.item_effects.to_dict())
    assert model.user_effects[999] == pytest.approx(refit.user_effects[999])


def test_titles_name_their_items_and_new_details_are_kept():
    model = h.Effects().fit(PAST).update(rows((999, "Film 3", 5)))
    assert model.train[model.train["user"] == 999]["item"].tolist() == [40]
    model.update(rows((999, 5, 4)).assign(title="Sequel", genres="Western"))
    assert model.predict(1, "Sequel") == model.predict(1, 5)
    assert model.train.items.loc[[5, 40], "title"].tolist() == ["Sequel", "Film 3"]
    assert model.values_of("user").index[-1] == 999


def test_a_new_item_is_not_taken_for_one_with_a_like_title():
    model = h.Biases().fit(pd.DataFrame({"user": [1, 2], "title": ["Dune (1984)", "Heat"], "rating": [2, 4]}))
    assert model.update(rows((1, "Dune", 5))).train.item_counts.to_dict() == {"Dune (1984)": 1, "Heat": 1, "Dune": 1}


def test_updating_and_predicting_do_not_copy_the_ratings(model):
    model.update(NEXT[:100]).update(NEXT[100:]).predict(FRAME)
    assert "values" not in vars(model.train)


class Median(h.Model):
    def fit(self, train, y=None):
        super().fit(train, y)
        self.item_effects = self.train.groupby("item")["rating"].median() - self.mean
        return self


class Halved(h.Biases):
    def fit(self, train):
        return super().fit(train.assign(rating=train["rating"] / 2))

    def predict(self, users, items):
        return 2 * super().predict(users, items)


class Alone(h.Model):
    def fit(self, train):
        self.means = train.groupby("user")["rating"].mean()

    def predict(self, users, items):
        return self.means[users]


@pytest.mark.parametrize("kind", [Median, Halved, Alone])
def test_a_subclass_is_refitted(kind):
    model, refit = kind(), kind()
    model.fit(FRAME[:2000]), refit.fit(FRAME)
    assert errors(model.update(NEXT[:100]).update(NEXT[100:])) == pytest.approx(errors(refit))


def test_a_subclass_is_refitted_as_it_was_fitted_or_not_at_all():
    model = Median().fit(FRAME[["user", "item"]][:2000], FRAME["rating"][:2000])
    assert errors(model.update(NEXT)) == pytest.approx(errors(Median().fit(FRAME)))

    class Weighted(h.Model):
        def fit(self, train, weights):
            return super().fit(train)

    with pytest.raises(ValueError, match="more than ratings"):
        Weighted().fit(PAST, np.ones(len(PAST))).update(NEXT)


@pytest.mark.parametrize("name", ["Biases", "SgdMF"])
def test_it_gains_most_of_what_refitting_gains(name, sample):
    assert updating(getattr(h, name), sample)["recovered"] > 0.8


@pytest.mark.real_data
@pytest.mark.parametrize("name", MODELS[1:])
def test_it_does_so_in_twenty_steps_on_ml_100k(name):
    assert updating(getattr(h, name), h.load(real("ml-100k")))["recovered"] > 0.8
