"""The two studies' protocols, quirks included, and what chapters check them against."""

from helpers.data.known import known_as
from helpers.lists.history import is_liked
from helpers.reading.coat import load_coat
from helpers.studies.bump import Bump
from helpers.studies.pruning_sweep import sweep
from helpers.studies.scoring import both_ways, study_score

__all__ = ["Bump", "both_ways", "is_liked", "known_as", "load_coat", "study_score", "sweep"]
