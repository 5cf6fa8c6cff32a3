"""The model to beat."""

from helpers.data.growth import News
from helpers.models.base import Model


class GlobalMean(Model):
    """rating = the mean of the training ratings

    >>> round(h.GlobalMean().fit(train).mean, 2)
    3.54
    """

    def _learn(self, news: News) -> None:
        self.mean += float(self._surprises(news).sum() / len(self.train))
