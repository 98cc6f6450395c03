"""The formula tree.

Equal subtrees are one object, so comparing and hashing cost nothing, and a repeated part is
evaluated once. No walk recurses, so depth is never a danger.
"""

import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Node:
    """A number, a symbol, or a function (operators included) of other nodes."""

    __slots__ = ("__weakref__", "args", "name", "op", "symbols", "value")
    op: str
    args: tuple["Node", ...]
    name: str
    value: float
    symbols: frozenset[str]

    def __reduce__(self) -> tuple[Any, ...]:
        return _intern, (self.op, self.args, self.name, self.value)

    def __repr__(self) -> str:
        return fold(
            self,
            lambda n, args: f"{n.op}({', '.join(args)})" if args else n.name or repr(n.value),
        )


_NODES: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()
_LOCK = threading.Lock()


def _intern(op: str, args: tuple[Node, ...], name: str = "", value: float = 0.0) -> Node:
    key = (op, args, name, value)
    if node := _NODES.get(key):
        return node
    with _LOCK:
        node = _NODES.get(key)
        if node is None:
            node = Node()
            node.op, node.args, node.name, node.value = key
            own = [name] if op == "symbol" else []
            node.symbols = frozenset(own).union(*[arg.symbols for arg in args])
            _NODES[key] = node
    return node


def number(value: float, name: str = "") -> Node:
    """A number; `name` marks a constant such as pi, for display."""
    return _intern("number", (), name, float(value) + 0.0)


def symbol(name: str) -> Node:
    return _intern("symbol", (), name)


def call(op: str, *args: Node) -> Node:
    return _intern(op, args)


ZERO, ONE = number(0), number(1)


def walk(*roots: Node, skip: Iterable[Node] = ()) -> Iterator[Node]:
    """Each distinct node once, arguments first and left to right."""
    seen = set(skip)
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))


def fold(root: Node, combine: Callable[[Node, list[T]], T]) -> T:
    """Build a result for each node from those of its arguments."""
    results: dict[Node, T] = {}
    for node in walk(root):
        results[node] = combine(node, [results[arg] for arg in node.args])
    return results[root]


def names_in_order(root: Node) -> tuple[str, ...]:
    return tuple(node.name for node in walk(root) if node.op == "symbol")


def substitute(
    root: Node, replacements: Mapping[str, Node], build: Callable[..., Node] = call
) -> Node:
    """The tree with symbols replaced, and calls rebuilt by `build`."""

    def rebuild(node: Node, args: list[Node]) -> Node:
        if node.op == "symbol":
            return replacements.get(node.name, node)
        return build(node.op, *args) if args else node

    return fold(root, rebuild)


def _flatten(
    root: Node, keeps: str, flips: str, whole: Container[Node] = ()
) -> list[tuple[int, Node]]:
    parts, stack = [], [(1, root)]
    while stack:
        side, node = stack.pop()
        if node in whole:
            parts.append((side, node))
        elif node.op in (keeps, flips):
            stack += [(side if node.op == keeps else -side, node.args[1]), (side, node.args[0])]
        elif node.op == "neg" and keeps == "add":
            stack.append((-side, node.args[0]))
        elif node.op == "neg":
            stack += [(side, node.args[0]), (1, number(-1))]
        else:
            parts.append((side, node))
    return parts


def terms(root: Node) -> list[tuple[int, Node]]:
    """A sum as (sign, term) pairs."""
    return _flatten(root, "add", "sub")


def factors(root: Node, whole: Container[Node] = ()) -> list[tuple[int, Node]]:
    """A product as (power, factor) pairs, the power being 1 or -1. Nodes in `whole` stay so."""
    return _flatten(root, "mul", "div", whole)
