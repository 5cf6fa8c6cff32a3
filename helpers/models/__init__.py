"""Models that predict a rating, one a file."""
