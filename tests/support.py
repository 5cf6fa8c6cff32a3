"""Made-up ratings, R's figures, and ways to run the product."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-P", "-c", "from helpers.report.command import main; main()"]
GENRES = ["Crime", "Drama", "Poetry", "Science"]
MODELS = ["GlobalMean", "Biases", "Effects", "TruncatedSVD", "FunkSVD", "SgdMF", "BayesianMF"]


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text("utf-8"))


def real(name):
    """A data set from the folder that RATING_REPORT_TEST_DATA names. Checks never download."""
    folder = os.environ.get("RATING_REPORT_TEST_DATA")
    if name == "sample":
        return name
    assert folder, f"Set RATING_REPORT_TEST_DATA to a folder that holds {name}.zip."
    return str(next(path for pattern in (f"{name}.zip", f"{name}-*.zip") for path in Path(folder).glob(pattern)))


def planted(users=200, items=120, density=0.3, rank=2, noise=0.3, seed=0):
    """Ratings from known effects and factors. The column `truth` holds them without the noise."""
    rng = np.random.default_rng(seed)
    user, item = np.nonzero(rng.random((users, items)) < density)
    factors = (rng.normal(0, 0.7, (users, rank))[user] * rng.normal(0, 0.7, (items, rank))[item]).sum(axis=1)
    truth = 3 + rng.normal(0, 0.4, users)[user] + rng.normal(0, 0.5, items)[item] + factors
    frame = pd.DataFrame({"user": user + 1, "item": 10 * item + 10, "truth": truth})
    return frame.assign(rating=truth + rng.normal(0, noise, len(frame))).sample(frac=1, random_state=seed)


def books(users=90, items=60, density=0.3, seed=0):
    """Made-up book ratings from 1 to 10, and their titles."""
    frame = planted(users, items, density, seed=seed)
    rng = np.random.default_rng(seed)
    ratings = pd.DataFrame({"User ID": frame["user"], "ISBN": frame["item"].map("{:010d}".format)})
    ratings["Score"] = (2 * frame["rating"]).round().clip(1, 10).astype(int)
    isbns = np.sort(ratings["ISBN"].unique())
    titles = pd.DataFrame({"ISBN": isbns, "Title": [f"Volume {number}" for number in range(len(isbns))]})
    return ratings, titles.assign(Genre=rng.choice(GENRES, len(isbns)))


def peer_split(frame, share, seed):
    """The rows that the peers' figures were measured on: training, then test."""
    order = np.random.default_rng(seed).permutation(len(frame))
    size = round(share * len(frame))
    return np.sort(order[size:]), np.sort(order[:size])


def run(*arguments, cwd, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, **options)


def pdf_text(path):
    from pypdf import PdfReader

    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def dated(users=120, items=80, density=0.3, seed=0):
    """Made-up ratings in time order, by users who arrive one after another, and the items' titles, years and genres."""
    frame, rng = planted(users, items, density, seed=seed), np.random.default_rng(seed)
    days = 5 * frame["user"] + rng.choice([0, 1, 30, 200], len(frame))
    frame["timestamp"] = 10**9 + 86_400 * days + rng.integers(3600, size=len(frame))
    details = pd.DataFrame({"item": 10 * np.arange(items) + 10, "title": [f"Film {at}" for at in range(items)]})
    details = details.assign(year=rng.integers(1960, 2000, items), genres=rng.choice(GENRES, items))
    return frame.sort_values("timestamp", ignore_index=True), details
