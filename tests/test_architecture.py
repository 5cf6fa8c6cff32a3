import ast
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT

LAYERS = "checks files fast data reading models lists evaluation studies present report".split()  # noqa: SIM905
FOR_SHOWING = {"matplotlib", "seaborn", "IPython", "ipywidgets", "nbformat", "papermill"}
PACKAGE = ROOT / "helpers"


def imports(path):
    """Every dotted name that a file imports, at any depth, as a list of its parts."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            yield from (f"{getattr(node, 'module', '')}.{each.name}".strip(".").split(".") for each in node.names)


def test_imports_point_down():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        allowed = LAYERS[: LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py")) + 1]
        for package, *inner in imports(path):
            layer = inner[0] if inner and inner[0] in LAYERS else "studies"  # the public names reach up to here
            assert package != "helpers" or layer in allowed, (path, inner)
            assert package not in FOR_SHOWING or "present" in allowed, (path, package)


def test_importing_the_package_imports_nothing_heavy():
    script = "import sys, helpers; print({'pandas', 'numba', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT).strip() == "set()"


@pytest.mark.parametrize("trouble", ["nowhere to write", "damaged cache"])
def test_compiled_code_runs_whatever_becomes_of_its_cache(trouble, tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "helpers", ignore=shutil.ignore_patterns("__pycache__"))
    script = "import numpy, helpers.fast.compute as c; print(c.group_counts(numpy.array([1, 1]), 2))"
    env = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}

    def run(**more):
        return subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path, env=env | more).strip()

    cache = tmp_path / "helpers" / "fast" / "__pycache__"
    if trouble == "nowhere to write":
        cache.touch()  # a file in a folder's place stops even an administrator
        assert run(HOME=str(cache)) == "[0 2]"
    else:
        run()
        assert [path.write_bytes(b"junk") for path in cache.glob("*.nb[ic]")]
        assert run() == "[0 2]"
