"""Progress of long work. The library reports it; only the command line shows it."""

import logging
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

Display = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

display: ContextVar[Display | None] = ContextVar("display", default=None)
announcer: ContextVar[Callable[[str], None]] = ContextVar(
    "announcer", default=logging.getLogger(__name__).info
)


def track[Item](items: Iterable[Item], description: str, total: int | None) -> Iterable[Item]:
    """Pass the items through the progress display, if there is one."""
    show = display.get()
    return show(items, description, total) if show else items


def announce(description: str) -> None:
    """Report the start of long work that has no items to count, such as a download."""
    announcer.get()(description)
