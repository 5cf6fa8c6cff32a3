"""Text in any encoding, as blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Iterator

from helpers.checks import InputError
from helpers.reading.sources import File, is_utf16, raw_blocks

EVIDENCE = 200_000  # bytes

# A stray byte is most often from Windows-1252. One mark for them all would merge ids.
codecs.register_error("stray", lambda at: (at.object[at.start : at.end].decode("cp1252", "replace"), at.end))  # type: ignore[attr-defined, union-attr]


class Text:
    """It is read afresh for each pass, so that a big file is never held whole."""

    def __init__(self, files: list[File], given: str | None) -> None:
        self.files, self.given = files, given
        self.encoding = given  # or else detected when a block first needs it

    def __iter__(self) -> Iterator[bytes]:
        for file in self.files:
            for block in raw_blocks(file):
                if self.given or not block.isascii() or is_utf16(block):
                    self.encoding = self.encoding or _detect(file)
                    block = self._decoded(file, block, self.encoding).removeprefix("\ufeff").encode()
                yield block if block.endswith(b"\n") else block + b"\n"

    def _decoded(self, file: File, block: bytes, encoding: str) -> str:
        text = block.decode(encoding, "stray")
        lost_its_lines = b"\n" in block[:-2] and "\n" not in text[:-1] and not is_utf16(block)
        if "\0" in text[:4] or lost_its_lines or (self.given and not _mostly(block, encoding, spare=1)):
            raise InputError(f"{file}: this is not text in {encoding}. Save it as CSV, or check --encoding.")
        return text


def known_encoding(name: str) -> str:
    try:
        b"text".decode(name, "stray")
    except (LookupError, TypeError, UnicodeError):
        raise InputError(f"There is no text encoding {name!r}. Examples are utf-8, cp1252, cp1251 and gbk.") from None
    return codecs.lookup(name).name


def _detect(file: File) -> str:
    import chardet

    sample = b""
    for block in raw_blocks(file):
        sample = sample or block[: 1000 if is_utf16(block) else block.find(b"\n", 1000) + 1 or None]
        if is_utf16(sample) or len(sample) > EVIDENCE:
            break
        sample += b"" if block.isascii() else b"".join(line for line in block.splitlines(True) if not line.isascii())
    # Detectors give up on UTF-8 at its first stray byte, though no other encoding passes for it half of the time.
    if not is_utf16(sample) and _mostly(sample, "utf-8"):
        return "utf-8"
    found = chardet.detect(sample, prefer_superset=True, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    return codecs.lookup(found or "utf-8").name


def _mostly(block: bytes, encoding: str, spare: int = 0) -> bool:
    """Whether at least half of what lies beyond ASCII can be decoded."""
    valid = block.decode(encoding, "ignore")
    return (
        len(block.decode(encoding, "replace")) - len(valid) <= len(valid) - len(valid.encode("ascii", "ignore")) + spare
    )
