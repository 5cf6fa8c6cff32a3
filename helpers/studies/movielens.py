"""The MovieLens study's protocol: four partitions from one random stream, no clipping, unknown rows unscored."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from helpers import checks
from helpers.data.r_random import RRandom
from helpers.data.ratings import Ratings
from helpers.data.splits import Split, hold_out
from helpers.evaluation.scores import BOTH_WAYS, Score, evaluate
from helpers.evaluation.search import Curve, Tuner
from helpers.fast.compute import pick
from helpers.models.base import Model
from helpers.models.biases import Biases
from helpers.models.global_mean import GlobalMean
from helpers.studies.pruning import cutoff, prune, survivors

TARGET = 0.86490  # on MovieLens 10M
HAND_CUTOFFS = 5, 21  # the study's code keeps movies with more than 4 ratings and users with more than 20
FEWEST_TO_SPLIT = 20


class Stage(NamedTuple):
    """One pruning of edx, and the partition that was drawn for it."""

    cutoffs: tuple[float, float]  # the fewest ratings that an item and a user may have
    rows_left: int
    is_test: np.ndarray

    @property
    def feasible(self) -> bool:
        """False if pruning left too little to split, in which case the stage goes on with nothing pruned."""
        return self.rows_left >= FEWEST_TO_SPLIT


class MovieLensStudy:
    """Each partition takes up the random stream where the one before left it, so asking for one draws all before it."""

    def __init__(self, ratings: Ratings, seed: int = 1, test_share: float = 0.2, percentile: float = 10) -> None:
        self.test_share = checks.share("test_share", test_share)
        self.percentile = checks.number("percentile", percentile, 0, 100)
        self._random = RRandom(seed, "Rounding")
        held = self._random.partition(ratings.values, 0.1)
        drawn = ratings.take(held)
        users, items = ratings.user_counts > drawn.user_counts, ratings.item_counts > drawn.item_counts
        stranded = ~(users[drawn.user_codes] & items[drawn.item_codes])
        self.moving_back_would_empty = bool(stranded.all())
        if self.moving_back_would_empty:
            stranded[:] = False
        self.rows_moved_back = int(stranded.sum())
        self.validation = drawn.take(~stranded)
        self.edx = ratings.take(np.concatenate([np.flatnonzero(~held), np.flatnonzero(held)[stranded]], dtype=np.int32))

    @cached_property
    def first(self) -> Stage:
        return self._stage(0, 0)

    @cached_property
    def by_hand(self) -> Stage:
        return self._stage(*HAND_CUTOFFS, after=self.first)

    @cached_property
    def by_percentile(self) -> Stage:
        items, users = (cutoff(counts, self.percentile) for counts in (self.edx.item_counts, self.edx.user_counts))
        return self._stage(items, users, after=self.by_hand)

    def pruned(self, stage: Stage) -> Ratings:
        return prune(self.edx.without_times(), *(stage.cutoffs if stage.feasible else (0, 0)))

    def split(self, stage: Stage | None = None) -> Split:
        """A stage's training and test sets, by default the first. They are built afresh, to spare memory."""
        stage = stage or self.first
        return hold_out(self.pruned(stage), stage.is_test)

    def _stage(self, least_per_item: float, least_per_user: float, after: Stage | None = None) -> Stage:
        left = pick(self.edx.values, survivors(self.edx, least_per_item, least_per_user))
        values = left if len(left) >= FEWEST_TO_SPLIT else self.edx.values
        return Stage((least_per_item, least_per_user), len(left), self._random.partition(values, self.test_share))


def score(model: Model, test: Ratings) -> Score:
    """The study never clips. A row is unknown, R's NA, only if the model needs an effect that it lacks."""
    scored, none = evaluate(model, test, clip=False), np.zeros(len(test), bool)
    if isinstance(model, GlobalMean):
        return replace(scored, unknown_user=none, unknown_item=none)
    return replace(scored, unknown_user=none) if isinstance(model, Biases) and model.method == "items only" else scored


def unshrunk_results(split: Split) -> dict[str, Score]:
    """The first three rows of the study's table of results."""
    models = {"Mean": GlobalMean(), "Item effect": Biases(0, method="items only"), "Item and user effects": Biases(0)}
    return {name: score(model.fit(split.train), split.test) for name, model in models.items()}


def both_ways(scores: Mapping[str, Score]) -> pd.DataFrame:
    """Each RMSE as the study computes it, and beside it on every row."""
    rows = {name: (each.on(each.known).rmse, each.unknown_rows, each.rmse) for name, each in scores.items()}
    return pd.DataFrame.from_dict(rows, "index", columns=BOTH_WAYS).rename_axis("Model")


def tuner(split: Split, centre: float | None = None) -> Tuner:
    """The study's search scores only the rows whose user and item it knows."""
    return Tuner([split], known_only=True, centre=centre)


def tuned(split: Split, centre: float | None = None) -> tuple[Biases, Curve]:
    """The fitted model with the best whole-number penalty, and the search that chose it."""
    curve = tuner(split, centre).search()
    return Biases(curve.best, centre=centre).fit(split.train), curve
