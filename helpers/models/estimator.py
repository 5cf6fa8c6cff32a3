"""What scikit-learn asks of a model, without importing it."""

import inspect
from typing import Any, Self

from helpers import checks


class Estimator:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor; with `deep`, also those of a baseline, as baseline__penalty."""
        own = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters if hasattr(self, name)}
        inner = {name: value.get_params() for name, value in own.items() if deep and isinstance(value, Estimator)}
        return own | {f"{name}__{key}": value for name, each in inner.items() for key, value in each.items()}

    def set_params(self, **params: Any) -> Self:
        """Change arguments of the constructor, for the next fit."""
        for key, value in sorted(params.items()):
            name, _, inner = checks.one_of("argument", key, self.get_params()).partition("__")
            setattr(self, name, getattr(self, name).set_params(**{inner: value}) if inner else value)
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self.get_params(deep=False).items())})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=False), regressor_tags=RegressorTags())
