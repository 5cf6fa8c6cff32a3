"""Large files of made-up ratings, in shapes that the code was not tuned on."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from benchmarks import shapes

# ratings, users, items
SHAPES = {
    "100 thousand": (10**5, 1000, 2000),
    "1 million": (10**6, 7000, 4000),
    "10 million": (10**7, 70_000, 10_000),
    "1 million, text ids, shuffled": (10**6, 7000, 4000),
    "a million users": (4 * 10**6, 10**6, 5000),
    "more items than users": (2 * 10**6, 5000, 200_000),
    "shop, 300 thousand": (300_000, 750_000, 300_000),  # hardly anyone rates twice
    "shop, 3 million": (3 * 10**6, 7_500_000, 3 * 10**6),
    "100 million": (10**8, 480_000, 17_000),  # the shape of the Netflix Prize
}


def with_times(ratings):
    """Each user starts on a random date and rates in sittings on a few days after it."""
    rng = np.random.default_rng(0)
    times = rng.uniform(9e8, 1.2e9, ratings.grid[0])[ratings.user_codes] + rng.exponential(900, len(ratings))
    return replace(ratings, times=times.round() + 86_400 * np.floor(rng.exponential(3, len(ratings))) ** 2)


def write(shape, path):
    rows, users, items = SHAPES[shape]
    if shape.startswith("shop"):
        shapes.SHAPES[shape] = shapes.SHAPES["shop"]._replace(rows=rows, users=users, items=items)
        pyarrow.csv.write_csv(pa.table(shapes.make(shape)).select(["user", "item", "rating"]), path)
        return path
    rng = np.random.default_rng(0)
    tastes, traits = (rng.normal(0, 0.5, (size, 4)).astype("f") for size in (users, items))
    tastes[:, 0], traits[:, 1] = 1, 1
    activity, parts = rng.lognormal(0, 1, users), []
    counts = rng.multinomial(int(1.25 * rows), activity / activity.sum())
    for block in np.array_split(np.arange(users), 1 + rows // 2_000_000):
        user = np.repeat(block, counts[block])
        keys = np.sort(user * items + (items * rng.random(len(user)) ** 3).astype(int))
        user, item = np.divmod(keys[np.diff(keys, prepend=-1) > 0], items)
        rating = 3.5 + (tastes[user] * traits[item]).sum(axis=1) + rng.normal(0, 0.7, len(user))
        parts.append(pa.table({"user": user, "item": item, "rating": (2 * rating).round().clip(1, 10) / 2}))
    table = pa.concat_tables(parts)[:rows]
    table = table.append_column(
        "timestamp", [rng.integers(10**9, 1.2e9, users)[table["user"]] + rng.integers(10**8, size=len(table))]
    )
    if "text" in shape:
        text = {
            side: pc.binary_join_element_wise(side, table[side].cast(pa.string()), "-") for side in ("user", "item")
        }
        table = pa.table({**text, "rating": table["rating"], "timestamp": table["timestamp"]}).take(
            rng.permutation(len(table))
        )
    pyarrow.csv.write_csv(table, path)
    return path
