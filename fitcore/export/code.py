"""A fitted curve as text in another language."""

import re

from fitcore.errors import InputError
from fitcore.export.equation import Equation, equation_for, readable_equation
from fitcore.export.excel import excel_formula
from fitcore.export.programs import c_function, python_function
from fitcore.formula.latex import latex, latex_name
from fitcore.formula.tree import Node, call, fold, symbol
from fitcore.notices import listed
from fitcore.results.fit import Fit

LANGUAGES = ("python", "excel", "c", "latex")

_LINE_WIDTH = 58


def export_curve(
    fit: Fit,
    language: str,
    *,
    digits: int | None = None,
    float32: bool = False,
    form: str | None = None,
    cell: str = "A1",
    decimal_comma: bool = False,
    dates: bool = True,
) -> str:
    """The curve as a Python or C function called model, an Excel formula, or a LaTeX equation.

    `digits` rounds the fitted numbers, and `float32` (Python and C) also works in single precision;
    `export_error` tells what they cost. `form` forces one way to write a polynomial. The rest are
    for Excel: the `cell` that holds x, the signs of most of Europe, and whether dates stay dates.
    """
    language = str(language).lower()
    equation = _equation(fit, language, digits, float32, form)
    if language == "excel":
        return excel_formula(fit, equation, cell, decimal_comma, dates)
    return {"python": python_function, "c": c_function, "latex": _latex}[language](fit, equation)


def export_error(
    fit: Fit,
    language: str,
    *,
    digits: int | None = None,
    float32: bool = False,
    form: str | None = None,
) -> float:
    """How far that export strays from the fitted curve over the data range, in units of y."""
    return _equation(fit, str(language).lower(), digits, float32, form).worst_error


def _equation(
    fit: Fit, language: str, digits: int | None, float32: bool, form: str | None
) -> Equation:
    if language not in LANGUAGES:
        raise InputError(f"There is no export to {language!r}. Use one of {listed(LANGUAGES)}.")
    if float32 and language not in ("python", "c"):
        raise InputError("float32 is for Python and C. For fewer digits, give digits.")
    if language == "latex":
        return readable_equation(fit, digits, form)
    return equation_for(fit, digits, float32, form)


def _latex(fit: Fit, equation: Equation) -> str:
    """Long equations are broken into lines, because LaTeX never breaks a displayed one."""
    output, scaled = fit.formula.output, equation.scaled
    if scaled is None or not scaled.args:
        lines, definitions = _lines(latex(equation.tree)), []
    else:
        letter = next(name for name in "uvw" if name not in (output, *fit.curve.variables))

        def shorten(node: Node, args: list[Node]) -> Node:
            return symbol(letter) if node is scaled else call(node.op, *args) if args else node

        lines = _lines(re.sub(r"\\left|\\right", "", latex(fold(equation.tree, shorten))))
        definitions = [f"{letter} &= {latex(scaled)}"]
    if len(lines) == 1 and not definitions:
        return f"{latex_name(output)} = {lines[0]}"
    rows = [f"{latex_name(output)} &= {lines[0]}", *(rf"&\quad {line}" for line in lines[1:])]
    return "\\begin{aligned}\n" + " \\\\\n".join(rows + definitions) + "\n\\end{aligned}"


def _lines(text: str) -> list[str]:
    """Break before plus and minus signs that stand outside every group."""
    cuts, depth = [0], 0
    for token in re.finditer(r"\\left|\\right|\\.|[{}]| [-+] ", text):
        depth += (token[0] in ("\\left", "{")) - (token[0] in ("\\right", "}"))
        if not depth and token[0].startswith(" "):
            cuts.append(token.start())
    lines = [""]
    for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True):
        if (
            lines[-1]
            and len(re.sub(r"\\[a-z]+|[\\{}^_, ]", "", lines[-1] + text[start:end])) > _LINE_WIDTH
        ):
            lines.append("")
        lines[-1] += text[start:end]
    return [line.strip() for line in lines]
