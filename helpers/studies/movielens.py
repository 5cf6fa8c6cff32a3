"""The MovieLens study's protocol: four partitions from one random stream, no clipping, unknown rows unscored."""

from typing import NamedTuple

import numpy as np

from helpers import checks
from helpers.data.r_random import RRandom
from helpers.data.ratings import Ratings
from helpers.evaluation.scores import Score
from helpers.evaluation.search import Curve, Tuner
from helpers.evaluation.splits import Split, hold_out
from helpers.fast.compute import pick
from helpers.models.biases import Biases
from helpers.models.global_mean import GlobalMean
from helpers.studies.pruning import cutoff, prune, survivors
from helpers.studies.scoring import study_score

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
        self._random, ratings = RRandom(seed, "Rounding"), ratings.compact()
        self._stages: list[Stage] = []
        held = self._random.partition(ratings.values, 0.1)
        drawn = ratings.take(held)
        users, items = ratings.by_user.counts > drawn.by_user.counts, ratings.by_item.counts > drawn.by_item.counts
        stranded = ~(users[drawn.user_codes] & items[drawn.item_codes])
        self.moving_back_would_empty = bool(stranded.all())
        if self.moving_back_would_empty:
            stranded[:] = False
        self.rows_moved_back = int(stranded.sum())
        self.validation = drawn.take(~stranded)
        self.edx = ratings.take(np.concatenate([np.flatnonzero(~held), np.flatnonzero(held)[stranded]], dtype=np.int32))

    @property
    def first(self) -> Stage:
        return self._stage(0)

    @property
    def by_hand(self) -> Stage:
        return self._stage(1)

    @property
    def by_percentile(self) -> Stage:
        return self._stage(2)

    @property
    def removed(self) -> int:
        """How many ratings of edx the final pruning takes from the model."""
        return len(self.edx) - self.by_percentile.rows_left if self.by_percentile.feasible else 0

    def pruned(self, stage: Stage) -> Ratings:
        return prune(self.edx.without_times(), *(stage.cutoffs if stage.feasible else (0, 0)))

    def split(self, stage: Stage | None = None) -> Split:
        """A stage's training and test sets, by default the first. They are built afresh, to spare memory."""
        stage = stage or self.first
        return hold_out(self.pruned(stage), stage.is_test)

    def _stage(self, number: int) -> Stage:
        edx = self.edx
        by_percentile = cutoff(edx.item_counts, self.percentile), cutoff(edx.user_counts, self.percentile)
        for cutoffs in [(0, 0), HAND_CUTOFFS, by_percentile][len(self._stages) : number + 1]:
            left = pick(edx.values, survivors(edx, *cutoffs))
            values = left if len(left) >= FEWEST_TO_SPLIT else edx.values
            self._stages.append(Stage(cutoffs, len(left), self._random.partition(values, self.test_share)))
        return self._stages[number]


def unshrunk_results(split: Split) -> dict[str, Score]:
    """The first three rows of the study's table of results."""
    models = {"Mean": GlobalMean(), "Item effect": Biases(0, method="items only"), "Item and user effects": Biases(0)}
    return {name: study_score(model.fit(split.train), split.test) for name, model in models.items()}


def tuner(split: Split, centre: float | None = None) -> Tuner:
    """The study's search scores only the rows whose user and item it knows."""
    return Tuner([split], known_only=True, centre=centre)


def tuned(split: tuple[Ratings, Ratings], centre: float | None = None) -> tuple[Biases, Curve]:
    """The fitted model with the best whole-number penalty, and the search that chose it."""
    curve = tuner(Split(*split), centre).search()
    return Biases(curve.best, centre=centre).fit(split[0]), curve
