"""From files to Ratings, behind `load`."""
