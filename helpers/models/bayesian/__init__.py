"""`BayesianMF` and its parts."""
