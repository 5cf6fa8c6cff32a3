"""From predictions to lists: top-N, re-ranking and new users."""
