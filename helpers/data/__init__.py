"""Ratings: reading them, naming them, splitting them."""
