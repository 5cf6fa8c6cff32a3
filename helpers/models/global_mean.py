"""The model to beat."""

from helpers.models.base import Model


class GlobalMean(Model):
    """rating = the mean of the training ratings

    >>> round(h.GlobalMean().fit(train).mean, 2)
    3.54
    """
