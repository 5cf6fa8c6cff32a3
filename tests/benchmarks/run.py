"""The benchmarks. Each job runs alone in a fresh process, and is not run again once reports/benchmarks/ has its result.

A name chooses the jobs that start with it, and may hold a *: "peers", "peers/fit/ml-1m", "lists/ml-*".
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
import pandas as pd
import psutil
import pyarrow.csv

import helpers as h

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from benchmarks import accuracy, made_up, robustness, shapes  # noqa: E402
from support import COMMAND, ROOT, real  # noqa: E402

PEERS = ROOT / ".venv-peers/bin/python"
RESULTS = ROOT / "reports/benchmarks"
SCRATCH = Path((_scratch := TemporaryDirectory()).name)
QUICK_BAYES = ("BayesianMF", '{"draws": 6, "rank": 6, "features": 16}')
# Our models, each with the rivals that come nearest it.
FITS = {
    "filmtrust": {("BayesianMF",): ["myfm"]},
    "ml-100k": {("BayesianMF",): ["myfm"]},
    "sample": {("BayesianMF",): ["myfm"], QUICK_BAYES: ["cmfrec"]},
    "ml-1m": {("SgdMF",): ["libmf", "cornac"]},
    "ml-10m": {("SgdMF",): ["libmf", "cornac"], ("Biases",): [], ("BayesianMF",): []},
}


def measure(command, **variables):
    """The job's own figures, with the wall time and the peak memory of it and all its children."""
    environment = (
        os.environ
        | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, HERE.parent]))}
        | {name: str(value) for name, value in variables.items()}
    )
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_info().rss for each in [parent, *parent.children(recursive=True)]))
                process.wait(0.25)
        wall = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if process.returncode:
            raise RuntimeError(errors.read()[-2000:])
        printed = [line for line in output.read().splitlines() if line.startswith("{")]
    return {"wall": wall, "peak MB": peak / 1e6, **(json.loads(printed[-1]) if printed else {})}


def ours(*arguments, **variables):
    return measure([sys.executable, HERE / "our_jobs.py", *arguments], **variables)


def report(*arguments, **variables):
    return measure([*COMMAND, *arguments, "--out", SCRATCH / "out"], **variables)


@cache
def prepared(task, name):
    """A folder with what the rivals need for this task."""
    (folder := SCRATCH / f"{task} {name}").mkdir()
    if task == "read":
        ratings = made_up.with_times(h.load(real(name)))
        pyarrow.csv.write_csv(pyarrow.table(ratings.to_frame()), folder / "ratings.csv")
        return folder
    train, test = accuracy.splits(name, [0])[0]
    for part, rows in {"train": train, "test": test}.items():
        times = {} if rows.times is None else {"time": rows.times}
        np.savez(folder / part, user=rows.user_codes, item=rows.item_codes, rating=rows.values, **times)
    years = pd.get_dummies(train.items["year"]).to_numpy(float)
    np.savez(folder / "items", genres=train.genres.to_numpy(float), years=years)
    if task == "top10":
        vectors = h.SgdMF().fit(train)._parts().vectors(np.arange(train.grid[0]))
        np.savez(folder / "vectors", *(side.astype(np.float32) for side in vectors))
    return folder


def peer(task, name, rival, *settings):
    return measure([PEERS, HERE / "peer_jobs.py", rival, prepared(task, name), *settings])


def race(task, name, model, rivals):
    """Ours and then each rival, in one sitting. The ratio is the time of the quickest rival over ours."""
    settings = {rival: result(f"settings/{task}/{name}/{rival}")[0]["settings"] for rival in rivals}
    own = ours(task, prepared(task, name) / "ratings.csv" if task == "read" else name, *model)
    theirs = [{"who": f"{rival} {each}", **peer(task, name, rival, each)} for rival, each in settings.items()]
    ratio = {"ratio": min(row["seconds"] for row in theirs) / own["seconds"]} if theirs else {}
    return {"table": [{"who": " ".join(model) or "ours", **own, **ratio}, *theirs]}


def maths():
    calls = {when: ours("maths", real("ml-10m"), RATING_REPORT_CACHE=SCRATCH / "first") for when in ("file", "cache")}
    return {"table": [{"who": f"from the {when}", **row} for when, row in calls.items()]}


def default():
    calls = {"compiling": [], "again, fresh": ["--fresh"], "again, reusing": []}
    rows = [{"who": name, **report(*each, NUMBA_CACHE_DIR=SCRATCH / "compiled")} for name, each in calls.items()]
    return {"table": rows}


def full():
    """What --full does. MovieLens 10M is given made-up times, so that the cost of the time effects is always paid."""
    folder = prepared("read", "ml-10m")
    h.load(real("ml-10m")).items.to_csv(folder / "movies.csv")
    return report("--fresh", "--movielens", folder / "ratings.csv", "--filmtrust", real("filmtrust"))


@cache
def made(shape):
    return made_up.write(shape, SCRATCH / f"{shape}.csv")


def notebook(path):
    arguments = ROOT / "notebooks/03_stepwise_lambda.ipynb", SCRATCH / "out.ipynb", "-p", "dataset", path
    return measure([sys.executable, "-m", "papermill", *arguments])


def jobs():
    """Every job's name, and what runs it."""
    races = {("fit", name, model): rivals for name, contest in FITS.items() for model, rivals in contest.items()}
    for name in "ml-1m", "ml-10m":
        races |= {("top10", name, ()): ["implicit"], ("read", name, ()): ["polars"]}
    for (task, name, model), rivals in races.items():
        label = "quick BayesianMF" if model == QUICK_BAYES else "".join(model)
        yield f"peers/{task}/{name}/{label}".strip("/"), partial(race, task, name, model, rivals)
        yield from ((f"settings/{task}/{name}/{rival}", partial(peer, task, name, rival)) for rival in rivals)
    for name in dict.fromkeys([*robustness.REAL, *shapes.SHAPES, "ml-10m"]):
        yield f"lists/{name}", partial(ours, "lists", name)
        yield f"robustness/{name}", partial(ours, "robust", name)
    yield from ((f"seeds/{name}", partial(ours, "seeds", name)) for name in shapes.SHAPES)
    for name in "ml-100k", "ml-1m", "douban", "coat":
        yield f"published/{name}", partial(ours, "published", name)
    for name in "filmtrust", "ml-100k", "sample":
        for job in "small_data", "lists", "folding_in":
            yield f"quality/{job}/{name}", partial(ours, "quality", job, name)
    yield "quality/effects/ml-1m", partial(ours, "quality", "effects", "ml-1m")
    for name, kind in product(["sample", "ml-100k", "ciaodvd", "ml-10m"], ["Biases", "Effects", "SgdMF", "BayesianMF"]):
        yield f"updating/{name}/{kind}", partial(ours, "one_day" if name == "ml-10m" else "updating", name, kind)
    yield "studies/maths", maths
    yield "studies/searches", partial(ours, "searches", "ml-10m")
    for chapters in "1-5", "6-8":
        yield (
            f"studies/{chapters}",
            lambda only=chapters: report("--fresh", "--data", real("ml-10m"), "--chapters", only),
        )
    yield "default/report", default
    for statement in "import pandas", "import helpers", "from helpers import load, SgdMF":
        yield f"default/{statement}", partial(measure, [sys.executable, "-c", statement])
    yield "full", full
    for shape in made_up.SHAPES:
        suite, only = ("scale", ["only"]) if shape == "100 million" else ("shapes", [])
        yield (
            f"{suite}/{shape}",
            lambda shape=shape, only=only: ours("features", made(shape), *only, RATING_REPORT_CACHE=SCRATCH / "cache"),
        )
        commands = {"1-5": ["--chapters", "1-5"]} | (
            {} if only else {"brief": ["--brief"], "export": ["--brief", "--export"]}
        )
        for job, options in commands.items():
            yield (
                f"{'scale' if only else 'commands'}/{shape}/{job}",
                lambda shape=shape, options=options: report(
                    "--fresh", "--data", made(shape), *options, RATING_REPORT_CACHE=SCRATCH / "cache"
                ),
            )
        if not only:
            yield f"commands/{shape}/notebook 3", lambda shape=shape: notebook(made(shape))
    yield "thorough", partial(ours, "fit", "ml-10m", "BayesianMF", '{"rank": 126, "features": 640, "draws": 220}')


def result(name, again=False):
    """A job's rows, kept from an earlier run unless it is to run again."""
    path = RESULTS / "jobs" / f"{name.replace('/', ' - ')}.json"
    if again or not path.exists():
        print(name, file=sys.stderr, flush=True)
        figures = JOBS[name]()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(figures.get("table", [figures])))
    return json.loads(path.read_text("utf-8"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["peers"])
    parser.add_argument("--again", action="store_true", help="run the chosen jobs even if they have a result")
    parser.add_argument("--list", action="store_true", help="name the chosen jobs, and run none")
    asked, tables, failed = parser.parse_args(), {}, []
    chosen = [name for name in JOBS if any(fnmatch(f"{name}/", f"{each}/*") for each in asked.names)]
    if asked.list or not chosen:
        print(*chosen or ["No such job. There are:", *JOBS], sep="\n")
        return not chosen
    for name in chosen:
        suite, _, job = name.partition("/")
        try:
            tables.setdefault(suite, []).extend({"job": job, **row} for row in result(name, asked.again))
        except RuntimeError as error:
            print(error, file=sys.stderr)
            failed.append(name)
    for suite, rows in tables.items():
        table = pd.DataFrame(rows)
        table = table.T.reset_index() if suite == "shapes" else table
        text = table.to_string(index=False, header=suite != "shapes", na_rep="", float_format="{:.4f}".format)
        print(f"\n{suite}\n{text}")
    return f"Failed: {', '.join(failed)}" if failed else 0


JOBS = dict(jobs())

if __name__ == "__main__":
    sys.exit(main())
