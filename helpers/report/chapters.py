"""Finding the notebooks, and working out what each is to be run with."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat

from helpers import checks
from helpers.checks import InputError
from helpers.present import parameters

DATA_PARAMETERS = ("dataset", "items", "columns", "date_order", "item_columns", "scale", "wide", "encoding")
FILE_PARAMETERS = ("my_ratings", "coat", "pairs", "among")  # may name a file besides the ratings and their titles


@dataclass
class Chapter:
    path: Path
    notebook: nbformat.NotebookNode
    about: dict[str, Any]  # its "rating_report" metadata
    outdated: bool = False  # a copy of one of ours, from before they had that metadata
    given: dict[str, Any] = field(default_factory=dict)
    option: str = "--data"  # the one that gives this chapter, and no other study's, its ratings

    def __post_init__(self) -> None:
        self.number = number_of(self.path)
        cell = next((cell.source for cell in self.notebook.cells if "parameters" in tags(cell)), "")
        self.defaults = parameters.assignments(cell)

    @property
    def alone(self) -> bool:
        """A chapter that reports timings must not share the machine."""
        return bool(self.about.get("alone"))

    @property
    def study(self) -> str:
        return "filmtrust" if self.about.get("study") == "filmtrust" else "movielens"

    @property
    def of_the_series(self) -> bool:
        """One of ours, or begun as a copy of one."""
        return bool({"study", "part"} & set(self.about)) or self.path.stem == "brief"

    @property
    def values(self) -> dict[str, Any]:
        return self.defaults | self.given

    @property
    def reading(self) -> dict[str, Any]:
        """The arguments of `load` that are set."""
        values = {name: self.values.get(name) for name in DATA_PARAMETERS}
        return {name: value for name, value in values.items() if value is not None and value is not False}

    @property
    def data(self) -> str:
        """The same for chapters on the same data."""
        return repr(self.reading)

    def files(self) -> dict[str, str]:
        """The parameters that name a file or a download, other than the ratings and their titles."""
        values = {name: self.values.get(name) for name in FILE_PARAMETERS}
        return {name: value for name, value in values.items() if value and isinstance(value, str)}


def tags(cell: nbformat.NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", []))


def number_of(path: Path) -> int | None:
    match = re.match(r"(\d+)[_ -]", path.name)
    return int(match[1]) if match else None


def numbered(folder: Path) -> list[tuple[int, Path]]:
    return sorted((number, path) for path in folder.glob("*.ipynb") if (number := number_of(path)) is not None)


def public(values: dict[str, Any]) -> dict[str, Any]:
    """Parameters as a report may show them: of a path, only the last part."""
    return {
        name: Path(value).name
        if isinstance(value, str) and (name in ("dataset", "items", *FILE_PARAMETERS) or Path(value).is_absolute())
        else value
        for name, value in values.items()
    }


def built_in_folder() -> Path:
    """Inside the package when it came from a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"


def find_chapters(folder: Path | None, wanted: str | None) -> list[Chapter]:
    """By default, the working folder's own copy of the series if it has one."""
    folder = folder or (Path("notebooks") if Path("notebooks/01_naive_baseline.ipynb").exists() else built_in_folder())
    if not (paths := numbered(folder)):
        raise InputError(f"{folder} holds no numbered notebooks, such as 01_naive_baseline.ipynb.")
    numbers = {number for number, _ in paths}
    chosen = numbers if wanted is None else _chosen(wanted, numbers)
    return [read_chapter(path) for number, path in paths if number in chosen]


def find_brief(folder: Path | None) -> Chapter:
    if folder and not (folder / "brief.ipynb").exists():
        raise InputError(f"{folder} holds no brief.ipynb. Leave out --notebooks to use the installed one.")
    own = Path("notebooks/01_naive_baseline.ipynb").exists() and Path("notebooks/brief.ipynb").exists()
    return read_chapter((folder or (Path("notebooks") if own else built_in_folder())) / "brief.ipynb")


def read_chapter(path: Path) -> Chapter:
    try:
        notebook = nbformat.read(path, as_version=4)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{path} is not a notebook that can be read ({error}). Mend it, or move it away.") from None
    about, ours = notebook.metadata.get("rating_report", {}), built_in_folder() / path.name
    if "study" not in about and ours.exists() and not ours.samefile(path):
        current = read_chapter(ours).about
        return Chapter(path, notebook, current | about, outdated="study" in current)
    return Chapter(path, notebook, about)


def assign(chapters: list[Chapter], pairs: Iterable[tuple[str, str]]) -> None:
    """Give each NAME VALUE to every chapter that has the parameter; `7.NAME` is for chapter 7 alone."""
    for name, text in sorted(pairs, key=lambda pair: "." in pair[0]):
        number, _, name = name.rpartition(".")
        meant = [chapter for chapter in chapters if not number or number.lstrip("0") == str(chapter.number)]
        if not meant:
            raise InputError(f"-p {number}.{name}: chapter {number} is not in this run.")
        checks.one_of("parameter", name, {each: None for chapter in meant for each in chapter.defaults})
        for chapter in meant:
            if name in chapter.defaults:
                chapter.given[name] = _value(name, text, chapter.defaults[name])
                parameters.check(name, chapter.given[name], chapter.defaults)


def locate_files(chapter: Chapter) -> None:
    """Refuse a missing file now, and not when its chapter's turn comes."""
    for name, value in chapter.files().items():
        if (name, value) != ("coat", "coat"):  # which is a download
            if not os.access(path := Path(value).expanduser(), os.R_OK):
                raise InputError(f"{name}: there is no file {value} that can be read. Check the path.")
            chapter.given[name] = str(path.absolute())


def _value(name: str, text: str, default: Any) -> Any:
    if name in FILE_PARAMETERS and text in ("None", "null"):
        return None
    # Pairs are never typed out, as the report would then show users' ids.
    if name in {*DATA_PARAMETERS, "pairs"} - {"scale", "wide"} or isinstance(default, str):
        return text
    try:
        return json.loads(text)
    except ValueError:
        literal = parameters.assignments(f"value = {text}").get("value")
    if isinstance(literal, tuple):  # papermill would pass it on as text
        return list(literal)
    return text if literal is None and text != "None" else literal


def _chosen(wanted: str, numbers: set[int]) -> set[int]:
    chosen = set()
    for part in wanted.split(","):
        match = re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", part)
        ends = [int(match[1]), int(match[2] or match[1])] if match else []
        if not ends or ends[0] > ends[1] or not numbers.issuperset(ends):
            known = ", ".join(map(str, sorted(numbers)))
            raise InputError(f"--chapters: {part!r} is not a chapter or a range such as 1-5. There are: {known}.")
        chosen |= {number for number in numbers if ends[0] <= number <= ends[1]}
    return chosen
