"""Search titles, rate them, and watch the list change."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.lists.recommend import recommend_new
from helpers.models.base import Model
from helpers.present.spreadsheet import read_saved, save_table

COLUMNS = ["item", "title", "year", "rating", "rank", "predicted_rating"]


class Explorer(widgets.VBox):
    """Every change is saved to `path`, from which the next explorer starts. `my_ratings` reads that file too."""

    def __init__(
        self, model: Model, ratings: Mapping[Any, float] | None = None, n: int = 10, path: str | Path = "my_ratings.csv"
    ) -> None:
        train = model.train
        self._model, self._n, self._path, self._catalogue = model, n, Path(path), train.catalogue
        self._rated = self._resume() | {self._catalogue.find(item): value for item, value in (ratings or {}).items()}
        levels = np.unique(train.values[:1_000_000])
        levels = levels if len(levels) <= 21 else np.linspace(*train.scale, 21)
        self.search = widgets.Text(description="Search", placeholder="part of a title")
        self.matches = widgets.Select(description="Titles", rows=6, layout={"width": "36em"})
        self.rated = widgets.Select(description="Rated", rows=5, layout={"width": "36em"})
        self.rating = widgets.SelectionSlider(description="Rating", options=[(f"{x:g}", x) for x in levels])
        self.rating.index = len(levels) - 1
        self.rate = widgets.Button(description="Rate", button_style="primary")
        self.forget = widgets.Button(description="Forget")
        self.diversity = widgets.FloatSlider(0, max=1, step=0.05, description="Diversity")
        self.list, self.status = widgets.HTML(), widgets.Label()
        buttons = widgets.HBox([self.rating, self.rate, self.forget])
        super().__init__([self.search, self.matches, buttons, self.rated, self.diversity, self.list, self.status])
        self.add_class("tex2jax_ignore").add_class("mathjax_ignore")  # titles hold dollars

        self.search.observe(lambda _: self._offer(self._catalogue.search(self.search.value, 30)), "value")
        self.rated.observe(lambda _: self._reopen(self.rated.value), "value")
        self.diversity.observe(lambda _: self._show(save=bool(self._rated)), "value")
        self.rate.on_click(lambda _: self._change(self.matches.value, self.rating.value))
        self.forget.on_click(lambda _: self._change(self.matches.value, None))
        self._offer(self._catalogue.search("", 30))
        self._show(save=False)

    @property
    def ratings(self) -> dict[Any, float]:
        """What has been rated so far, by item id."""
        return dict(zip(self._model.train.item_ids[list(self._rated)].tolist(), self._rated.values()))

    def _resume(self) -> dict[int, float]:
        """The saved ratings of this data's items. Those of other data are set aside, to be saved again."""
        train = self._model.train
        saved = read_saved(self._path) if self._path.exists() else pd.DataFrame(columns=COLUMNS)
        if list(saved) != COLUMNS:
            raise InputError(f"{self._path} was not saved by the explorer, and would be lost. Give it another path=.")
        saved = saved[saved["rating"] != ""]
        values = pd.to_numeric(saved["rating"], errors="coerce")
        codes = train.item_ids.astype(str).get_indexer(saved["item"])
        here = (codes >= 0) & (train.titles.to_numpy()[codes] == saved["title"]) & values.between(*train.scale)
        self._set_aside = saved[~here]
        return dict(zip(codes[here].tolist(), values[here].tolist()))

    def _offer(self, codes: list[int]) -> None:
        self.matches.options = [(self._catalogue.labels[code], code) for code in codes]
        self.matches.value = codes[0] if codes else None

    def _reopen(self, code: int | None) -> None:
        if code is not None:
            self._offer([code])
            self.rating.index = int(np.argmin([abs(level - self._rated[code]) for _, level in self.rating.options]))

    def _change(self, code: int | None, value: float | None) -> None:
        if code is not None:
            self._rated = {item: given for item, given in (self._rated | {code: value}).items() if given is not None}
            self._show(save=True)

    def _show(self, save: bool) -> None:
        with self.rated.hold_trait_notifications():
            labels = self._catalogue.labels
            self.rated.options = [(f"{value:g}: {labels[code]}", code) for code, value in self._rated.items()]
            self.rated.index = None
        listed = recommend_new(self._model, self.ratings, self._n, rerank="mmr", strength=self.diversity.value)
        shown = listed.assign(because=listed["because"].map("; ".join)).drop(columns="item")
        shown = shown.rename(columns={"predicted_rating": "predicted"})
        table = shown.to_html(index=False, border=0, justify="left", float_format="{:.1f}".format)
        self.list.value = table.replace("<th>", "<th style='padding-right: 1.5em'>")
        if save:
            self._save(listed)

    def _save(self, listed: pd.DataFrame) -> None:
        train = self._model.train
        rows = pd.DataFrame({"item": [*self.ratings, *listed["item"]]})
        rows["title"], rows["year"] = rows["item"].map(train.titles), rows["item"].map(train.items["year"])
        rows["rating"] = pd.Series(list(self._rated.values()), dtype=float)
        ranked = listed[COLUMNS[-2:]].astype({"rank": "Int64"}).round(2).set_axis(rows.index[len(self._rated) :])
        try:
            save_table(pd.concat([rows.join(ranked).astype(object), self._set_aside]), self._path)
            self.status.value = f"Your ratings and this list are saved in {self._path}."
        except OSError as error:
            self.status.value = f"Not saved in {self._path}: {error.strerror}."
