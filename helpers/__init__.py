"""The tested maths behind the rating-report notebooks. Each name is imported on first use, so importing is quick."""

from importlib import import_module
from typing import Any

_HOMES = {
    "load": "reading.load",
    "Ratings": "data.ratings",
    "split": "data.splits",
    "split_by_time": "data.splits",
    "folds": "data.splits",
    "GlobalMean": "models.global_mean",
    "Biases": "models.biases",
    "Effects": "models.effects",
    "TruncatedSVD": "models.truncated_svd",
    "FunkSVD": "models.funk_svd",
    "SgdMF": "models.sgd_mf",
    "BayesianMF": "models.bayesian.model",
    "recommend": "lists.recommend",
    "recommend_new": "lists.recommend",
    "evaluate": "evaluation.scores",
    "compare": "evaluation.bootstrap",
    "search_penalty": "evaluation.search",
    "evaluate_lists": "evaluation.list_metrics",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'helpers' has no attribute {name!r}")
    return getattr(import_module(f"helpers.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
