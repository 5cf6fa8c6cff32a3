"""Delimited text as a table."""

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from helpers.checks import InputError
from helpers.fast.threads import THREADS, in_parallel
from helpers.reading.header import NUMBER, Hints, find_header
from helpers.reading.narrow import NotPlain, joined, narrowed, plain_numbers
from helpers.reading.tables import Table

HEAD = 2**19  # bytes that decide the layout
SMALLEST_SCANNED = 2**20  # bytes; a smaller file is not worth compiling for
UNIT = "\x1f"  # stands in for `::`, as parsers take one-character delimiters


def read_text(source: str, text: Iterable[bytes], hints: Hints, delimiter: str | None = None) -> Table:
    """`text` gives blocks of whole lines, as often as it is asked."""
    first = next(iter(text), b"")
    lines = [line.decode() for line in first[: first.find(b"\n", HEAD) + 1 or None].splitlines()[:200] if line.strip()]
    if not lines:
        raise InputError(f"{source}: the file is empty. Pass one with a row for each rating.")
    by_film = hints.least == 3 and re.match(rb"\d+:\r?\n\d+,\d", first) is not None
    mark = "," if by_film else delimiter or _delimiter(lines[:60], hints.least)
    large = len(first) >= SMALLEST_SCANNED
    aligned = mark == " " and any(re.search(r"  |\t|^ | $", line) for line in lines)

    def tidy() -> Iterator[bytes]:
        return _with_films(text) if by_film else map(_single_spaced, text) if aligned else iter(text)

    try:
        table = _table(source, tidy, hints, mark, quoted=mark != "::", large=large)
    except InputError:
        if mark != "\t":
            raise
        table = _table(source, tidy, hints, mark, quoted=False, large=large)  # IMDb and Amazon quote nothing
    return replace(table, names=["user", "rating", "date"][: len(table.names) - 1] + ["film"]) if by_film else table


def _table(
    source: str, text: Callable[[], Iterator[bytes]], hints: Hints, mark: str, quoted: bool, large: bool
) -> Table:
    def blocks() -> Iterator[bytes]:
        return _whole_records(text(), mark) if quoted else text()

    head = list(islice(_records(islice(blocks(), 1), mark, quoted), 20 if hints.wide else 200))
    names, first_line = find_header(source, head, hints)
    keys, long_rows = [str(at) for at in range(len(names))], []

    def body() -> Iterator[bytes]:
        rest = blocks()
        block = next(rest)
        return chain([block[sum(map(len, block[: 4 * HEAD].splitlines(True)[: first_line - 1])) :]], rest)

    def rows() -> Iterator[tuple[int, list[str]]]:  # slow, so only for naming a line in a message
        return (row for row in _records(blocks(), mark, quoted) if row[0] >= first_line)

    def place(row: int) -> str:
        whole = (line for line, cells in rows() if len(cells) == len(keys))
        return f"line {next(islice(whole, row - 1, None), first_line)}"

    def uneven() -> InputError:
        line, cells = next((row for row in rows() if any(row[1]) and len(row[1]) != len(keys)), (first_line, []))
        return InputError(
            f"{source}, line {line}: {len(cells)} fields where {len(keys)} were expected. The file is truncated there, "
            "or a value holds an unquoted separator or a stray quote. Mend or delete that line."
        )

    def odd_row(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f" \t\x1a{UNIT}{mark}"):
            return "skip"
        if hints.long_rows and row.actual_columns > len(keys) and "\n" not in row.text:
            long_rows.append(dict(zip(keys, row.text.replace(UNIT, mark).split(mark, len(keys) - 1))))
            return "skip"
        return "error"

    def strings(block: bytes) -> pa.Table:
        block = block.replace(b"::", UNIT.encode()) if mark == "::" else block
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block or b"\n"),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=min(len(block) + 1, 2**30)),
            pyarrow.csv.ParseOptions(
                delimiter=mark.replace("::", UNIT),
                quote_char=quoted and '"',
                newlines_in_values=True,
                invalid_row_handler=odd_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        )
        return pa.table(dict(zip(keys, map(narrowed, table.columns)))) if large and not hints.long_rows else table

    @cache
    def written() -> pa.Table:
        try:
            table = _gathered(strings, body())
        except pa.ArrowInvalid:
            raise uneven() from None
        return pa.concat_tables([table, pa.Table.from_pylist(long_rows, table.schema)])

    if large:
        with suppress(NotPlain):
            numbers = _gathered(lambda block: plain_numbers(block, mark, len(keys)), body())
            return Table(source, names, numbers.column, place, lambda at: written().column(at))
    table = Table(source, names, written().column, place, overflow=uneven if long_rows else None)
    _refuse_swallowed_rows(table, mark.replace("::", UNIT))
    return table


def _gathered(parse: Callable[[bytes], pa.Table], blocks: Iterator[bytes]) -> pa.Table:
    """Every block parsed. Threads take turns to read, and all stop when one fails."""
    numbered, turn, failed, parts = enumerate(blocks), threading.Lock(), threading.Event(), {}

    def work(_: int) -> None:
        while not failed.is_set():
            with turn:
                at, block = next(numbered, (-1, b""))
            if at < 0:
                return
            try:
                parts[at] = parse(block)
            except Exception:
                failed.set()
                raise

    try:
        in_parallel(work, range(THREADS))
    finally:
        failed.set()  # on Ctrl-C
    tables = [parts[at] for at in sorted(parts)]
    return pa.table({name: joined([table[name] for table in tables]) for name in tables[0].column_names})


def _delimiter(lines: list[str], least: int) -> str:
    """The mark that cuts the lines most evenly, and leaves the fewest quotes inside cells."""

    def evenness(mark: str) -> float:
        rows = [cells for _, cells in _records(["\n".join(lines).encode()], mark, mark != "::")]
        widths = Counter(len(cells) for cells in rows if len(cells) >= max(2, least))
        if widths.total() * 2 < len(rows):
            return -1
        return (max(widths.values()) - sum('"' in "".join(cells) for cells in rows) / 2) / len(rows)

    scores = {mark: evenness(mark) for mark in ["::", "\t", ";", ",", "|"]}
    if all("\t" in line for line in lines) and scores["\t"] == -1 and least <= lines[0].count("\t") + 1:
        return "\t"  # a stray quote hid the tabs
    if max(scores.values()) > -1:
        return "::" if scores["::"] > -1 else max(scores, key=scores.__getitem__)
    return " " if least > 1 and evenness(" ") > -1 else ","  # a last resort, because titles and dates hold spaces too


def _single_spaced(block: bytes) -> bytes:
    return re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", block))


def _with_films(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The Netflix Prize names a film on a line of its own, as "12:". Here its id ends each line below instead."""
    film = b""
    for block in blocks:
        parts = []
        for part in block.replace(b"\r", b"").split(b":\n"):
            rows, end, following = part.rpartition(b"\n")
            parts.append((rows + end).replace(b"\n", b"," + film + b"\n"))
            film = following or film
        yield re.sub(rb"\n,\d+(?=\n)", b"\n", b"\n".join(parts))  # blank lines stay blank


def _whole_records(blocks: Iterable[bytes], mark: str) -> Iterator[bytes]:
    """Blocks that end outside quotes, where a quote inside a value is doubled even if it was written as \\"."""
    held, is_open, ends = [], False, re.escape(mark).encode() + rb"\r\n"
    for block in blocks:
        if b'"' in block:
            if re.search(rb'\\"[^"%s]' % ends, block) or (
                b'\\""' in block and not re.search(rb'[^\\%s]""' % ends, block)
            ):
                block = re.sub(rb'\\([\\"])', lambda found: found[1].replace(b'"', b'""'), block)
            is_open ^= block.count(b'"') % 2 == 1
        held.append(block)
        if not is_open:
            yield b"".join(held)
            held = []
    if held:
        yield b"".join(held)


def _refuse_swallowed_rows(table: Table, delimiter: str) -> None:
    """A stray quote would take the rows after it into one cell, unnoticed. Its lines then look like rows."""
    mark = f"\\x{ord(delimiter):02x}"
    field, spare = rf"[^\n{mark}]*", min(len(table.names) - 1, 100)
    # A whole row, or the end of one and the start of the next that together make one.
    halves = (
        rf"^({field}{mark}){{{at}}}{field}\n({field}{mark}){{{spare - at}}}{field}$" for at in range(min(spare, 20) + 1)
    )
    row_like = "|".join([rf"\n({field}{mark}){{{spare}}}", *halves])
    number_field = rf"[\n{mark}]{NUMBER}([\r\n{mark}]|$)"
    for column in map(table.column, range(len(table.names))):
        if column.type == pa.string() and any(
            b"\n" in (chunk.buffers()[2] or pa.py_buffer(b"")).to_pybytes() for chunk in column.chunks
        ):
            swallowed = pc.and_(*(pc.match_substring_regex(column, pattern) for pattern in (row_like, number_field)))
            if (row := pc.index(swallowed, True).as_py()) >= 0:
                raise table.error(row, "a quote opens and does not close on its row. Mend that line.")


def _records(blocks: Iterable[bytes], mark: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line number and its cells."""
    lines: Iterable[str] = chain.from_iterable(
        io.TextIOWrapper(io.BytesIO(each), "utf-8", newline="") for each in blocks
    )
    lines = (each.replace(mark, UNIT) for each in lines) if mark == "::" else lines
    reader = csv.reader(
        lines, delimiter=mark.replace("::", UNIT), quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    )
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error:  # an endless quoted field
        yield line, ['"']
