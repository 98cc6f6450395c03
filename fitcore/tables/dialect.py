"""How the lines of a text divide into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from fitcore.tables.cells import COMMENT, COMMENT_MARK, MISSING, NUMBER, QUANTITY, TEXT, shape_of
from fitcore.tables.options import NO_SEPARATOR, SPACES
from fitcore.tables.table import Ambiguity

MAX_LINES_IN_A_CELL = 200
_SAMPLED_LINES = 150
_SAMPLED_LETTERS = 1000
# Commas and spaces also stand inside numbers, dates and labels, so they must win more clearly.
_TRUST = {"\t": 1.0, ";": 0.98, "|": 0.96, ",": 0.9, SPACES: 0.7, NO_SEPARATOR: 0.4}
_DECLARED = re.compile(r'"?sep=([^"])"?[,;\t ]*', re.IGNORECASE)
_UNSPLIT_NUMBERS = re.compile(r'(?=.*\d)(?=.*[,;|\s])[-+−\d.,;:/|\s"eE%]+')
_WORD = re.compile(r'"[^"]*"(?!\S)|\S+(?: [(\[][^\d()\[\]][^()\[\]]{0,30}[)\]]| [AP]M\b)?')
_PHRASE = re.compile(r"\S+(?: \S+)*")

Span = tuple[int, int]


@dataclass(frozen=True)
class Dialect:
    """With spaces, `width` is the usual count of cells, and `spans` their places if aligned."""

    separator: str
    width: int = 0
    spans: tuple[Span, ...] = ()

    def rows(self, lines: Sequence[str]) -> list[list[str]]:
        if self.separator == NO_SEPARATOR:
            return [[line.strip().strip('"')] for line in lines]
        if self.separator == SPACES:
            return [self._spaced(line) for line in lines]
        return list(self._records(lines))

    def _records(self, lines: Sequence[str]) -> Iterator[list[str]]:
        at = 0
        while at < len(lines):
            if '"' in lines[at]:
                cells, used = self._quoted(
                    lines[at : at + MAX_LINES_IN_A_CELL if lines[at].count('"') % 2 else at + 1]
                )
            else:
                cells, used = lines[at].split(self.separator), 1
            yield cells
            at += used

    def _quoted(self, lines: Sequence[str]) -> tuple[list[str], int]:
        """The first record, and how many lines it takes. A stray quote swallows no rows."""
        reader = csv.reader(
            (line.rstrip(" ") + "\n" for line in lines),
            delimiter=self.separator,
            skipinitialspace=True,
            strict=True,
        )
        try:
            cells = next(reader)
        except csv.Error:
            cells = []
        count = lines[0].count(self.separator)
        if cells and not any(
            line.count(self.separator) >= count
            and shape_of(line.partition(self.separator)[0]).kind >= NUMBER
            for line in lines[1 : reader.line_num]
        ):
            return cells, reader.line_num
        parts = re.findall(
            rf'(?: *"([^"]*)" *|(.*?)){re.escape(self.separator)}', lines[0] + self.separator
        )
        return [quoted or bare for quoted, bare in parts], 1

    def _spaced(self, line: str) -> list[str]:
        if mark := COMMENT_MARK.match(line.lstrip()):
            if shape_of(line.split()[0]).kind != MISSING:
                cells = self._spaced_cells(
                    re.sub(r"^\w+: ", "", line.lstrip()[mark.end() :]), False
                )
                return ["# " + "".join(cells[:1]), *cells[1:]]
        return self._spaced_cells(line, True)

    def _spaced_cells(self, line: str, in_place: bool) -> list[str]:
        words = list(_WORD.finditer(line.expandtabs()))
        if len(words) > self.width:
            phrases = list(_PHRASE.finditer(line.replace("\t", "  ")))
            if len(phrases) == self.width > 1:
                words = phrases
        cells = [word[0].strip('"').rstrip(",;") for word in words]
        if in_place and self.spans and 0 < len(words) < self.width:
            places = [self._place(word.span()) for word in words]
            if len(set(places)) == len(places):
                placed = dict(zip(places, cells, strict=True))
                return [placed.get(place, "") for place in range(self.width)]
        return cells

    def _place(self, word: Span) -> int:
        overlaps = [min(stop, word[1]) - max(start, word[0]) for start, stop in self.spans]
        return overlaps.index(max(overlaps))


def detect_dialect(
    lines: Sequence[str], separator: str | None, decimal: str | None
) -> tuple[Dialect, Ambiguity | None]:
    step = len(lines) // _SAMPLED_LINES + 1
    sample = [line for line in lines[::step] if line.strip()] or list(
        islice(filter(str.strip, lines), _SAMPLED_LINES)
    )
    if separator is None and lines and (declared := _DECLARED.fullmatch(lines[0])):
        separator = declared[1]
    doubt = None
    if separator is None:
        starts = [line[:_SAMPLED_LETTERS] for line in sample]
        scores = {
            mark: trust * sum(_evidence(line, mark) for line in starts)
            for mark, trust in _TRUST.items()
        }
        separator = max(scores, key=scores.__getitem__)
        if scores[separator] <= 0:
            separator = next(
                (mark for mark in "\t;," if any(mark in line for line in starts)), NO_SEPARATOR
            )
        elif separator == ",":
            separator, doubt = _comma_or_one_column(lines[:_SAMPLED_LINES], decimal)
    return (_spaced_dialect(sample) if separator == SPACES else Dialect(separator)), doubt


def _evidence(line: str, separator: str) -> float:
    """How much one line looks like a row of data when it is split this way."""
    cells = [cell.strip() for cell in Dialect(separator).rows([line])[0]]
    if len(line) == _SAMPLED_LETTERS:
        cells.pop() if cells else None
    kinds = [shape_of(cell).kind for cell in cells]
    values = sum(kind >= QUANTITY for kind in kinds)
    texts = [cell for cell, kind in zip(cells, kinds, strict=True) if kind == TEXT]
    if COMMENT in kinds[:1]:
        return 0.001 * (values > 0)
    if separator == SPACES and texts and re.search(r"[\t;|]|,\s|\D,", line):
        return 0
    unsplit = any(map(_UNSPLIT_NUMBERS.fullmatch, texts))
    if not values or (len(cells) < 2 and separator != NO_SEPARATOR):
        return 0
    if unsplit:
        return 0.01
    return 0.05 if values == 1 and texts else 1 if values > 1 or separator == NO_SEPARATOR else 0.6


def _comma_or_one_column(lines: Sequence[str], decimal: str | None) -> tuple[str, Ambiguity | None]:
    """Lines such as 1,5 are two whole numbers or one number with a comma in it."""
    filled = [line.strip() for line in lines if line.strip()]
    numbers = [line for line in filled if shape_of(line).kind == NUMBER]
    if not numbers or any("," in line and shape_of(line).kind != NUMBER for line in filled):
        return ",", None
    padded = any(re.search(r",0\d", line) for line in numbers)
    uneven = len({line.count(",") for line in numbers}) > 1
    if decimal == "," or padded:
        return NO_SEPARATOR, None
    if len(numbers) == len(filled) and not uneven:
        return ",", None
    example = next((line for line in numbers if "," in line), numbers[0])
    choices = (("One number", NO_SEPARATOR), ("Two columns", ","))
    single = uneven or len(filled[0].split()) == 1
    choices = choices if single else choices[::-1]
    message = f"A line such as {example} may be one number or two. It was read as {choices[0][0].lower()}."
    return choices[0][1], Ambiguity("separator", message, choices)


def _spaced_dialect(sample: Sequence[str]) -> Dialect:
    rows = []
    for line in sample:
        words = list(_WORD.finditer(line.expandtabs()))
        kinds = [shape_of(word[0].strip('"').rstrip(",;")).kind for word in words]
        if (
            COMMENT not in kinds[:1]
            and 2 * sum(k >= NUMBER or k == MISSING for k in kinds) >= len(kinds) > 0
        ):
            rows.append([word.span() for word in words])
    counts = Counter(map(len, rows))
    if not counts:
        return Dialect(SPACES)
    width = max(count for count, seen in counts.items() if 4 * seen >= max(counts.values()))
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    spans = tuple((min(s for s, _ in column), max(e for _, e in column)) for column in columns)
    aligned = all(left[1] <= right[0] for left, right in pairwise(spans))
    return Dialect(SPACES, width, spans if aligned else ())
