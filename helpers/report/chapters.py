"""Finding the notebooks, and working out what each is to be run with."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat

from helpers import checks
from helpers.checks import InputError
from helpers.present import parameters

DATA_PARAMETERS = ("dataset", "items", "columns", "date_order")


@dataclass
class Chapter:
    path: Path
    number: int
    notebook: nbformat.NotebookNode
    defaults: dict[str, Any]
    own_data: str  # what --full runs it on
    given: dict[str, Any] = field(default_factory=dict)

    @property
    def alone(self) -> bool:
        """A chapter that reports timings must not share the machine."""
        return bool(self.notebook.metadata.get("rating_report", {}).get("alone"))

    @property
    def data(self) -> tuple[Any, ...]:
        return tuple((self.defaults | self.given).get(name) for name in DATA_PARAMETERS)

    def public(self, values: dict[str, Any]) -> dict[str, Any]:
        """Parameters as a report may show them: of a path, only the last part."""
        return {
            name: Path(value).name
            if isinstance(value, str) and (name in DATA_PARAMETERS[:2] or Path(value).is_absolute())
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
    paths = sorted(
        (int(match[1]), path) for path in folder.glob("*.ipynb") if (match := re.match(r"(\d+)[_ -]", path.name))
    )
    if not paths:
        raise InputError(f"{folder} holds no numbered notebooks, such as 01_naive_baseline.ipynb.")
    numbers = {number for number, _ in paths}
    chosen = numbers if wanted is None else _chosen(wanted, numbers)
    return [_read(path, number) for number, path in paths if number in chosen]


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
                is_text = name in DATA_PARAMETERS or isinstance(chapter.defaults[name], str)
                chapter.given[name] = text if is_text else _value(text)
                parameters.check(name, chapter.given[name], chapter.defaults)


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        literal = parameters.assignments(f"value = {text}").get("value")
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


def _read(path: Path, number: int) -> Chapter:
    try:
        notebook = nbformat.read(path, as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise InputError(f"{path} is not a notebook that can be read ({error}). Mend it, or move it away.") from None
    source = next((cell.source for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])), "")
    is_filmtrust = re.search(r"(?im)^dataset\b.*#.*filmtrust", source)
    return Chapter(path, number, notebook, parameters.assignments(source), "filmtrust" if is_filmtrust else "ml-10m")
