"""Equations in x and y, such as x^2/a^2 + y^2/b^2 = 1."""

import re
from dataclasses import dataclass

from fitcore.errors import InputError
from fitcore.formula.latex import latex
from fitcore.formula.reading import MAX_PARAMETERS, Formula, parse_formula
from fitcore.formula.tokens import FormulaError, tokenize
from fitcore.formula.tree import call, substitute, symbol
from fitcore.notices import Notice

_HEADING = re.compile(r"^\s*[A-Za-z]\s*\(\s*x\s*,\s*y\s*\)\s*=")
_PRODUCT = re.compile(r"(?<![^\W\d])(?<!`)([^\W\d_xy]\d*)?xy(?![\w`])")


@dataclass(frozen=True)
class Equation(Formula):
    """`tree` is the left side less the right."""

    @property
    def latex(self) -> str:
        return " = ".join(map(latex, self.tree.args))


def parse_equation(text: str) -> Equation:
    """Read an equation. With no = sign, the right side is 0. Other names are parameters."""
    if not isinstance(text, str) or not text.strip():
        raise InputError("Type an equation in x and y, such as x^2/a^2 + y^2/b^2 = 1.")
    tokenize(text)
    text, products = _PRODUCT.subn(lambda m: f"{m[1]}*x*y" if m[1] else "x*y", text)
    notices = [Notice("name_split", "xy is read as x*y.")] if products else []
    body = _HEADING.sub(lambda heading: " " * len(heading[0]), text)
    tokens = tokenize(body)
    signs = [token.position for token in tokens if token.is_sign("=")]
    if len(signs) > 1:
        raise FormulaError("An equation has one = at most.", text, signs[1])
    names = {token.text for token in tokens}
    x, y = (name.upper() if name.upper() in names and name not in names else name for name in "xy")
    # The right side keeps its place, so that an error points into what was typed.
    parts = (
        (body[: signs[0]], " " * (signs[0] + 1) + body[signs[0] + 1 :]) if signs else (body, "0")
    )
    if signs and not all(part.strip() for part in parts):
        raise FormulaError("Something must stand on each side of the =.", text, signs[0])
    try:
        sides = [parse_formula(part, [x, y]) for part in parts]
    except FormulaError as error:
        raise FormulaError(error.reason, text, error.position) from None
    tree = substitute(call("sub", sides[0].tree, sides[1].tree), {x: symbol("x"), y: symbol("y")})
    if tree.symbols.isdisjoint("xy"):
        raise InputError("The equation has neither x nor y. Type one such as x^2 + y^2 = r^2.")
    parameters = tuple(dict.fromkeys(sides[0].parameters + sides[1].parameters))
    if len(parameters) > MAX_PARAMETERS:
        raise InputError(
            f"The equation has {len(parameters)} parameters, and the limit is {MAX_PARAMETERS}."
        )
    notes = dict.fromkeys([*notices, *sides[0].notices, *sides[1].notices])
    return Equation(text, tree, ("x", "y"), parameters, notices=tuple(notes))
