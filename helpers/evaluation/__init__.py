"""How good a model or a list is, and how sure we are."""
