"""A small simulated world in which people rate what they are shown. It is dense, so its size is capped."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from helpers.data.ratings import Ratings
from helpers.data.splits import sample_users, split
from helpers.evaluation.scores import evaluate
from helpers.lists.recommend import choose
from helpers.lists.top_n import audience_of
from helpers.models.base import Model
from helpers.models.sgd_mf import SgdMF
from helpers.studies.bump import Bump

MOST_USERS, MOST_ITEMS = 400, 800
FIRST_RATINGS = 10  # at most, that each user starts with
LIST_LENGTH, PICKS = 10, 3
BUMP_SHARE, STRENGTH = 0.01, 0.8


def _listing(method: str | None) -> Callable[[Model, np.ndarray], np.ndarray]:
    return lambda model, users: (
        choose(model.train, audience_of(model, users), LIST_LENGTH, "rating", method, STRENGTH).items
    )


def _bumped(model: Model, users: np.ndarray) -> np.ndarray:
    low, high = model.train.scale
    unclipped = 2 * low - high, 2 * high - low  # as the plain lists are, so that only the bump differs
    return Bump(model, BUMP_SHARE, unclipped).lists(users, LIST_LENGTH).items


POLICIES: dict[str, Callable[[Model, np.ndarray], np.ndarray]] = {
    "Plain": _listing(None),
    "Bumped": _bumped,
    "Marginal relevance": _listing("mmr"),
    "Long tail": _listing("long tail"),
}


class World:
    """Some users and the items that they rated most. `tastes`, fitted to the real ratings, is the truth."""

    def __init__(self, ratings: Ratings, seed: int = 1) -> None:
        train, test = split(ratings.without_times(), 0.1, seed)
        model = SgdMF(seed=seed).fit(train)
        self.noise, self.scale, self.spread = evaluate(model, test).rmse, ratings.scale, ratings.spread or 1.0
        people = sample_users(ratings.without_times(), MOST_USERS / ratings.n_users, seed)
        stocked = np.zeros(people.shape[1], bool)
        stocked[np.argsort(-people.item_counts, kind="stable")[:MOST_ITEMS]] = True
        self.real = people.take(stocked[people.item_codes]).compact()
        users, items = np.indices(self.real.shape).reshape(2, -1)
        self.tastes = model.predict(self.real.user_ids[users], self.real.item_ids[items]).reshape(self.real.shape)

    def draw_ratings(self, rng: np.random.Generator) -> np.ndarray:
        """What each user would say of each item, if asked."""
        return (self.tastes + self.noise * rng.standard_normal(self.tastes.shape)).clip(*self.scale)

    def observed(self, answers: np.ndarray, cells: np.ndarray) -> Ratings:
        users, items = (codes.astype(np.int32) for codes in np.nonzero(cells))
        return replace(self.real, user_codes=users, item_codes=items, values=answers[cells])


def simulate(world: World, policy: str, rounds: int, seed: int) -> pd.DataFrame:
    """Each round: fit, show lists, and let each user pick and rate. Policies with one seed share their luck."""
    rng = np.random.default_rng(seed)
    answers, users = world.draw_ratings(rng), np.arange(len(world.tastes))
    really_rated = world.real.matrix().toarray() > 0
    first = really_rated & _highest(rng.random(answers.shape) + really_rated, FIRST_RATINGS)
    picked, shown, history = np.zeros_like(first), np.zeros(answers.shape[1], bool), []
    for number in range(1, rounds + 1):
        items = POLICIES[policy](SgdMF(seed=seed).fit(world.observed(answers, first | picked)), users)
        people, places = np.nonzero(items >= 0)
        cells = people, items[people, places]
        # Adding Gumbel noise and taking the highest picks with odds of exp(liking) / rank.
        appeal = np.full(answers.shape, -np.inf)
        appeal[cells] = (world.tastes / world.spread + rng.gumbel(size=answers.shape))[cells] - np.log1p(places)
        picked |= _highest(appeal, PICKS) & np.isfinite(appeal)
        shown[cells[1]] = True
        history.append(
            (number, world.tastes[picked].mean() if picked.any() else np.nan, shown.mean(), sameness(picked))
        )
    return pd.DataFrame(history, columns=["round", "satisfaction", "coverage", "sameness"]).assign(
        policy=policy, seed=seed
    )


def sameness(picked: np.ndarray) -> float:
    """The mean cosine between two users' sets of picks."""
    unit = picked / np.sqrt(np.maximum(picked.sum(axis=1, keepdims=True), 1))
    return float((np.square(unit.sum(axis=0)).sum() - np.square(unit).sum()) / max(len(unit) * (len(unit) - 1), 1))


def selection_bias(world: World, seed: int, lean: float = 1.0, surveyed: int = 1000) -> dict[str, float]:
    """One model's RMSE, measured in several ways, where people tend to rate popular items and ones they like.

    A rating one standard deviation higher is exp(`lean`) times as likely to be given.
    """
    rng = np.random.default_rng(seed)
    answers, real = world.draw_ratings(rng), world.real
    odds = np.outer(real.user_counts, real.item_counts) ** 0.5 * np.exp(lean * (answers - answers.max()) / world.spread)
    chances = np.minimum(odds * max(len(real), 100) / odds.sum(), 0.9)
    given = rng.random(answers.shape) < chances
    trains = given & (rng.random(answers.shape) < 0.8)
    tested = given & ~trains
    if not trains.any() or not tested.any():
        return {}
    own, theirs = SgdMF(seed=seed).fit(world.observed(answers, trains)).vectors(np.arange(len(answers)))
    squares = np.square((own @ theirs.T).clip(*world.scale) - answers)

    # A survey of random cells shows how common each rating really is, and so how over-represented it is in the log.
    survey = rng.choice(answers.ravel(), surveyed)
    levels = np.searchsorted(edges := np.unique(np.quantile(survey, np.linspace(0, 1, 9)[1:-1])), answers[tested])
    under_represented = np.bincount(np.searchsorted(edges, survey), minlength=8)[levels] / np.bincount(levels)[levels]
    exactly = (1 - 0.8 * chances[tested]) / chances[
        tested
    ]  # the odds against a cell outside the training set being tested
    weights = {
        "Self-selected": None,
        "Weighted, estimated": under_represented + 1e-9,
        "Weighted, true chances": exactly,
    }
    measured = {name: np.average(squares[tested], weights=each) for name, each in weights.items()}
    return {name: float(np.sqrt(value)) for name, value in {"Random": squares[~trains].mean(), **measured}.items()}


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """A mask of each row's highest scores."""
    return scores >= np.sort(scores, axis=1)[:, -count:][:, :1]
