"""The benchmarks: run.py [SUITE...]. Each job runs alone in a fresh process. Tables go to reports/benchmarks/."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
import pandas as pd
import psutil

import helpers as h

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from benchmarks import accuracy, made_up  # noqa: E402
from support import COMMAND, ROOT, real  # noqa: E402

PEERS = ROOT / ".venv-peers/bin/python"


def measure(command, **variables):
    """The job's own figures, with the wall time and the peak memory of it and all its children."""
    print(*command[-4:], file=sys.stderr, flush=True)
    environment = (
        os.environ | {"PYTHONPATH": str(HERE.parent)} | {name: str(value) for name, value in variables.items()}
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
            raise SystemExit(errors.read()[-2000:])
        printed = [line for line in output.read().splitlines() if line.startswith("{")]
    return {"wall": wall, "peak MB": peak / 1e6, **(json.loads(printed[-1]) if printed else {})}


def ours(*arguments, **variables):
    return measure([sys.executable, HERE / "our_jobs.py", *arguments], **variables)


def save_split(name, folder):
    train, test = accuracy.splits(name, [0])[0]
    for part, rows in {"train": train, "test": test}.items():
        times = {} if rows.times is None else {"time": rows.times}
        np.savez(folder / part, user=rows.user_codes, item=rows.item_codes, rating=rows.values, **times)
    years = pd.get_dummies(train.items["year"]).to_numpy(float)
    np.savez(folder / "items", genres=train.genres.to_numpy(float), years=years)


def peers(scratch):
    """Each rival beside the model of ours that is at least as accurate. The ratio is their time over ours."""
    small = {("BayesianMF",): ["myfm"]}
    contests = {
        "filmtrust": small,
        "ml-100k": small,
        "sample": {**small, ("BayesianMF", '{"draws": 6, "rank": 6, "features": 16}'): ["cmfrec", "surprise"]},
        "ml-1m": {("SgdMF",): ["libmf", "cornac"]},
        "ml-10m": {
            ("Biases",): ["lenskit effects"],
            ("Biases", '{"method": "joint"}'): ["surprise effects"],
            ("SgdMF",): ["libmf", "cornac", "surprise", "cmfrec", "lenskit"],
            ("BayesianMF",): [],
            ("one Gibbs draw",): ["myfm_draw"],
        },
    }
    for name, contest in contests.items():
        save_split(name, scratch)
        for model, rivals in contest.items():
            own = ours("draw", name) if "draw" in model[0] else ours("fit", name, *model)
            yield {"data": name, "who": " ".join(model), **own}
            for rival in rivals:
                theirs = measure([PEERS, HERE / "peer_jobs.py", rival, scratch])
                yield {"data": name, "who": rival, **theirs, "ratio": theirs["seconds"] / own["seconds"]}


def quality(_):
    for job, names in [
        (accuracy.small_data, ["filmtrust", "ml-100k", "sample"]),
        (accuracy.effects, ["ml-1m"]),
        (accuracy.lists, ["filmtrust", "ml-100k", "sample", "ml-1m"]),
        (accuracy.folding_in, ["filmtrust", "ml-100k", "sample"]),
    ]:
        yield from ({"job": job.__name__, "data": name, **job(name)} for name in names)


def studies(scratch):
    data, fresh = real("ml-10m"), {"RATING_REPORT_CACHE": scratch / "first"}
    yield {"job": "maths of 1-5, from the file", **ours("maths", data, **fresh)}
    yield {"job": "maths of 1-5, again", **ours("maths", data, **fresh)}
    yield {"job": "searches", **ours("searches", "ml-10m")}
    for chapters in ["1-5", "6-8"]:
        command = [*COMMAND, "--data", data, "--chapters", chapters, "--out", scratch / "out"]
        yield {"job": f"chapters {chapters} rendered", **measure(command)}


def default(scratch):
    for job in ["default report, first time", "default report, again"]:
        yield {"job": job, **measure([*COMMAND, "--out", scratch / "out"], NUMBA_CACHE_DIR=scratch / "compiled")}
    for statement in ["import pandas", "import helpers", "from helpers import load, SgdMF"]:
        yield {"job": statement, **measure([sys.executable, "-c", statement])}


def full(scratch):
    """What --full does. MovieLens 10M is given made-up times, so that the cost of the time effects is always paid."""
    ratings = made_up.with_times(h.load(real("ml-10m")))
    ratings.to_frame().to_csv(scratch / "ratings.csv", index=False)
    ratings.items.to_csv(scratch / "movies.csv")
    del ratings
    yield measure(
        [*COMMAND, "--movielens", scratch / "ratings.csv", "--filmtrust", real("filmtrust"), "--out", scratch / "out"]
    )


def shapes(scratch):
    for shape in list(made_up.SHAPES)[:-1]:
        path = made_up.write(shape, scratch / "made-up.csv")
        notebook = [ROOT / "notebooks/03_stepwise_lambda.ipynb", scratch / "out.ipynb", "-p", "dataset", path]
        command = [*COMMAND, "--data", path, "--chapters", "1-5", "--out", scratch / "out"]
        figures = ours("features", path)
        figures["notebook 3"] = measure([sys.executable, "-m", "papermill", *notebook])["wall"]
        yield {"data": shape, **figures, "command, 1-5": measure(command)["wall"]}


def scale(scratch):
    for shape in ["10 million", "100 million"]:
        path = made_up.write(shape, scratch / "made-up.csv")
        yield {"data": shape, **ours("features", path, "only", RATING_REPORT_CACHE=scratch / "scale")}
        command = [*COMMAND, "--data", path, "--chapters", "1-5", "--out", scratch / "out"]
        yield {"data": f"{shape}, chapters 1-5", **measure(command, RATING_REPORT_CACHE=scratch / "scale")}


def thorough(_):
    yield ours("fit", "ml-10m", "BayesianMF", '{"rank": 126, "features": 640, "draws": 220}')


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (peers, quality, studies, default, full, shapes, scale, thorough)}
    for name in sys.argv[1:] or ["peers"]:
        target, rows = ROOT / "reports/benchmarks" / f"{name}.txt", []
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as scratch:
            for row in suites[name](Path(scratch)):
                rows.append(row)
                target.write_text(
                    pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4f}".format) + "\n"
                )
        print(target.read_text())
