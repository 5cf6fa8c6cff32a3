"""The two studies' protocols, quirks included."""

from helpers.data.known import known_as
from helpers.studies.scoring import both_ways, study_score

__all__ = ["both_ways", "known_as", "study_score"]
