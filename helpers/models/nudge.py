"""Learning from new ratings without a refit: one Kalman step for every user, item and group that they touch."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from helpers.data.growth import News
from helpers.fast.threads import serial_blas
from helpers.models.parts import Parts


class Term(NamedTuple):
    """A part of each new rating's prediction: `loads` times the row `codes` of something uncertain.

    Loads are scaled so that each unknown has a standard deviation of one.
    """

    codes: np.ndarray
    loads: np.ndarray  # ratings by unknowns


def explain(terms: list[Term], surprises: np.ndarray, noise: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """The ridge regression of the surprises on all terms at once. For each, its distinct codes and their unknowns."""
    from scipy.sparse.linalg import lsqr

    distinct, columns, edges = [], [], [0]
    for codes, loads in terms:
        found, places = np.unique(codes, return_inverse=True)
        distinct.append(found)
        columns.append(edges[-1] + loads.shape[1] * places[:, None] + np.arange(loads.shape[1]))
        edges.append(edges[-1] + loads.shape[1] * len(found))
    cells, sd = np.hstack([loads for _, loads in terms]), np.sqrt(noise)
    starts = cells.shape[1] * np.arange(len(cells) + 1)
    design = csr_array((cells.ravel() / sd, np.hstack(columns).ravel(), starts), shape=(len(cells), edges[-1]))
    with serial_blas():
        solution = lsqr(design, surprises / sd, damp=1, atol=1e-4, btol=1e-4, iter_lim=100)[0]
    return [(found, part.reshape(len(found), -1)) for found, part in zip(distinct, np.split(solution, edges[1:-1]))]


def typical(effects: np.ndarray, factors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The (effect, factors) of the user, or the item, of 2,000 evenly spaced ratings."""
    totals = counts.cumsum()
    rows = totals.searchsorted((np.arange(2000) + 0.5) * totals[-1] / 2000)
    return np.column_stack([effects[rows], factors[rows]]).astype(float)


def spread(vectors: np.ndarray) -> np.ndarray:
    """The covariance of the truth behind fitted (effect, factors). Factors are shrunk, so they vary less than it."""
    covariance = np.atleast_2d(np.cov(vectors.T, ddof=0))
    covariance[1:, 1:] *= 2
    return covariance


class Doubt:
    """How unsure each user's, or each item's, (effect, factors) are, as if all its partners so far were typical."""

    def __init__(self, own: np.ndarray, partners: np.ndarray, counts: np.ndarray, noise: float) -> None:
        partners = np.column_stack([np.ones(len(partners)), partners[:, 1:]])
        variances, axes = np.linalg.eigh(spread(own))
        root = axes * np.sqrt(variances.clip(0))
        evidence, turn = np.linalg.eigh(root.T @ (partners.T @ partners) @ root / (len(partners) * noise))
        self._axes, self._evidence, self._counts = root @ turn, evidence.clip(0), counts

    def term(self, codes: np.ndarray, partner_factors: np.ndarray) -> Term:
        return Term(codes, (self._axes[0] + partner_factors @ self._axes[1:]) * self._sds(codes))

    def move(self, codes: np.ndarray, unknowns: np.ndarray, effects: np.ndarray, factors: np.ndarray) -> None:
        steps = unknowns * self._sds(codes) @ self._axes.T
        effects[codes] += steps[:, 0]
        factors[codes] += steps[:, 1:]

    def _sds(self, codes: np.ndarray) -> np.ndarray:
        return (1 + self._counts[codes, None] * self._evidence) ** -0.5


def nudge(
    parts: Parts, news: News, surprises: np.ndarray, noise: float, others: list[Term]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Move `parts`, in place. Returns what `explain` gives for the other terms."""
    users, items = parts[1::2], parts[2::2]
    with serial_blas():
        usual = [typical(*side, counts) for side, counts in zip((users, items), news.before.counts)]
        doubts = [Doubt(usual[at], usual[1 - at], news.counts[at], noise) for at in (0, 1)]
        terms = [doubts[0].term(news.users, items[1][news.items]), doubts[1].term(news.items, users[1][news.users])]
        found = explain(terms + others, surprises, noise)
        for doubt, moves, side in zip(doubts, found, (users, items)):
            doubt.move(*moves, *side)
    return found[2:]
