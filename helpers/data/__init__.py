"""Ratings, their ids and their titles."""
