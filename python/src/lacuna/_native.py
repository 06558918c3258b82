"""Loads the shared library and makes calls of it. native/lacuna.h describes the other side."""

import ctypes
import json
import operator
import os
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._progress import current_display

Array = NDArray[Any]

_VERSION = 1
_POLL_MILLISECONDS = 50  # Python sees a signal only between waits.

_DTYPES = dict(enumerate(map(np.dtype, ["f4", "f8", "i4", "i8", "c8", "c16", "u1"]), start=1))
TYPE_CODES = {dtype: code for code, dtype in _DTYPES.items()}

_ERRORS = {"value": ValueError, "numerical": np.linalg.LinAlgError, "memory": MemoryError}


class LacunaWarning(UserWarning):
    """What Lacuna had to assume, could not keep, or doubts in a result. The command prints it as a note."""


class _Array(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_int64), ("type", ctypes.c_int64))


class _Call(ctypes.Structure):
    _fields_ = (
        ("operation", ctypes.c_char_p),
        ("arguments", ctypes.c_char_p),
        ("arrays", ctypes.POINTER(_Array)),
        ("array_count", ctypes.c_int64),
        ("threads", ctypes.c_int64),
        ("handle", ctypes.c_uint64),
        ("done", ctypes.c_int64),
        ("total", ctypes.c_int64),
        ("reply", ctypes.c_char_p),
        ("results", ctypes.POINTER(_Array)),
    )


class _Loader:
    """Loads the library at first use, since Go's threads do not survive a fork (golang/go#15538)."""

    def __init__(self) -> None:
        self.loaded: ctypes.CDLL | None = None
        self._begun = self._forked = False
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._after_fork)

    def _after_fork(self) -> None:
        self.loaded, self._forked = None, self._begun

    def ensure_loaded(self) -> ctypes.CDLL:
        if self.loaded is None:
            if self._forked:
                raise RuntimeError(
                    "Lacuna cannot work in a forked child of a process that has used it. Start the child "
                    'with spawn, as by multiprocessing.get_context("spawn"), or use threads.'
                )
            self._begun = True
            self.loaded = _load()
        return self.loaded


def _load() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(Path(__file__).with_name("liblacuna.so")))

    def declare(function: Any, result: object, *arguments: object) -> None:
        function.restype, function.argtypes = result, arguments

    call, handle = ctypes.POINTER(_Call), ctypes.c_uint64
    int64, data = ctypes.c_int64, ctypes.c_void_p
    declare(loaded.lacuna_version, int64)
    if (version := loaded.lacuna_version()) != _VERSION:
        raise ImportError(f"Lacuna's library has version {version}, but its Python needs {_VERSION}.")
    declare(loaded.lacuna_run, None, call)
    declare(loaded.lacuna_start, None, call)
    declare(loaded.lacuna_wait, None, call, int64)
    declare(loaded.lacuna_release, None, handle)
    query, goal = (int64, int64, data, data), (int64, ctypes.c_double)
    declare(loaded.lacuna_nearest_one, int64, handle, int64, *query, *goal, data, data)
    return loaded


_loader = _Loader()
library = _loader.ensure_loaded


def threads_for(n_jobs: int | None) -> int:
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0; None and -1 stand for every core")
    return 0 if n_jobs is None else operator.index(n_jobs)


class Call:
    """A call that has ended well. It keeps its results, and what it made, until it is released or collected.

    NumPy arrays may stand anywhere in the arguments. A `brief` call cannot be interrupted and shows no
    progress, but starts sooner.
    """

    def __init__(
        self, operation: str, arguments: dict[str, Any], n_jobs: int | None = None, *, brief: bool = False
    ) -> None:
        self._state = state = _Call()
        self._inputs: list[Array] = []  # The library reads them until the call ends.
        state.operation = operation.encode()
        state.arguments = json.dumps(arguments, default=self._refer, allow_nan=False).encode()
        arrays = [_Array(array.ctypes.data, array.size, TYPE_CODES[array.dtype]) for array in self._inputs]
        state.arrays, state.array_count = (_Array * len(arrays))(*arrays), len(arrays)
        state.threads = threads_for(n_jobs)
        try:
            if brief:
                library().lacuna_run(state)
            else:
                self._follow(operation)
            reply = json.loads(state.reply)
            if "error" in reply:
                raise _exception(**reply["error"])
        except BaseException:
            self.release()
            raise
        self._inputs.clear()
        self.handle: int = state.handle
        self.value: Any = reply["value"]
        for note in reply.get("notes", ()):
            warnings.warn(note, LacunaWarning, stacklevel=_callers_level())

    def _refer(self, value: object) -> object:
        if isinstance(value, np.ndarray):
            self._inputs.append(np.require(value, requirements=["C", "A"]))
            return len(self._inputs)
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"an argument cannot be of the type {type(value).__name__}")

    def _follow(self, operation: str) -> None:
        state = self._state
        with current_display(operation) as show:
            library().lacuna_start(state)
            while state.reply is None:
                library().lacuna_wait(state, _POLL_MILLISECONDS)
                show(state.done, state.total)

    def array(self, ref: int) -> Array:
        """Returns a result without copying it."""
        result = self._state.results[ref - 1]
        dtype = _DTYPES[result.type]
        return np.asarray(_Loan(self, result, dtype)) if result.length else np.empty(0, dtype)

    def release(self, loader: _Loader = _loader) -> None:  # Globals may be gone when the interpreter ends.
        if loader.loaded is not None:
            loader.loaded.lacuna_release(self._state.handle)

    __del__ = release


class _Loan:
    """The base of a NumPy array that lies in the library's memory."""

    def __init__(self, owner: Call, result: _Array, dtype: np.dtype[Any]) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": (result.length,),
            "typestr": dtype.str,
            "data": (result.data, False),
        }


def _callers_level() -> int:
    """Returns the stack level, for a warning, of the code that called Lacuna."""
    packages = (frame.f_globals.get("__package__") for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return next((level for level, package in enumerate(packages, 1) if package != __package__), 1)


def _exception(kind: str, message: str, errno: int) -> Exception:
    if kind == "os":
        # The number picks a subclass, such as FileNotFoundError. On Windows it is the last argument.
        return OSError(errno, message, None, errno) if errno else OSError(message)
    return _ERRORS.get(kind, RuntimeError)(message)
