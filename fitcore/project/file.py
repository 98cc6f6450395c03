"""The project file: a ZIP of one JSON document and the tables' columns.

docs/project-format.md describes it. The classes below are its schema.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fitcore.axis import Axis
from fitcore.errors import InputError
from fitcore.notices import Notice
from fitcore.paths import user_path
from fitcore.project.plain_data import Mismatch, from_plain, to_plain
from fitcore.project.saved import Record, SavedFit
from fitcore.recipes import MODEL_KINDS, Groups, Recipe, Report, ShapeModel
from fitcore.tables import Column, Filter, ReadOptions, Selection, Table, with_computed
from fitcore.tables.selection.filters import passes
from fitcore.tables.table import Unreadable
from fitcore.tables.values.columns import typed_value

FORMAT, VERSION = "fitcore project", 2
MAX_DATA_BYTES = 400 * 2**20
"""At 8 bytes a cell. It keeps every saved project small enough to upload."""
MAX_JSON_BYTES = 64 * 2**20

_DOCUMENT = "project.json"
_STORED_AS = {"number": "<f8", "date": "<M8[us]", "duration": "<m8[us]", "text": "<i8"}


@dataclass(frozen=True)
class _Column:
    """A text column stores positions in `texts`."""

    name: str
    kind: Literal["number", "date", "duration", "text"]
    label: str
    unit: str = ""
    percent: bool = False
    texts: tuple[str | None, ...] = ()


@dataclass(frozen=True)
class _Unreadable:
    column: str
    rows: tuple[int, ...]
    texts: tuple[str, ...]


@dataclass(frozen=True)
class _Table:
    name: str
    columns: tuple[_Column, ...]
    summary: str = ""
    notices: tuple[Notice, ...] = ()
    unreadable: tuple[_Unreadable, ...] = ()
    options: ReadOptions = field(default=ReadOptions())
    detected: ReadOptions = field(default=ReadOptions())


@dataclass(frozen=True)
class _Fit:
    name: str
    table: int
    selection: Selection
    kind: str
    model: Any
    result: Record
    report: Report = field(default=Report())
    others: tuple[int, ...] = ()
    groups: Groups = field(default=Groups())


@dataclass(frozen=True)
class _Document:
    format: str
    version: int
    tables: tuple[_Table, ...]
    fits: tuple[_Fit, ...]


def project_members(project: Iterable[SavedFit]) -> dict[str, bytes]:
    """The archive's files, by name. Refuses a project that is too large to open again."""
    tables = {(table.digest, table.name): table for saved in project for table in saved.tables}
    place = {name: at for at, name in enumerate(tables)}
    members: dict[str, bytes] = {}
    entries = [_packed(table, at, members) for at, table in enumerate(tables.values())]
    fits = [
        _Fit(
            saved.name,
            place[saved.table.digest, saved.table.name],
            saved.recipe.selection,
            saved.recipe.model.kind,
            saved.recipe.model,
            saved.record,
            saved.recipe.report,
            tuple(place[table.digest, table.name] for table in saved.others),
            saved.recipe.groups,
        )
        for saved in project
    ]
    document = to_plain(_Document(FORMAT, VERSION, tuple(entries), tuple(fits)))
    text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    members = {_DOCUMENT: text.encode(errors="replace"), **members}
    _check_sizes({name: len(content) for name, content in members.items()})
    return members


def project_bytes(project: Iterable[SavedFit]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in project_members(project).items():
            # With no date in it, the same project is always the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    # What cannot be opened must never pass for saved.
    read_fits(buffer.getvalue())
    return buffer.getvalue()


def _packed(table: Table, at: int, members: dict[str, bytes]) -> _Table:
    members[f"tables/{at}/rows"] = table.rows.astype("<i8").tobytes()
    columns = []
    for position, (name, column) in enumerate(table.columns.items()):
        values, axis = column.values, column.axis
        texts: dict[str | None, int] = {}
        if column.kind == "text":
            values = np.array([texts.setdefault(cell, len(texts)) for cell in values.tolist()])
        members[f"tables/{at}/{position}"] = values.astype(_STORED_AS[column.kind]).tobytes()
        kind: Any = column.kind
        columns.append(_Column(name, kind, axis.name, axis.unit, axis.percent, tuple(texts)))
    return _Table(
        table.name,
        tuple(columns),
        table.summary,
        (*(doubt.notice for doubt in table.ambiguities), *table.remarks),
        tuple(_Unreadable(u.column, tuple(u.rows.tolist()), u.texts) for u in table.unreadable),
        table.options,
        table.detected,
    )


def _check_sizes(sizes: dict[str, int]) -> None:
    for size, limit, what in (
        (sum(sizes.values()) - sizes[_DOCUMENT], MAX_DATA_BYTES, "data"),
        (sizes[_DOCUMENT], MAX_JSON_BYTES, "text and settings"),
    ):
        if size > limit:
            raise InputError(
                f"The project's {what} take {size / 2**20:,.0f} MB, and the limit is "
                f"{limit >> 20:,} MB. Keep fewer or smaller tables in one project."
            )


def read_fits(source: str | os.PathLike[str] | bytes) -> tuple[SavedFit, ...]:
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else user_path(source).open("rb")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot open {str(source)[:200]}: {cause}. Check the path.") from None
    try:
        with file:
            if file.read(2) != b"PK":
                raise _not_a_project()
            with zipfile.ZipFile(file) as archive:
                return _unpacked(archive)
    except Mismatch as error:
        raise damaged(error) from None
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError):
        raise damaged("it is cut short or its contents have changed") from None


def _not_a_project() -> InputError:
    return InputError("This is not a fitcore project. Choose a file whose name ends in .fitcore.")


def damaged(cause: object) -> InputError:
    return InputError(f"The project file is damaged: {cause}. Open an earlier copy of it.")


def _newer(cause: str) -> InputError:
    return InputError(
        f"This project was saved by a newer fitcore: {cause}. Update fitcore to open it."
    )


def _unpacked(archive: zipfile.ZipFile) -> tuple[SavedFit, ...]:
    if _DOCUMENT not in archive.namelist():
        raise _not_a_project()
    _check_sizes({name: archive.getinfo(name).file_size for name in archive.namelist()})
    plain = json.loads(_member(archive, _DOCUMENT))
    if not isinstance(plain, dict) or plain.get("format") != FORMAT:
        raise _not_a_project()
    version = from_plain(int, plain.get("version"), "version")
    if version > VERSION:
        raise _newer(f"its format is version {version}, and this release reads up to {VERSION}")
    if version < 1:
        raise Mismatch(f"there is no version {version}")
    document: _Document = from_plain(_Document, plain, "project")
    tables = [_table(entry, at, archive) for at, entry in enumerate(document.tables)]
    fits = tuple(_saved(entry, tables) for entry in document.fits)
    if version == 1:
        fits = tuple(
            replace(saved, recipe=_from_version_1(saved.recipe, saved.table)) for saved in fits
        )
    return fits


def _from_version_1(recipe: Recipe, table: Table) -> Recipe:
    """Its shapes had no correction for bias, and its robust fits counted errors as relative.

    Its intervals were the textbook's, and its √y and percent errors those of the measured y.
    """
    selection, model = replace(recipe.selection, noise="constant"), recipe.model
    if isinstance(model, ShapeModel):
        model = replace(model, correct_bias=False)
    if model.keywords().get("loss") and selection.x_errors.kind == "none":
        selection = replace(selection, errors=replace(selection.errors, absolute=False))
    with suppress(InputError):
        whole = with_computed(table, selection.computed) if selection.filters else table
        filters = tuple(_as_first_read(rule, whole) for rule in selection.filters)
        selection = replace(selection, filters=filters)
    return Recipe(selection, model)


def _as_first_read(rule: Filter, table: Table) -> Filter:
    """Version 1 read a value as a lone cell: a date was its midnight, and 1,500 was 1500."""
    column = table.column(rule.column)
    if column.kind == "text" and rule.comparison in ("==", "!="):
        return rule
    kind = "number" if column.kind == "text" else column.kind
    spelled: dict[str, Callable[[Any], str | float]] = {
        "number": float,
        "date": lambda moment: str(np.datetime_as_string(moment, "us")),
        "duration": lambda span: f"{span / np.timedelta64(1, 's'):.6f} s",
    }
    cells = (typed_value(value, kind, "", table.detected) for value in rule.values)
    exact = replace(rule, values=tuple(map(spelled[kind], cells)))
    with suppress(InputError):
        if np.array_equal(passes(table, rule), passes(table, exact)):
            return rule
    return exact


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    try:
        info = archive.getinfo(name)
    except KeyError:
        raise Mismatch(f"{name} is missing") from None
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Mismatch(f"{name} is packed by an unknown method")
    with archive.open(info) as member:
        # Reading to the end would unpack far more than a false size admits to.
        return member.read(info.file_size + 1)


def _array(archive: zipfile.ZipFile, name: str, stored_as: str) -> NDArray[Any]:
    kind = np.dtype(stored_as)
    return np.frombuffer(_member(archive, name), kind).astype(kind.newbyteorder("="), copy=False)


def _table(entry: _Table, at: int, archive: zipfile.ZipFile) -> Table:
    rows = _array(archive, f"tables/{at}/rows", "<i8")
    if not (len(rows) and rows[0] > 0 and np.all(rows[1:] > rows[:-1])):
        raise Mismatch("a table's row numbers do not rise")
    columns = {}
    for position, column in enumerate(entry.columns):
        values = _array(archive, f"tables/{at}/{position}", _STORED_AS[column.kind])
        if len(values) != len(rows) or column.name in columns:
            raise Mismatch(f"column {position + 1} is repeated or has the wrong length")
        if column.kind == "text":
            if values.min() < 0 or values.max() >= len(column.texts):
                raise Mismatch(f"column {position + 1} lacks some of its texts")
            values = np.array(column.texts, object)[values]
        columns[column.name] = Column(values, Axis(column.label, column.unit, column.percent))
    if any(u.column not in columns or len(u.rows) != len(u.texts) for u in entry.unreadable):
        raise Mismatch("the list of unreadable cells does not match the table")
    return Table(
        entry.name,
        columns,
        rows,
        entry.summary,
        entry.notices,
        tuple(Unreadable(u.column, np.array(u.rows, np.int64), u.texts) for u in entry.unreadable),
        options=entry.options,
        detected=entry.detected,
    )


def _saved(entry: _Fit, tables: list[Table]) -> SavedFit:
    if not all(0 <= at < len(tables) for at in (entry.table, *entry.others)):
        raise Mismatch("a fit's table is missing")
    if entry.kind not in MODEL_KINDS:
        raise _newer(f"it has a fit of the kind {entry.kind[:40]!r}")
    model = from_plain(MODEL_KINDS[entry.kind], entry.model, "project.fits.model")
    recipe, others = (
        Recipe(entry.selection, model, entry.report, entry.groups),
        (tables[at] for at in entry.others),
    )
    return SavedFit(entry.name, tables[entry.table], recipe, entry.result, tuple(others))
