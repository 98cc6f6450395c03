"""Exact derivatives and other rewritings of a tree."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache, reduce

import numpy as np

from fitcore.formula.functions import FUNCTIONS
from fitcore.formula.parser import rule_tree
from fitcore.formula.tree import (
    ONE,
    ZERO,
    Node,
    call,
    factors,
    fold,
    number,
    substitute,
    symbol,
    walk,
)

SOFTNESS = "<softness>"
"""The symbol for the width of rounded-off jumps. It cannot be typed as a plain name."""


@lru_cache(maxsize=4096)
def apply_rule(text: str, *args: Node) -> Node:
    """A rule from the table of functions, with `args` for u, v and w."""
    return substitute(rule_tree(text), dict(zip("uvw", args, strict=False)), simplified)


@lru_cache(maxsize=16384)
def simplified(op: str, *args: Node) -> Node:
    """A call, with constants worked out and zeros and ones dropped."""
    evaluate = FUNCTIONS[op].evaluate
    if evaluate is None:
        return apply_rule(FUNCTIONS[op].definition, *args)
    if all(arg.op == "number" for arg in args):
        with np.errstate(all="ignore"):
            return number(evaluate(*(np.float64(arg.value) for arg in args)))
    first, last = args[0], args[-1]
    if op in ("mul", "strong"):
        if ZERO in args:
            return ZERO
        for unit, other in (args, args[::-1]):
            if unit.op == "number" and abs(unit.value) == 1:
                return other if unit.value == 1 else simplified("neg", other)
    if (op in ("add", "sub") and last is ZERO) or (op in ("div", "pow") and last is ONE):
        return first
    if first is ZERO and op in ("add", "sub", "div"):
        return ZERO if op == "div" else last if op == "add" else simplified("neg", last)
    if op == "pow" and last is ZERO:
        return ONE
    if op == "neg" and first.op == "neg":
        return first.args[0]
    if op == "where" and args[1] is args[2]:
        return last
    return call(op, *args)


@lru_cache(maxsize=1024)
def expanded(root: Node) -> Node:
    """The tree in the functions that are evaluated directly, with constants worked out."""
    return substitute(root, {}, simplified)


@lru_cache(maxsize=4096)
def derivative(root: Node, name: str) -> Node:
    """The derivative of an expanded tree. A jump counts as flat."""

    def chain(node: Node, slopes: list[Node]) -> Node:
        if name not in node.symbols:
            return ZERO
        if node.op == "symbol":
            return ONE
        if node.op == "where":
            # Weighting the branches by 0 and 1 would let the unused one's NaN through.
            return simplified("where", node.args[0], *slopes[1:])
        total = ZERO
        for rule, inner in zip(FUNCTIONS[node.op].slopes, slopes, strict=True):
            if inner is not ZERO:
                total = simplified("add", total, _link(node, rule, inner))
        return total

    return fold(root, chain)


def _link(node: Node, rule: str, inner: Node) -> Node:
    outer = apply_rule(rule, *node.args)
    if outer.op == "div" and outer.args[0] is ONE and inner.op == "number":
        return simplified("div", inner, outer.args[1])
    return simplified("mul", outer, inner)


@lru_cache(maxsize=512)
def with_strong_zeros(root: Node) -> Node:
    """A slower derivative in which 0 times infinity is 0.

    That is its limit where a root is taken at zero, or a saturated exponential has overflowed.
    """

    def build(op: str, *args: Node) -> Node:
        if op == "div":
            return call("strong", args[0], call("div", ONE, args[1]))
        return call("strong" if op == "mul" else op, *args)

    return substitute(root, {}, build)


@lru_cache(maxsize=128)
def without_overflow(root: Node) -> Node:
    """An expanded tree with each share p/(p + q) as 1/(1 + q/p), which survives a huge p."""

    def build(op: str, *args: Node) -> Node:
        whole = call(op, *args)
        if op != "div" or args[1].op != "add":
            return whole
        parts = factors(args[0])
        for own, other in (args[1].args, args[1].args[::-1]):
            if own.op in ("pow", "exp") and (1, own) in parts:
                parts.remove((1, own))
                if own.op == other.op == "pow" and own.args[1] is other.args[1]:
                    odds = call("pow", call("div", other.args[0], own.args[0]), own.args[1])
                else:
                    odds = call("div", other, own)
                return call("div", product(parts), call("add", ONE, odds))
        return whole

    return substitute(root, {}, build)


@lru_cache(maxsize=512)
def rounding_error(root: Node) -> Node:
    """A first-order bound on the rounding error of an expanded tree, in units of the roundoff.

    This is Wilkinson's running error analysis: each call errs by a share of its result, and passes
    on the errors of its arguments by its slopes. The bound is large wherever anything cancels.
    """

    def bound(node: Node, inner: list[Node]) -> Node:
        if node.op == "where":
            return simplified("where", node.args[0], *inner[1:])
        if not node.args or node.op in ("neg", "abs"):
            return inner[0] if inner else ZERO
        total = simplified("abs", node)
        for rule, error in zip(FUNCTIONS[node.op].slopes, inner, strict=True):
            if error is not ZERO:
                gain = simplified("abs", apply_rule(rule, *node.args))
                total = simplified("add", total, simplified("mul", gain, error))
        return total

    return fold(root, bound)


def product(parts: Iterable[tuple[int, Node]], first: Node = ONE) -> Node:
    """The inverse of `factors`."""
    return reduce(
        lambda tree, p: simplified("mul" if p[0] > 0 else "div", tree, p[1]), parts, first
    )


def regrouped(
    roots: Sequence[Node], variables: Collection[str], done: dict[Node, Node]
) -> list[Node]:
    """The trees with each product's scalars gathered first, which saves passes over the data.

    `done` maps nodes that are already computed to their new form, and grows.
    """
    computed = {node for node in done if not node.symbols.isdisjoint(variables)}
    for node in walk(*roots, skip=done):
        if node.op in ("mul", "div", "neg") and not node.symbols.isdisjoint(variables):
            parts = [(side, done.get(part, part)) for side, part in factors(node, computed)]
            varying = [part for part in parts if not part[1].symbols.isdisjoint(variables)]
            scalar = product(part for part in parts if part not in varying)
            done[node] = product(varying, scalar)
        else:
            done[node] = call(node.op, *(done[arg] for arg in node.args)) if node.args else node
    return [done[root] for root in roots]


def linear_names(root: Node, candidates: Sequence[str]) -> tuple[str, ...]:
    """A largest set of the candidates in which an expanded tree is jointly linear."""
    single = [name for name in candidates if _degree(root, {name}) == 1]
    if _degree(root, single) == 1:
        return tuple(single)
    best: list[str] = []
    # In a*(b*f + c*g), starting from a would miss the larger set of b and c.
    for first in range(len(single)):
        chosen: list[str] = []
        for name in single[first:] + single[:first]:
            if _degree(root, {*chosen, name}) == 1:
                chosen.append(name)
        if len(chosen) > len(best):
            best = chosen
        if len(best) == len(single):
            break
    return tuple(name for name in candidates if name in best)


def _degree(root: Node, names: Collection[str]) -> int:
    """0 if the tree is free of the names, 1 if it is linear in them, and more otherwise."""

    def degree(node: Node, inner: list[int]) -> int:
        if not any(inner):
            return int(node.op == "symbol" and node.name in names)
        if node.op in ("add", "sub", "neg") or (node.op == "where" and not inner[0]):
            return max(inner)
        if node.op == "mul" or (node.op == "div" and not inner[1]):
            return sum(inner)
        return 2

    return fold(root, degree)


@lru_cache(maxsize=256)
def softened(root: Node, moving: tuple[str, ...]) -> Node:
    """An expanded tree in which each jump that depends on `moving` is rounded off."""
    width = symbol(SOFTNESS)

    def build(op: str, *args: Node) -> Node:
        if FUNCTIONS[op].soft and not args[0].symbols.isdisjoint(moving):
            return apply_rule(FUNCTIONS[op].soft, args[0], ZERO, width)
        if op == "where" and SOFTNESS in args[0].symbols:
            return apply_rule("strong(u, v) + strong(1 - u, w)", *args)
        return call(op, *args)

    return substitute(root, {}, build)
