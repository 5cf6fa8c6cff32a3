import re
import subprocess
import sys

from support import ROOT

LAYERS = ["checks", "fast", "data", "reading", "models", "lists", "evaluation", "studies", "present", "report"]


def test_imports_point_one_way():
    for path in (ROOT / "helpers").rglob("*.py"):
        layer, source = path.relative_to(ROOT / "helpers").parts[0].removesuffix(".py"), path.read_text("utf-8")
        if layer != "__init__":
            allowed = LAYERS[: LAYERS.index(layer) + 1]
            assert set(re.findall(r"from helpers(?:\.| import )(\w+)", source)) <= set(allowed), path
            assert "present" in allowed or not re.search(
                r"(from|import) (matplotlib|seaborn|IPython|ipywidgets)", source
            ), path


def test_importing_the_package_imports_nothing_heavy():
    script = "import sys, helpers; print({'pandas', 'numba', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
