"""The first step of every chapter."""

from dataclasses import replace
from typing import Any

from helpers.checks import InputError
from helpers.data.known import known_as
from helpers.data.ratings import Ratings
from helpers.present import parameters
from helpers.present.outputs import say
from helpers.present.words import called, count
from helpers.reading.load import Source, load

FEWEST_RATINGS = 50


def begin(dataset: Source, *options: Any, **named: Any) -> Ratings:
    """Load the ratings as `load` does, and say which they are, on the page and for results.json."""
    from IPython import get_ipython
    from IPython.display import display

    cells = getattr(get_ipython(), "user_ns", {}).get("In", [])
    for declared, injected in zip(cells, cells[1:]):
        if injected.startswith("# Parameters\n"):  # papermill itself only warns of a wrong name
            for name, value in parameters.assignments(injected).items():
                parameters.check(name, value, parameters.assignments(declared))
    ratings = load_for_report(dataset, *options, **named)
    sizes = count(len(ratings), "rating"), count(ratings.n_users, "user"), count(ratings.n_items, "item")
    line = "*The data is {}: {} by {} of {}.*".format(called(ratings), *sizes)
    display({"text/markdown": line}, raw=True, metadata={"data": describe(ratings)})
    return ratings


def at_most(ratings: Ratings, users: int, seed: int) -> Ratings:
    """All the ratings or, with a line that says so, those of so many users drawn at random."""
    some = ratings.sample_users(users / ratings.n_users, seed)
    kept = f"{count(some.n_users, 'user')}, drawn at random, with {count(len(some), 'rating')}"
    say(f"*To keep it quick, this chapter uses {kept}.*", when=some is not ratings)
    return some


def load_for_report(dataset: Source, *options: Any, **named: Any) -> Ratings:
    """Takes what `load` takes."""
    ratings = load(dataset, *options, **named)
    if len(ratings) < FEWEST_RATINGS:
        source = dataset if isinstance(dataset, str) else ratings.name
        raise InputError(
            f"{source}: {len(ratings)} ratings are too few to split into training, test and validation sets. "
            f"The report needs at least {FEWEST_RATINGS}."
        )
    return replace(ratings, name=known_as(ratings) or ratings.name)


def describe(ratings: Ratings) -> dict[str, Any]:
    return {
        "name": ratings.name,
        "fingerprint": ratings.fingerprint,
        "ratings": len(ratings),
        "users": ratings.n_users,
        "items": ratings.n_items,
        "scale": list(ratings.scale),
        "has_times": ratings.times is not None,
        "repeats_left_out": ratings.repeats_left_out,
        "blanks_left_out": ratings.blanks_left_out,
        "outside_left_out": ratings.outside_left_out,
        "how_read": list(ratings.how_read),
        "known_as": known_as(ratings),
    }
