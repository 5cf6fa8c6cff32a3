"""Made-up ratings with an unkind shape: skewed, thin, tiny, wild, or with nothing in them to find."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd


def steps(*shares: float, lowest: int = 1) -> Callable[[np.ndarray], np.ndarray]:
    """Whole-number ratings, with these shares of them below each step."""
    return lambda taste: lowest + np.digitize(taste, np.quantile(taste, shares))


J_SHAPED, STARS = steps(0.06, 0.1, 0.17, 0.33), steps(0.06, 0.17, 0.44, 0.79)


class Shape(NamedTuple):
    users: int
    items: int
    rows: int  # drawn, before repeats are dropped
    rating: Callable[[np.ndarray], np.ndarray]
    steepness: tuple[float, float] = (0.6, 0.8)  # with which activity and popularity fall
    factor_sd: float = 0.5
    effect_sd: float = 0.4
    wild: bool = False


SHAPES = {
    "thumbs": Shape(10_000, 2_000, 80_000, steps(0.1, lowest=0)),
    "j-shaped": Shape(10_000, 2_000, 80_000, J_SHAPED),
    "continuous": Shape(600, 500, 30_000, lambda taste: np.round(4.5 * taste, 2)),
    "shop": Shape(150_000, 60_000, 60_000, J_SHAPED, (0.35, 0.6)),
    "even thumbs": Shape(2_000, 800, 40_000, steps(0.5, lowest=0)),
    "out of 100": Shape(3_000, 1_000, 30_000, lambda taste: np.round(70 + 18 * taste).clip(0, 100)),
    "heavy tails": Shape(2_000, 800, 40_000, np.positive, wild=True),
    "effects only": Shape(2_000, 800, 40_000, STARS, factor_sd=0),
    "pure noise": Shape(2_000, 800, 40_000, STARS, factor_sd=0, effect_sd=0),
    "tiny": Shape(100, 80, 1_500, STARS),
}


def make(name: str, seed: int = 1) -> pd.DataFrame:
    shape, rng = SHAPES[name], np.random.default_rng(seed)

    def draw(count: int, steepness: float) -> np.ndarray:
        weights = np.arange(1, count + 1) ** -steepness
        return rng.choice(count, shape.rows, p=weights / weights.sum())

    frame = pd.DataFrame({"user": draw(shape.users, shape.steepness[0]), "item": draw(shape.items, shape.steepness[1])})
    frame = frame.drop_duplicates()

    def hidden(sd: float, *width: int) -> list[np.ndarray]:
        return [rng.normal(0, sd, (count, *width))[frame[side]] for side, count in zip(("user", "item"), shape)]

    taste = np.multiply(*hidden(shape.factor_sd, 4)).sum(axis=1) + np.add(*hidden(shape.effect_sd))
    taste += 0.5 * rng.standard_t(3, len(frame)) if shape.wild else rng.normal(0, 0.7, len(frame))
    return frame.assign(rating=shape.rating(taste))
