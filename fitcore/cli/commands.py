"""The commands. Each imports only what it runs, so that a plain fit starts quickly."""

import glob
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from fitcore.cli.inputs import (
    formula_model,
    items,
    pair,
    selection_from,
    table_from,
    variables_of,
    with_hint,
)
from fitcore.cli.outputs import Outcome, check_targets, deliver, progress_line
from fitcore.errors import InputError
from fitcore.progress import Progress
from fitcore.recipes import Model, PolynomialModel, Recipe, run
from fitcore.tables import Table, select


def run_command(args: Namespace) -> bool:
    """Whether every fit succeeded."""
    if args.command == "batch":
        # Windows leaves it to each program to expand *.csv.
        args.file = [path for name in args.file for path in _expanded(name)]
    check_targets(args)
    with progress_line() as progress:
        outcome = _COMMANDS[args.command](args, progress)
    return deliver(outcome, args)


def _expanded(name: str) -> list[str]:
    return [name] if Path(name).exists() else sorted(glob.glob(name)) or [name]  # noqa: PTH207


def _fit(args: Namespace, progress: Progress) -> Outcome:
    table, variables = table_from(args.file, args), None
    typed = args.formula is not None or args.model is not None
    for option in ("start", "bounds", "fixed", "var"):
        if getattr(args, option) and not typed:
            raise InputError(f"--{option} needs --formula or --model.")
    if args.origin and args.degree is None:
        raise InputError("--origin needs --degree.")
    model: Model
    if typed:
        model = formula_model(args)
        variables = variables_of(model.formula, table, args)
    else:
        model = _other_model(args)
    recipe = Recipe(selection_from(table, args, variables), model)
    result = run(table, recipe, progress)
    outcome = Outcome(result, with_hint(table, result.params) if args.formula else table, recipe)
    if not args.derive or result.failed:
        return outcome
    from fitcore.export.quantities import derived_grid

    formulas = dict(
        pair(text if "=" in text else f"{text}={text}", "--derive") for text in args.derive
    )
    return replace(outcome, grids=(derived_grid(result, formulas),))


def _other_model(args: Namespace) -> Model:
    return PolynomialModel(args.degree, not args.origin, args.loss)


def _degree(args: Namespace, progress: Progress) -> Outcome:
    table = table_from(args.file, args)
    selection = selection_from(table, args)
    options = {"max_degree": args.max_degree, "intercept": not args.origin, "progress": progress}
    if args.tolerance is None:
        from fitcore.analysis.degree import select_degree as choose

        options |= {"method": args.method, "folds": args.folds, "seed": args.seed}
        choice: Any = choose(select(table, selection), **options)
    else:
        from fitcore.analysis.calibration import lowest_degree

        choice = lowest_degree(select(table, selection), tolerance=args.tolerance, **options)
    model = PolynomialModel(choice.best_degree, not args.origin)
    return Outcome(choice, table, Recipe(selection, model), curve=choice.fit)


def _rank(args: Namespace, progress: Progress) -> Outcome:
    from fitcore.analysis.ranking import rank_models

    table = table_from(args.file, args)
    data = select(table, selection_from(table, args))
    ranking = rank_models(
        data, models=args.model or None, fields=items(args.field), progress=progress
    )
    return Outcome(ranking, table, curve=ranking.best)


def _batch(args: Namespace, progress: Progress) -> Outcome:
    from fitcore.analysis import groups
    from fitcore.analysis.batch import fit_many

    several = len(args.file) > 1
    if several and (args.by or args.columns):
        raise InputError("With several files, each is one curve. Leave out --by and --columns.")
    tables = {path: _table_or_reason(path, args) for path in args.file}
    table = next((table for table in tables.values() if isinstance(table, Table)), None)
    if table is None:
        raise InputError(str(tables[args.file[0]]))
    model = formula_model(args)
    variables = variables_of(model.formula, table, args)
    guessed_from = table
    if args.by:
        by = table.column(args.by) if not args.compute else None
        others = {name: column for name, column in table.columns.items() if column is not by}
        guessed_from = (
            table if args.where or (args.x and args.y) else replace(table, columns=others)
        )
    selection = selection_from(guessed_from, args, variables)
    if several:
        curves = groups.curves_by_table(tables, selection)
    elif args.by:
        curves = groups.curves_by_group(table, selection, args.by, progress)
    elif args.weights or (args.errors and selection.errors.column):
        raise InputError(
            "One column of errors cannot serve many y columns. Use --by, or a size such as 5%."
        )
    else:
        used = [
            table.columns.get(name)
            for name in (*selection.variables.values(), selection.errors.column or "")
        ]
        names = [
            name
            for name, column in table.columns.items()
            if column.kind == "number" and column not in used
        ]
        curves = groups.curves_by_column(
            table, selection, args.columns or ([args.y] if args.y else names)
        )
    batch = fit_many(
        model.formula, curves, **model.options(), shared=items(args.shared), progress=progress
    )
    if several:
        return Outcome(batch, _reading_warnings(tables), whole=bool(batch.converged.all()))
    return Outcome(batch, table, whole=bool(batch.converged.all()))


def _table_or_reason(path: str, args: Namespace) -> Table | InputError:
    try:
        return table_from(path, args)
    except InputError as error:
        return error


def _reading_warnings(tables: dict[str, Table | InputError]) -> Table:
    """An empty table that stands for all the files, and carries the doubts about each."""
    read = {path: table for path, table in tables.items() if isinstance(table, Table)}
    warnings = tuple(
        replace(notice, message=f"{path}: {notice.message}")
        for path, table in read.items()
        for notice in table.notices
        if notice.level == "warning"
    )
    return Table(f"{len(tables):,} files", {}, next(iter(read.values())).rows[:0], remarks=warnings)


def _replay(args: Namespace, progress: Progress) -> Outcome:
    from fitcore.export.project import Project
    from fitcore.export.project_file import open_project

    project = open_project(args.file)
    if args.only is not None:
        project = Project((project[args.only],))
    if not project.fits:
        raise InputError("The project holds no fits.")
    usual = project.fits[0].table.options
    replay = project.replay(table_from(args.data, args, usual) if args.data else None, progress)
    if args.only is None:
        sole = next(iter(replay.results.values()), None) if len(project.fits) == 1 else None
        return Outcome(replay, curve=sole, replay=replay)
    if args.only in replay.problems:
        raise InputError(replay.problems[args.only])
    table = project.fits[0].table if replay.table is None else replay.table
    return Outcome(replay.results[args.only], table, replay=replay)


_COMMANDS: dict[str, Callable[[Namespace, Progress], Outcome]] = {
    "fit": _fit,
    "degree": _degree,
    "rank": _rank,
    "batch": _batch,
    "replay": _replay,
}
