"""How would a model have done at the time? Fit on the past, score on what came next, and roll forward."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.evaluation.list_metrics import evaluate_lists
from helpers.evaluation.scores import Score, compare, evaluate
from helpers.evaluation.splits import Split
from helpers.fast.threads import progress
from helpers.lists.recommend import recommend
from helpers.models.base import Model
from helpers.models.pairs import seconds
from helpers.reading.load import as_ratings

MOST_LISTS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """What `backtest` found. It prints as `how` it was done, and a `summary` of the models.

    >>> result = h.backtest(ratings, {"effects": h.Biases()}, dates=2)
    >>> result.scores["effects"].on(result.period == 1).rows == result.periods.loc[1, "test"]
    np.True_
    """

    scores: dict[str, Score]  # each model's errors on the test rows of all the periods
    period: pd.Series  # of each of those rows, counted from 1
    periods: pd.DataFrame  # from, to, the sizes of train and test
    splits: list[Split]
    fitted: dict[str, list[Any]]  # each model as it stood in each period
    how: str
    seed: int

    @property
    def by_time(self) -> bool:
        return "from" in self.periods

    @property
    def best(self) -> str:
        return min(self.scores, key=lambda name: self.scores[name].rmse)

    @property
    def summary(self) -> pd.DataFrame:
        """Each model's RMSE, overall and on each kind of row, and how far it is behind the best, with an interval."""
        rows = {
            name: {
                "rmse": score.rmse,
                "known": score.on(score.known).rmse,
                "new_user": score.on(score.unknown_user).rmse,
                "new_item": score.on(score.unknown_item).rmse,
                "behind_best": compare(self.scores[self.best], score, self.seed),
            }
            for name, score in self.scores.items()
        }
        return pd.DataFrame.from_dict(rows, "index").rename_axis("model")

    def evaluate_lists(self, name: str, n: int = 10, **options: Any) -> pd.DataFrame:
        """Each returning user's hits, nDCG and recall, averaged over the periods. The options are `recommend`'s.

        In a period with more than `MOST_LISTS` such users, that many are drawn.
        """
        periods = []
        for model, (train, test) in zip(self.fitted[checks.one_of("model", name, self.fitted)], self.splits):
            back = train.user_ids.intersection(test.user_ids[test.by_user.counts > 0])
            users = back[np.random.default_rng(self.seed).permutation(len(back))[:MOST_LISTS]]
            lists = recommend(model, users, n, train=train, **options)
            periods.append(evaluate_lists(lists, train, test, n, per_user=True))
        return pd.concat(periods).groupby(level="user").mean()

    def __repr__(self) -> str:
        return f"{self.how}\n{self.summary.to_string(formatters={'behind_best': format})}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.how)}</p>{self.summary.to_html(formatters={'behind_best': format})}"


def backtest(
    ratings: Ratings | pd.DataFrame,
    models: Mapping[str, Any],
    dates: int | Sequence[Any] = 3,
    test_share: float = 0.3,
    seed: int = 1,
) -> Backtest:
    """At each of several dates, fit a copy of each model to what came before, and score it until the next date.

    `dates` is a list, or how many to spread over the newest `test_share` of the ratings. A model is any object with
    `fit` and `predict`, or a function that tunes and fits one to a training set. Without times, whole users, whole
    items and single ratings are held out at random, a batch for each period.

    >>> h.backtest(ratings, {"mean": h.GlobalMean(), "effects": lambda train: h.search_penalty(train).fit(train)}).best
    'effects'
    """
    table, rng = as_ratings(ratings), np.random.default_rng(checks.whole("seed", seed))
    if not isinstance(models, Mapping) or not models:
        raise InputError("Give the models by name, as in backtest(ratings, {'effects': h.Biases()}).")
    cuts = _cuts(table, dates, checks.share("test_share", test_share))
    if table.times is not None and len(cuts):
        period = np.where(np.isnan(table.times), -1, cuts.searchsorted(table.times, "right"))
        how = "Each period was predicted from the ratings before it."
        how += f" {(period < 0).sum():,} undated ratings were left out." if period.min() < 0 else ""
    else:
        table, period = table.without_times(), _arrivals(table, checks.whole("dates", dates, 1), test_share, rng)
        how = "There are no times to split by, so whole users, whole items and single ratings were held out at random."
    numbers = np.unique(period[period >= 0])[1:]
    if not len(numbers):
        raise InputError(f"{table.name}: {len(table):,} ratings are too few to backtest.")

    splits, rows = [], [np.flatnonzero(period == number) for number in numbers]
    fitted: dict[str, list[Any]] = {name: [] for name in models}
    for number, tested in progress(zip(numbers, rows), "Backtest", len(rows)):
        # Even the ids of later users are kept from the models.
        train = table.take((period >= 0) & (period < number)).compact(keep_described=True)
        splits.append(Split(train, table.take(tested)))
        for name, model in models.items():
            fitted[name].append(_fit(model, train, as_frame=isinstance(ratings, pd.DataFrame)))

    pooled = table.take(np.concatenate(rows))
    scores = {name: _pooled(each, splits, pooled) for name, each in fitted.items()}
    periods = pd.DataFrame([_describe(*each) for each in splits], pd.RangeIndex(1, len(rows) + 1, name="period"))
    of_row = pd.Series(periods.index.repeat(periods["test"]))
    return Backtest(scores, of_row, periods, splits, fitted, how, seed)


def _cuts(ratings: Ratings, dates: int | Sequence[Any], test_share: float) -> np.ndarray:
    """The moments at which periods begin. There are none if most ratings are undated, or all have one time."""
    times = np.zeros(0) if ratings.times is None else ratings.times[~np.isnan(ratings.times)]
    if isinstance(dates, str) or np.ndim(dates):
        cuts = np.unique(seconds(dates))
        if not len(cuts) or not (times < cuts[0]).any() or not (times >= cuts[-1]).any():
            raise InputError(f"dates={dates!r:.80} must lie between the first and the last time of {ratings.name}.")
        return cuts
    shares = 1 - test_share * np.arange(checks.whole("dates", dates, 1, 1000), 0, -1) / dates
    if 2 * len(times) < len(ratings) or not len(times) or not np.ptp(times):
        return np.zeros(0)
    return np.unique(np.quantile(times, shares, method="higher").clip(times[times > times.min()].min()))


def _arrivals(ratings: Ratings, periods: int, test_share: float, rng: np.random.Generator) -> np.ndarray:
    """A made-up period for each rating: the latest of its user's, its item's and its own."""
    late = 1 - (1 - test_share) ** (1 / 3)
    chances = [1 - late, *[late / periods] * periods]
    users, items, own = (rng.choice(periods + 1, size, p=chances) for size in (*ratings.grid, len(ratings)))
    return np.maximum(own, np.maximum(users[ratings.user_codes], items[ratings.item_codes]))


def _fit(model: Any, train: Ratings, as_frame: bool) -> Any:
    """Other people's code gets the kind of table that they gave."""
    given = train.to_frame() if as_frame and not isinstance(model, Model) else train
    model = model() if isinstance(model, type) else model
    if hasattr(model, "fit"):
        model = copy.deepcopy(model)
        model.fit(given)
        return model
    if not callable(model):
        raise InputError(f"A model needs the methods fit and predict, and a {type(model).__name__} has no fit.")
    return model(given)


def _pooled(models: list[Any], splits: list[Split], test: Ratings) -> Score:
    scores = [evaluate(model, future, train=past) for model, (past, future) in zip(models, splits)]
    errors, users, items = zip(*((each.errors, each.unknown_user, each.unknown_item) for each in scores))
    return Score(np.concatenate(errors), test, np.concatenate(users), np.concatenate(items))


def _describe(train: Ratings, test: Ratings) -> dict[str, Any]:
    ends = [] if test.times is None else pd.to_datetime([test.times.min(), test.times.max()], unit="s")
    return dict(zip(["from", "to"], ends)) | {"train": len(train), "test": len(test)}
