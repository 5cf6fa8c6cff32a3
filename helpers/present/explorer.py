"""Search titles, rate them, and watch the list change."""

import html
from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets
import numpy as np

from helpers.lists.recommend import recommend_new
from helpers.lists.titles import catalogue_of
from helpers.models.base import Model


class Explorer(widgets.VBox):
    """`ratings` holds what has been rated so far, by item id."""

    def __init__(self, model: Model, ratings: Mapping[Any, float], n: int = 10) -> None:
        train = model.train
        self._model, self._n, self._catalogue = model, n, catalogue_of(train)
        self._rated = {self._catalogue.find(item): float(value) for item, value in ratings.items()}
        levels = np.unique(train.values[:1_000_000])
        levels = levels if len(levels) <= 21 else np.linspace(*train.scale, 21)
        self.search = widgets.Text(description="Search", placeholder="part of a title")
        self.matches = widgets.Select(description="Titles", rows=6, layout={"width": "36em"})
        self.rating = widgets.SelectionSlider(
            description="Rating", options=[(f"{x:g}", x) for x in levels], value=levels[-1]
        )
        self.rate, self.forget = (
            widgets.Button(description="Rate", button_style="primary"),
            widgets.Button(description="Forget"),
        )
        self.clear = widgets.Button(description="Start afresh")
        self.diversity = widgets.FloatSlider(0, max=1, step=0.05, description="Diversity")
        self.history, self.list = widgets.HTML(), widgets.HTML()
        buttons = widgets.HBox([self.rating, self.rate, self.forget, self.clear])
        super().__init__([self.search, self.matches, buttons, self.history, self.diversity, self.list])

        self.search.observe(lambda _: self._find(), "value")
        self.diversity.observe(lambda _: self._show(), "value")
        self.rate.on_click(lambda _: self._show({**self._rated, self.matches.value: self.rating.value}))
        self.forget.on_click(lambda _: self._show({**self._rated, self.matches.value: None}))
        self.clear.on_click(lambda _: self._show({}))
        self._find()
        self._show()

    @property
    def ratings(self) -> dict[Any, float]:
        return {self._model.train.item_ids[code]: value for code, value in self._rated.items()}

    def _find(self) -> None:
        found = self._catalogue.search(self.search.value, 30)
        self.matches.options = [(self._catalogue.labels[code], code) for code in found]
        self.matches.value = found[0] if found else None

    def _show(self, rated: dict[Any, Any] | None = None) -> None:
        if rated is not None:
            self._rated = {code: value for code, value in rated.items() if code is not None and value is not None}
        said = "; ".join(f"{self._catalogue.labels[code]}: {value:g}" for code, value in self._rated.items())
        self.history.value = (
            f"<p class='tex2jax_ignore mathjax_ignore'><b>Rated:</b> {html.escape(said) or 'nothing yet'}</p>"
        )
        table = recommend_new(self._model, self.ratings, self._n, rerank="mmr", strength=self.diversity.value)
        table = table.assign(because=table["because"].map("; ".join)).drop(columns="item")
        self.list.value = (
            table.rename(columns={"predicted_rating": "predicted"})
            .to_html(
                index=False,
                border=0,
                justify="left",
                float_format="{:.1f}".format,
                classes="tex2jax_ignore mathjax_ignore",
            )
            .replace("<th>", "<th style='padding-right: 1.5em'>")
        )
