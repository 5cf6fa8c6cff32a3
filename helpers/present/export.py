"""What an analyst takes home from the brief. These files hold user ids, so they are written only on request."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ids import locate
from helpers.data.ratings import Ratings
from helpers.evaluation.scores import Score
from helpers.lists.recommend import recommend
from helpers.lists.similar import similar
from helpers.models.base import Model
from helpers.models.pairs import StrangerWarning, ask, strangers
from helpers.present.spreadsheet import save_table
from helpers.reading.lists import read_item_file, read_pair_file

FEWEST_ERRORS = 100  # of one kind of row, for it to have a range of its own


class Export:
    """It reads its files at once, so that a mistake in one is met before the long work."""

    def __init__(
        self, ratings: Ratings, folder: str | None, pairs: str | None, among: str | None, date_order: str | None = None
    ) -> None:
        if folder is None and (pairs or among):
            raise InputError("pairs and among shape the exported files. Add --export, or set export to a folder.")
        self.folder = Path(folder or "")
        self.pairs = None if pairs is None else read_pair_file(pairs, date_order)
        self.among = None if among is None else read_item_file(among)
        if self.among is not None and (locate(ratings.item_ids, self.among) < 0).all():
            raise InputError(f"{among}: none of its ids is an item of {ratings.name}.")

    def write(self, model: Model, trial: Score, n: int, by: str = "blend") -> None:
        """`trial` holds the model's errors on ratings that it had not seen, from which the ranges come."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings(action="ignore", category=StrangerWarning):
            save_table(recommend(model, n=n, by=by, among=self.among).round(4), self.folder / "recommendations.csv")
            save_table(similar(model, None, n, among=self.among).round(4), self.folder / "similar_items.csv")
            if self.pairs is not None:
                save_table(_predictions(model, self.pairs, trial).round(4), self.folder / "predictions.csv")
        model.save(self.folder / "model.model")


def _predictions(model: Model, pairs: pd.DataFrame, trial: Score) -> pd.DataFrame:
    """A range holds the middle 90% of the trial's errors on rows of the same kind: user and item, known or not."""
    asked = ask(model.train, pairs)
    predicted, (new_user, new_item) = model._predict(asked).clip(*model.train.scale), strangers(model.train, asked)
    kinds = 2 * trial.unknown_user + trial.unknown_item
    errors = (
        trial.errors[kinds == kind] if (kinds == kind).sum() >= FEWEST_ERRORS else trial.errors for kind in range(4)
    )
    margins = np.array([np.quantile(each, [0.95, 0.05]) for each in errors])[2 * new_user + new_item]
    low, high = (predicted[:, None] - margins).clip(*model.train.scale).T
    return pairs[["user", "item"]].assign(
        predicted_rating=predicted,
        low=np.minimum(low, predicted),
        high=np.maximum(high, predicted),
        unknown_user=new_user,
        unknown_item=new_item,
    )
