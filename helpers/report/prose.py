"""A chapter's words: references made into links, printed text tidied, and Markdown made plain."""

import html
import re
from dataclasses import dataclass, field
from itertools import groupby

import mistune
from nbformat import NotebookNode

_NUMBER = r"\d+(?![.,]\d|\d)"
_NOT_PROSE = r"^(?P<fence>```+|~~~+)(?s:.*?)^(?P=fence)|`[^`]+`|\$\$(?s:.*?)\$\$|\$[^$\n]+\$|!?\[[^]]*\]\([^)]*\)|^#.*"
_REFERENCE = re.compile(
    rf"{_NOT_PROSE}|\b(?P<label>(?:[Ff]igure|[Tt]able)\s\d+\.\d+)"
    rf"|\b(?P<word>[Cc]hapter)(?P<list>s\s{_NUMBER}(?:(?:,\s|,?\s(?:and|or|to)\s|–){_NUMBER})+|\s{_NUMBER})"
    r"(?!\sof\s[A-Z*_\[])",  # as in "chapter 3 of Bishop"
    re.MULTILINE,
)
# A bar is drawn from a carriage return. One within another first goes down some lines, and afterwards back up.
_BAR = re.compile(r"\n+(?:\r[^\n\x1b]*)?(?:\x1b\[A)+|\r[^\r\n]*(?=\r(?!\n)|\n+\r[^\n]*\x1b\[A|\Z)|\r")


@dataclass
class References:
    present: set[int] = field(default_factory=set)  # the chapters of this report
    omitted: set[int] = field(default_factory=set)  # those of the series that were not run
    labels: set[str] = field(default_factory=set)  # such as "figure-3-1"

    def resolve(self, text: str) -> str:
        """Link what the report holds, and name no chapter that it lacks."""
        return _REFERENCE.sub(self._resolved, text)

    def _resolved(self, match: re.Match[str]) -> str:
        if match["label"]:
            return f"[{match[0]}](#{anchor(match[0])})" if anchor(match[0]) in self.labels else match[0]
        if not match["word"]:
            return match[0]
        word, meant = match["word"], set()
        for first, last in re.findall(r"(\d+)(?:(?:\sto\s|–)(\d+))?", match["list"]):
            meant |= {each for each in self.present | self.omitted if int(first) <= each <= int(last or first)}
        if not meant & self.omitted:
            return self._linked(match[0])
        others = "omitted chapters" if len(meant & self.omitted) > 1 else "an omitted chapter"
        if here := sorted(meant & self.present):
            return f"{self._linked(word + 's' * (len(here) > 1) + ' ' + ', '.join(map(str, here)))} and {others}"
        return others.capitalize() if word.istitle() else others

    def _linked(self, phrase: str) -> str:
        def link(part: re.Match[str]) -> str:
            return f"[{part[0]}](#chapter-{int(part[1])})" if int(part[1]) in self.present else part[0]

        return re.sub(r"(?:[Cc]hapter\s)?(\d+)", link, phrase)


def anchor(label: str) -> str:
    return re.sub(r"\W", "-", label.lower())


def tidied(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """A cell's outputs, less its progress bars, and its warnings, which quote paths."""
    kept = []
    shown = (output for output in outputs if output.get("name") != "stderr")
    for is_printed, group in groupby(shown, lambda output: output.output_type == "stream"):
        if not is_printed:
            kept += list(group)
        elif (text := _BAR.sub("", "".join(output.text for output in group))).strip():
            kept.append(NotebookNode(output_type="stream", name="stdout", text=text))
    return kept


def as_text(markdown: str) -> str:
    """The words alone, with no marks, entities or TeX."""

    def words(token: dict) -> str:
        if token["type"].endswith("math"):
            return _maths_as_text(token["raw"])
        if token["type"] in ("text", "codespan"):
            return html.unescape(token["raw"]) if token["type"] == "text" else token["raw"]
        return "".join(map(words, token.get("children", []))) + " " * token["type"].endswith(("break", "paragraph"))

    tokens = mistune.create_markdown(renderer=None, plugins=["math"])(markdown)
    return " ".join("".join(map(words, tokens)).split())  # type: ignore[arg-type]


def _maths_as_text(tex: str) -> str:
    from IPython.core.latex_symbols import latex_symbols

    symbols = latex_symbols | {r"\times": "×", r"\pm": "±", r"\le": "≤", r"\ge": "≥", r"\sqrt": "√", r"\sum": "Σ"}
    tex = re.sub(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1)/(\2)", tex)
    tex = re.sub(r"\\(?:text|math[a-z]+|operatorname|left|right|hat|bar)\b|\\[,;!]", "", tex)
    return re.sub("[{}]", "", re.sub(r"\\([A-Za-z]+|.)", lambda name: symbols.get(name[0], name[1]), tex))
