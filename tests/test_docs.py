"""Every snippet and command in the docs runs. Named data sets are stood in for by a server on loopback."""

import hashlib
import io
import os
import re
import shlex
import subprocess
import sys
import zipfile

import pytest
from support import ROOT, books

from helpers.reading.named import COAT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


COMMANDS = sorted(
    {
        shlex.join(shlex.split(line, comments=True))
        for page in PAGES
        for block in blocks(page, "sh")
        for line in block.replace("\\\n", "").splitlines()
    }
)


@pytest.fixture
def folder(tmp_path, serve):
    ratings, titles = books()
    ratings.to_csv(tmp_path / "my.csv", index=False)
    ratings.set_axis(["reader", "isbn", "points"], axis=1).to_csv(tmp_path / "export.csv", index=False)
    titles.to_csv(tmp_path / "titles.csv", index=False)
    ratings.iloc[:9, :2].to_csv(tmp_path / "pairs.csv", index=False)
    titles[::2].to_csv(tmp_path / "stock.csv", index=False)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("ratings.csv", ratings.to_csv(index=False))
    for name in ["ml-10m", "ml-1m", "filmtrust", "ciaodvd"]:
        (tmp_path / f"{name}.zip").write_bytes(packed.getvalue())
    with zipfile.ZipFile(tmp_path / "coat.zip", "w") as archive:
        for name in COAT:
            archive.writestr(name, "1 2 3 4 5 4 3 2 1 3\n" * 12)
    download = serve(packed.getvalue()).address, f"md5:{hashlib.md5(packed.getvalue()).hexdigest()}"
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(
        "from helpers.reading import named\n"
        f"named.DOWNLOADS.update(dict.fromkeys(named.DOWNLOADS, named.Download{download!r}))"
    )
    return tmp_path


def succeeds(arguments, folder):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = os.environ | {"PYTHONPATH": str(folder / "site"), "PATH": path}
    done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_snippets(page, folder):
    succeeds([sys.executable, "-c", "\n".join(blocks(page, "python"))], folder)


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_commands(command, folder):
    words = shlex.split(command)
    if words[0] == "make":  # they would run this suite again, or take minutes; other tests run what they call
        words += ["--dry-run", "-C", str(ROOT)]
    elif words[0] == "papermill":
        words[1] = str(ROOT / words[1])
    elif words[:2] == ["pip", "install"]:  # test_install does it for real
        words = ["pip", "install", "--dry-run", "--no-deps", str(ROOT)]
    elif words[:2] == ["jupyter", "lab"]:  # test_browser opens it for real
        words.append("--version")
    elif "course" in words and "--copy-notebooks" not in words:
        succeeds(["rating-report", "--copy-notebooks", "course"], folder)
    elif not {"--chapters", "--copy-notebooks", "--brief"} & set(words):
        words += ["--chapters", "1,6,10,12,15" if "reports/full" in words else "1,6,10"]
    succeeds(words, folder)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
