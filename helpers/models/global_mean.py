"""The model to beat."""

from helpers.data.ratings import Ratings
from helpers.models.base import Model


class GlobalMean(Model):
    """rating = the mean of the training ratings"""

    def _fit(self, train: Ratings) -> None:
        """The mean is all there is, and every model has one."""
