"""Progress of long work.

Long work calls its `progress` argument at least a few times a second. The callback may raise to
stop the work, which is how stop buttons and time budgets act.
"""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], None]
"""Receives the share of the work that is done, from 0 to 1."""


def silent(_share: float) -> None:
    """The default: report to no one."""


def part_of(progress: Progress, index: int, count: int) -> Progress:
    """The progress of step `index` among `count` equal steps."""
    return lambda share: progress((index + share) / count)
