"""What every notebook promises, on ordinary data and on data that is valid but odd."""

import ast
import os
import re
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import papermill
import pytest
from chapter_runs import CHAPTERS, NOTEBOOKS, Run, cells_of, tags
from support import ROOT, dated, planted, real

from helpers.present.parameters import RULES, assignments

FEW = planted(20, 25, 0.4).head(200).assign(rating=lambda frame: frame["rating"].round())
ODD = {
    "200 ratings": FEW.assign(timestamp=1e9 + 9e4 * np.arange(len(FEW)), genres="Drama", year=1990),
    "one rating per user": FEW.assign(user=range(len(FEW))),
    "all equal": FEW.assign(rating=4),
    "three items, thumbs": planted(60, 3, 1).assign(rating=lambda frame: frame["rating"] > 3),
}


@cache
def on_books(key):
    frame, details = dated()
    details["title"] = details["title"].str.replace("Film", "Volume")
    return Run(key, frame.assign(rating=(2 * frame["rating"]).round().clip(1, 10)), solutions=True, items=details)


@pytest.mark.parametrize("key", CHAPTERS)
def test_a_chapter_has_methods_exercises_and_neighbours(key):
    cells = cells_of(key)
    assert any("method" in tags(cell) for cell in cells)
    assert sum("solution" in tags(cell) for cell in cells) in (2, 3)
    beside = [NOTEBOOKS[each].name for each in CHAPTERS if abs(int(each) - int(key)) == 1]
    assert re.findall(r"\((\w+\.ipynb)\)", cells[-1].source) == beside


@pytest.mark.parametrize("key", NOTEBOOKS)
def test_a_notebook_is_clean_and_keeps_to_the_public_names(key):
    code = [cell for cell in cells_of(key) if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code)
    nodes = list(ast.walk(ast.parse("\n".join(cell.source for cell in code))))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and "helpers" in node.module}
    assert imported <= {"helpers", "helpers.studies"}
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert not [name for name in used if re.match("_|by_(user|item)$|.*_codes$", name)]
    assert set(papermill.inspect_notebook(str(NOTEBOOKS[key]))) == set(assignments(code[0].source))


@pytest.mark.parametrize("key", NOTEBOOKS)
def test_a_wrong_parameter_is_refused_by_name_before_any_work(key):
    for name in set(assignments(next(cell for cell in cells_of(key) if "parameters" in tags(cell)).source)) & set(
        RULES
    ):
        with pytest.raises(ValueError, match=f"^{name} must be"):
            Run(key, "no such file", **{name: -1})


@pytest.mark.parametrize("key", NOTEBOOKS)
def test_methods_agree_with_the_package_and_solutions_hold(key):
    run = on_books(key)
    assert all(run.noted("agrees"))
    assert run.noted("data")
    assert not re.search(r"(?i)\b(film|movie|viewer|watch)s?\b", run.text)


@pytest.mark.parametrize("key", NOTEBOOKS)
def test_a_cell_shows_the_same_whenever_it_is_run_again(key):
    run = on_books(key)
    timed = [cell for cell in run.cells if "process_time" in cell.source]
    again = [cell for cell in run.cells[1:] if cell not in timed]
    for cell in [*reversed(again), *again[2:]]:
        assert run.execute(cell) == run.shown[cell.id], cell.source


@pytest.mark.parametrize("name", ODD)
def test_odd_data_gets_findings_with_no_nan(name):
    for key in NOTEBOOKS:
        run = Run(key, ODD[name])
        assert key == "brief" or run.finding
        assert all(run.noted("agrees")), key
        assert not re.search(r"\b(nan|inf)\b|(has|of|is|to) –|(has|of) not measurable", run.text), key


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "seed"), [("sample", 2), ("filmtrust", 3)])
def test_methods_and_solutions_hold_on_real_ratings(name, seed):
    for key in CHAPTERS:
        assert all(Run(key, real(name), solutions=True, seed=seed).noted("agrees")), key


@pytest.mark.slow
def test_the_simulation_does_not_depend_on_the_number_of_threads():
    script = "from chapter_runs import Run; print(Run('12', 'sample', rounds=5).figures)"
    printed = set()
    for threads in "12":
        limits = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"], threads)
        command = [sys.executable, "-c", script]
        printed.add(subprocess.check_output(command, cwd=ROOT / "tests", env=os.environ | limits))
    assert len(printed) == 1


def test_the_svd_finds_every_copy_of_a_repeated_singular_value():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"user": rng.integers(190, size=450), "item": rng.integers(2000, size=450)})
    twins = pd.DataFrame({"user": 1000 + np.arange(40) // 8, "item": 5000 + np.arange(40), "rating": [1, 1, 5, 5] * 10})
    assert all(
        Run("06", pd.concat([frame.assign(rating=rng.choice([4, 5], 450)), twins]), test_share=0.01).noted("agrees")
    )
