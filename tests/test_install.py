import json
import subprocess
import sys

import pytest
from support import ROOT

pytestmark = pytest.mark.slow


def test_the_wheel_works_in_a_clean_environment(tmp_path):
    def call(*arguments):
        done = subprocess.run(list(map(str, arguments)), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    call(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    call(sys.executable, "-m", "venv", "env")
    call("env/bin/pip", "install", "--no-compile", *tmp_path.glob("*.whl"))
    (tmp_path / "helpers.py").write_text("raise SystemExit('the wrong helpers')")
    call("env/bin/rating-report", "--chapters", "1,5,8,13")
    assert len(json.loads((tmp_path / "reports/sample/results.json").read_text("utf-8"))["chapters"]) == 4
    assert (tmp_path / "reports/sample/report.pdf").read_bytes().startswith(b"%PDF")
    call("env/bin/rating-report", "--copy-notebooks", "notebooks")
    assert len(list(tmp_path.glob("notebooks/*.ipynb"))) == 16
    call("env/bin/jupyter", "nbconvert", "--to", "report_pdf", "reports/sample/notebooks/01_naive_baseline.ipynb")
    call("env/bin/rating-report", "--brief", "--export")
