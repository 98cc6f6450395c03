"""A tree as LaTeX, safe whatever its names hold."""

import re
import unicodedata
from decimal import Decimal

from fitcore.formula.tree import Node, fold

_SMALL = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau "
    "upsilon phi chi psi omega"
)
GREEK = frozenset(_SMALL.split())
_CAPITALS = {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Sigma", "Phi", "Psi", "Omega"}
_ESCAPES = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_ESCAPES |= {char: "\\" + char for char in "{}$&#%_"}

_SUM, _PRODUCT, _FRACTION, _POWER, _ATOM = range(5)
_COMMANDS = "exp ln sin cos tan sec csc cot sinh cosh tanh coth arcsin arccos arctan max min"
_HEADS = {name: "\\" + name for name in _COMMANDS.split()}
_HEADS |= {"log10": r"\log_{10}", "log2": r"\log_{2}", "gamma": r"\Gamma", "j0": "J_0", "j1": "J_1"}
_WRAPPERS = {
    "sqrt": r"\sqrt{%s}",
    "cbrt": r"\sqrt[3]{%s}",
    "abs": r"\left|%s\right|",
    "floor": r"\left\lfloor %s\right\rfloor ",
    "ceil": r"\left\lceil %s\right\rceil ",
}


def latex_name(name: str) -> str:
    parts = re.fullmatch(r"([^\W\d_]+)(?:_([^\W_]+)|(\d+))?", name)
    if not parts:
        return _word(name)
    head, index = parts[1], parts[2] or parts[3]
    return f"{_word(head)}_{{{_word(index)}}}" if index else _word(head)


def _word(word: str) -> str:
    if len(word) == 1 and not word.isascii():
        described = unicodedata.name(word.replace("µ", "μ"), "").replace("LAMDA", "LAMBDA").split()
        if described[:1] == ["GREEK"] and len(described) == 4:
            letter = described[-1].lower() if "SMALL" in described else described[-1].title()
            word = letter if letter in GREEK or letter in _CAPITALS else word
    if word in GREEK or word in _CAPITALS:
        return f"{{\\{word}}}"
    if word.isascii() and word.isalnum():
        return word if len(word) == 1 or word.isdigit() else rf"\mathrm{{{word}}}"
    plain = (_ESCAPES.get(char, char) if char.isprintable() else " " for char in word)
    return rf"\text{{{''.join(plain)}}}"


def latex_number(text: str) -> str:
    """A number's text, with any exponent as a power of ten."""
    if text.endswith("0000.0") and abs(float(text)) >= 1e7:
        text = f"{Decimal(text).normalize():e}"
    mantissa, _, exponent = text.partition("e")
    mantissa = mantissa.removesuffix(".0")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def latex(root: Node) -> str:
    return fold(root, _typeset)[0]


def _within(part: tuple[str, int], level: int, leading: bool = False) -> str:
    """The part, in brackets if it binds less tightly than `level` or its minus would mislead."""
    text, own = part
    bare = own >= level and (leading or not text.startswith("-"))
    return text if bare else rf"\left({text}\right)"


def _typeset(node: Node, parts: list[tuple[str, int]]) -> tuple[str, int]:
    if node.op == "symbol":
        return latex_name(node.name), _ATOM
    if node.op == "number":
        text = r"{\pi}" if node.name else latex_number(repr(node.value))
        return text, _PRODUCT if "times" in text else _ATOM
    first, last = parts[0], parts[-1]
    if node.op in ("add", "sub"):
        right, level = last
        adding = node.op == "add"
        if level > _SUM and right.startswith("-"):
            right, adding = right[1:], not adding
        elif not adding:
            right = _within(last, _PRODUCT)
        elif right.startswith("-"):
            return f"{first[0]} - {right[1:]}", _SUM
        return f"{first[0]} {'+' if adding else '-'} {right}", _SUM
    if node.op == "neg":
        return "-" + _within(first, _PRODUCT), _PRODUCT
    if node.op == "mul":
        right = _within(last, _PRODUCT)
        gap = r" \cdot " if re.match(r"\d|\\frac\{\d", right) else r"\,"
        return _within(first, _PRODUCT, leading=True) + gap + right, _PRODUCT
    if node.op == "div":
        if first[0].startswith("-") and first[1] > _SUM:
            return rf"-\frac{{{first[0][1:]}}}{{{last[0]}}}", _PRODUCT
        return rf"\frac{{{first[0]}}}{{{last[0]}}}", _FRACTION
    if node.op == "pow":
        return f"{_within(first, _ATOM)}^{{{last[0]}}}", _POWER
    if node.op in _WRAPPERS:
        return _WRAPPERS[node.op] % first[0], _ATOM
    head = _HEADS.get(node.op, rf"\operatorname{{{node.op.replace('_', '')}}}")
    return rf"{head}\left({', '.join(text for text, _ in parts)}\right)", _POWER
