"""`fitcore batch`: a curve for each file, group or column."""

from argparse import Namespace
from dataclasses import replace

from fitcore.analysis.batch import fit_many
from fitcore.analysis.curves import Curves
from fitcore.analysis.groups import curves_by_column, curves_by_group, curves_by_table
from fitcore.cli.inputs import formula_model, items, selection_from, table_from, variables_of
from fitcore.cli.outputs import Outcome
from fitcore.errors import InputError
from fitcore.notices import Notice, listed
from fitcore.progress import Progress, part_of
from fitcore.tables import Selection, Table


def run_batch(args: Namespace, progress: Progress) -> Outcome:
    several, model = len(args.file) > 1, formula_model(args)
    if several and (args.by or args.columns):
        raise InputError("With several files, each is one curve. Leave out --by and --columns.")
    tables: dict[str, Table | InputError] = {}
    for done, path in enumerate(args.file):
        progress(done / len(args.file) / 2)
        try:
            tables[path] = table_from(path, args)
        except InputError as error:
            tables[path] = error
    table = next((table for table in tables.values() if isinstance(table, Table)), None)
    if table is None:
        raise InputError(str(tables[args.file[0]]))
    variables = variables_of(model.formula, table, args)
    selection = selection_from(table, args, variables, besides=args.by)
    if several:
        curves, table = curves_by_table(tables, selection), _all_files(tables, table)
    elif args.by:
        curves = curves_by_group(table, selection, args.by, part_of(progress, 0, 2))
    else:
        curves = _by_column(table, selection, args)
    shared, fitting = items(args.shared), part_of(progress, 1, 2)
    batch = fit_many(model.formula, curves, **model.options(), shared=shared, progress=fitting)
    y = selection.y if several or args.by else "Each column"
    used = Notice("columns_used", f"{y} is fitted against {listed(selection.variables.values())}.")
    table = replace(table, remarks=(*table.remarks, used))
    return Outcome(batch, table, whole=bool(batch.converged.all()))


def _by_column(table: Table, selection: Selection, args: Namespace) -> Curves:
    if args.weights or (args.errors and selection.errors.column):
        raise InputError(
            "One column of errors cannot serve many y columns. Use --by, or a size such as 5%."
        )
    taken = filter(None, (*selection.variables.values(), selection.errors.column))
    used = [table.columns.get(name) for name in taken]
    others = [
        name
        for name, column in table.columns.items()
        if column.kind == "number" and column not in used
    ]
    return curves_by_column(table, selection, args.columns or ([args.y] if args.y else others))


def _all_files(tables: dict[str, Table | InputError], first: Table) -> Table:
    """An empty table that stands for all the files, and carries the doubts about each."""
    warnings = tuple(
        replace(notice, message=f"{path}: {notice.message}")
        for path, table in tables.items()
        if isinstance(table, Table)
        for notice in table.notices
        if notice.level == "warning"
    )
    return Table(f"{len(tables):,} files", {}, first.rows[:0], remarks=warnings)
