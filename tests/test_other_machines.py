"""Macs, Windows and locked-down servers, each simulated."""

import json
import os
import platform
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import psutil
import pypandoc
import pytest
from click.testing import CliRunner
from command_support import add_notebook, contents, is_alive, results
from command_support import folder as folder
from packaging.requirements import Requirement
from support import COMMAND, ROOT, run

from helpers.reading import named
from helpers.report import command, publish
from helpers.report.command import main

posix = pytest.mark.skipif(os.name != "posix", reason="simulated with POSIX files and signals")
ONE_CHAPTER = "--data", "mine.csv", "--chapters", "2", "--out", "out"


@posix
@pytest.mark.parametrize(
    ("machine", "program", "message"),
    [
        (("Darwin", "arm64"), b"\xcf\xfa\xed\xfe", "does not run on this machine. The bundled one is for Intel Macs"),
        (("Linux", "riscv64"), b"\xcf\xfa\xed\xfe", "pandoc.org/installing"),
        (("Linux", "x86_64"), b"#!/bin/sh\necho pandoc 2.17", "2.17 is too old"),
    ],
)
def test_a_pandoc_that_cannot_serve_is_named_before_anything_runs(folder, monkeypatch, machine, program, message):
    (folder / "pandoc").write_bytes(program)
    (folder / "pandoc").chmod(0o755)
    monkeypatch.setenv("PYPANDOC_PANDOC", str(folder / "pandoc"))
    monkeypatch.setattr(platform, "system", lambda: machine[0])
    monkeypatch.setattr(platform, "machine", lambda: machine[1])
    for remembered in ("__version", "__pandoc_path"):
        monkeypatch.setattr(pypandoc, remembered, None)
    options = add_notebook(folder, "print(1)")
    refused = CliRunner().invoke(main, options)
    assert message in refused.output
    assert len(refused.output.splitlines()) == 1
    assert CliRunner().invoke(main, [*options, "--format", "json"]).exit_code == 0


@posix
def test_a_pandoc_on_the_path_stands_in_for_the_bundled_one(folder):
    bundled = Path(pypandoc.__file__).parent
    shutil.copytree(bundled, folder / "site/pypandoc", ignore=shutil.ignore_patterns("pandoc"))
    (folder / "site/pypandoc/files/pandoc").write_bytes(b"\xcf\xfa\xed\xfe")
    (folder / "site/pypandoc/files/pandoc").chmod(0o755)
    paths = {"PATH": str(bundled / "files"), "PYTHONPATH": os.pathsep.join([str(folder / "site"), str(ROOT)])}
    done = run(*add_notebook(folder, "print(1)"), cwd=folder, env=os.environ | paths)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr


def test_a_typst_that_does_not_load_is_named_before_anything_runs(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    assert CliRunner().invoke(main, ONE_CHAPTER).output.startswith("Error: Typst, which sets the PDF, does not load")


def test_results_are_the_same_where_kernels_cannot_be_forked(folder, monkeypatch):
    found = []
    for can_fork in {command.CAN_FORK, False}:
        monkeypatch.setattr(command, "CAN_FORK", can_fork)
        assert CliRunner().invoke(main, [*ONE_CHAPTER, "--format", "json", "--fresh"]).exit_code == 0
        found.append(results(folder)["chapters"]["02_na_insight"] | {"seconds": None})
    assert found[0]["figures"]
    assert found[0] == found[-1]


@pytest.mark.parametrize("opened", ["before the run", "during the run"])
@pytest.mark.parametrize("name", ["report.pdf", "results.json"])
def test_an_open_file_on_windows_leaves_the_old_report_whole(folder, monkeypatch, opened, name):
    """Windows lets an open file be neither renamed nor replaced."""
    options = add_notebook(folder, "print('old')")
    assert CliRunner().invoke(main, options).exit_code == 0
    (folder / "out/report.html").write_text("edited")
    before, replace = contents(folder / "out"), os.replace

    def as_on_windows(source, target):
        if Path("out", name) in (source, target) and (opened == "before the run" or (folder / "ran").exists()):
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    refused = CliRunner().invoke(main, add_notebook(folder, "open('ran', 'w').close()"))
    assert f"{name} cannot be replaced" in refused.output
    assert "close it" in refused.output
    assert (folder / "ran").exists() == (opened == "during the run")
    assert contents(folder / "out") == before


@posix
def test_the_scratch_folder_has_the_permissions_of_any_other(tmp_path):
    (tmp_path / "plain").mkdir()
    with publish.scratch(tmp_path) as made:
        assert made.stat().st_mode == (tmp_path / "plain").stat().st_mode


@posix
def test_a_killed_run_leaves_no_kernel_and_is_swept_up_by_the_next(folder):
    options = add_notebook(folder, "import time; open('started', 'w').close(); time.sleep(600)", study="movielens")
    with subprocess.Popen([*COMMAND, *options], stderr=subprocess.DEVNULL) as process:
        while not (folder / "started").exists() and process.poll() is None:
            time.sleep(0.1)
        kernels = psutil.Process(process.pid).children(recursive=True)
        with publish.scratch(folder / "out"):
            assert len(list(folder.glob("out/.making-*"))) == 2  # a living run's folder is spared
        process.kill()
    assert kernels
    assert not any(map(is_alive, kernels))
    assert list(folder.glob("out/.making-*"))
    assert run(*add_notebook(folder, "1"), "--format", "json", cwd=folder).returncode == 0
    assert not list(folder.glob("out/.making-*"))


@posix
def test_a_long_temporary_folder(folder):
    (long := folder / ("t" * 100)).mkdir()
    add_notebook(folder, "1", name="21_forked.ipynb", study="movielens")
    done = run(*add_notebook(folder, "1"), cwd=folder, env=os.environ | {"TMPDIR": str(long)})
    assert done.returncode == 0, done.stderr


@pytest.fixture
def installed(folder):
    """A copy of the package, and an environment that uses it and knows of no cache."""
    shutil.copytree(ROOT / "helpers", folder / "site/helpers", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "notebooks", folder / "site/helpers/notebooks")
    folders = ("XDG_", "NUMBA_CACHE", "RATING_REPORT", "MPL", "IPYTHON", "JUPYTER")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(folders)}
    return environment | {"PYTHONPATH": str(folder / "site")}


@posix
@pytest.mark.slow
def test_a_read_only_install_and_home(folder, installed):
    for package in folder.glob("site/**/__init__.py"):  # files in place of folders, as root may write in any folder
        package.with_name("__pycache__").touch()
    done = run(*ONE_CHAPTER, cwd=folder, env=installed | {"HOME": str(folder / "mine.csv" / "home")})
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_empty_files_in_numbas_cache(folder, installed):
    options = *ONE_CHAPTER, "--format", "json", "--fresh"
    assert run(*options, cwd=folder, env=installed).returncode == 0
    for kind in ("nbc", "nbi"):
        cached = list(folder.glob(f"site/**/*.{kind}"))
        assert cached
        for path in cached:
            path.write_bytes(b"")
        done = run(*options, cwd=folder, env=installed)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("--full", "--movielens ml-10m.zip"),
        ("--full --movielens mine.csv", "--filmtrust filmtrust.zip"),
        ("--full --movielens mine.csv --chapters 1,10 -p 10.dataset ml-1m", "-p 10.dataset ml-1m.zip"),
        ("--full --movielens mine.csv --filmtrust mine.csv", "-p coat coat.zip"),
        ("--filmtrust filmtrust", "--filmtrust filmtrust.zip"),
        ("--data ml-1m", "--data ml-1m.zip"),
    ],
)
def test_advice_after_a_failed_download_fits_the_command(folder, serve, monkeypatch, arguments, advice):
    address = serve(b"", status=404).address
    for downloads in (named.DOWNLOADS, named.COAT):
        for name, download in downloads.items():
            monkeypatch.setitem(downloads, name, download._replace(address=address))
    assert advice in CliRunner().invoke(main, arguments.split()).output


@pytest.mark.parametrize("python", ["3.11", "3.13", "3.15"])
@pytest.mark.parametrize("machine", ["linux x86_64", "darwin arm64", "darwin x86_64", "win32 AMD64"])
def test_the_pins_meet_the_requirements_on_each_machine(python, machine):
    where = dict(zip(["sys_platform", "platform_machine"], machine.split()))
    where |= {"python_version": python, "python_full_version": f"{python}.5"}

    def applying(lines):
        return [each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate(where)]

    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    pins = {pin.name: str(pin.specifier)[2:] for pin in applying(line for line in lines if line[0] != "#")}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for needed in applying(project["dependencies"] + project["optional-dependencies"]["test"]):
        assert pins[needed.name] in needed.specifier, needed


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_only_the_tests_install_the_test_tools():
    def plan(target):
        return subprocess.check_output(["make", "--dry-run", "--always-make", target], cwd=ROOT, text=True)

    assert "[test]" in plan("test")
    assert not any(part in plan(target) for part in ("[test]", "-r requirements") for target in ("report", "lab"))


def test_make_lab_offers_only_exports_that_work():
    from nbconvert.exporters import get_export_names
    from traitlets.config import Config

    config = Config(json.loads((ROOT / "helpers/report/lab.json").read_text("utf-8")))
    offered = {"custom", "markdown", "notebook", "python", "script", "report_html", "report_pdf"}
    assert set(get_export_names(config)) == offered
