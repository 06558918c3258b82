"""Shows how far long calls have come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Report = Callable[[int, int], object]
Display = Callable[[str], AbstractContextManager[Report]]

_QUIET_SECONDS = 0.5


def _nothing(operation: str) -> AbstractContextManager[Report]:
    return nullcontext(lambda done, total: None)


_display: ContextVar[Display] = ContextVar("display", default=_nothing)


def current_display(operation: str) -> AbstractContextManager[Report]:
    return _display.get()(operation)


@contextmanager
def progress(report: Report | None = None) -> Iterator[None]:
    """Shows the progress of the calls that this thread makes inside a `with` block.

    By default, a call that takes over half a second keeps a line on standard error. Otherwise
    `report(done, total)` is called on this thread, about 20 times a second and when a call ends. The
    units are the call's own, and `total` is 0 where it is not known. An exception stops the call.
    """
    token = _display.set(_line if report is None else lambda operation: nullcontext(report))
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def _line(operation: str) -> Iterator[Report]:
    start, shown = time.monotonic(), ""

    def show(done: int, total: int) -> None:
        nonlocal shown
        elapsed = time.monotonic() - start
        share = f"{100 * done // total:3d}% " if total else ""
        line = f"{operation}: {share}{elapsed:.0f} s"
        if elapsed > _QUIET_SECONDS and line != shown:
            print("\r" + line.ljust(len(shown)), end="", file=sys.stderr, flush=True)
            shown = line

    try:
        yield show
    finally:
        if shown:
            print(file=sys.stderr)
