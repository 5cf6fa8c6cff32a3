"""Keeping a fitted model for another day. Each model names its own arrays, in `_state` and `_restore`."""

import os
from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.models import archive
from helpers.models.base import Model
from helpers.models.bayesian.model import BayesianMF
from helpers.models.biases import Biases
from helpers.models.effects import Effects
from helpers.models.funk_svd import FunkSVD
from helpers.models.global_mean import GlobalMean
from helpers.models.refit import is_built_in
from helpers.models.sgd_mf import SgdMF
from helpers.models.truncated_svd import TruncatedSVD

KINDS = {kind.__name__: kind for kind in (Model, GlobalMean, Biases, Effects, TruncatedSVD, FunkSVD, SgdMF, BayesianMF)}
DETAILS = {"title": "str", "year": "Int64", "genres": "str"}


def save(model: Model, path: str | os.PathLike[str]) -> None:
    header, train = _recipe(model), model.train
    arrays = model._state()
    for name, array in arrays.items():
        if np.asarray(array).dtype.kind == "f" and not np.isfinite(array).all():
            raise InputError(f"{name} has values that are not finite, so the model cannot be saved.")
    arrays |= {"rating_users": train.user_codes, "rating_items": train.item_codes, "ratings": train.values}
    arrays |= {} if train.times is None else {"rating_times": train.times}
    header |= {"data": train.name, "dated": train.times is not None}
    header |= {"users": train.user_ids.tolist(), "items": train.item_ids.tolist()}
    header |= {name: train.items[name].to_numpy(object, na_value=None).tolist() for name in DETAILS}
    archive.write(path, header, arrays)


def load_model(path: str | os.PathLike[str]) -> Model:
    """The model that `save` wrote, in this release or an earlier one. It predicts, lists and updates as it did.

    >>> h.Biases(penalty=3).fit(train).save("shop.model")
    >>> h.load_model("shop.model")
    Biases(penalty=3, user_penalty=None, method='in turn', centre=None)
    """
    with archive.reading(path) as read:
        model = _built(read.header)
        model._train = _ratings(read)
        model._restore(read)
        return model._finish(model.train)


def _recipe(value: Any) -> Any:
    """A model's kind and arguments, or one of those arguments, for JSON."""
    if not isinstance(value, Model):
        return list(value) if isinstance(value, tuple | set) else np.array(value).tolist()
    if not is_built_in(value):
        raise InputError(f"Only built-in models can be saved, and {type(value).__name__} is your own. Pickle it.")
    value._check()
    arguments = {name: _recipe(each) for name, each in value.get_params(deep=False).items()}
    return {"model": type(value).__name__, "arguments": arguments}


def _built(recipe: dict[str, Any]) -> Model:
    arguments = {name: _built(each) if isinstance(each, dict) else each for name, each in recipe["arguments"].items()}
    return KINDS[checks.one_of("model", recipe["model"], KINDS)](**arguments)


def _ratings(read: archive.Reader) -> Ratings:
    header, values = read.header, read("ratings", None).astype(float, copy=False)
    ids, codes = [], []
    for side in ("user", "item"):
        ids.append(pd.Index(header[f"{side}s"], name=side))
        codes.append(read(f"rating_{side}s", len(values), kind="i"))
        if ids[-1].dtype not in ("int64", "str") or ids[-1].hasnans or not ids[-1].is_unique:
            raise ValueError(f"the {side} ids are not distinct integers or texts")
        if not 0 <= codes[-1].min() <= codes[-1].max() < len(ids[-1]):
            raise ValueError(f"a rating has no {side}")
    items = pd.DataFrame({name: pd.array(header[name], kind) for name, kind in DETAILS.items()}).set_axis(ids[1])
    times = read("rating_times", len(values), gaps=True).astype(float, copy=False) if header["dated"] else None
    users, item_codes = (each.astype(np.int32, copy=False) for each in codes)
    return Ratings(users, item_codes, values, times, ids[0], items, str(header["data"]))
