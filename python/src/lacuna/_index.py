"""An index of sparse rows that a program keeps and changes."""

import ctypes
import math
import operator
import threading
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from ._arrays import (
    INT32,
    INT64,
    Hits,
    Matrix,
    Operand,
    float_type,
    integers,
    matrix_of,
    number,
    rows_of,
    split,
    strings,
    strings_from,
    tensor_from,
)
from ._held import Stored
from ._metrics import native_metric
from ._native import TYPE_CODES, Array, Call, library, threads_for

Rows = ArrayLike | Iterable[int]

# A single query within a radius first tries the shortcut, for this many rows.
_SHORT_LIST = 1024


class Among(NamedTuple):
    """The rows among which a search chooses."""

    only: Rows | None = None
    overlapping: bool = False
    include_self: bool = False

    def is_restricted(self) -> bool:
        return self.only is not None or bool(self.overlapping)


def _address_of(array: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(array))  # It is quicker than array.ctypes.


class Index(Stored):
    """The rows of a matrix, held for exact search under one metric.

    Rows are numbered as in `X`, and later changes to `X` do not reach the index. It computes in `float32`
    if `X` has that type, and else in `float64`; queries and new rows are converted. `metric` is one of the
    17, and `p` the order of "minkowski". `n_jobs` caps the threads of every call.

    Any number of threads may search and change an index at once. Each search sees the rows as they were
    when it began. An index can be pickled.
    """

    _OPENING = "index.open"

    def __init__(
        self, X: Matrix, metric: str = "cosine", *, p: float | None = None, n_jobs: int | None = None
    ) -> None:
        self.n_jobs = n_jobs
        if p is not None and metric != "minkowski":
            raise ValueError(f"p is the order of minkowski, and does not go with {metric!r}")
        rows, name = matrix_of(X), native_metric(metric, {"p": p}) or metric
        self._adopt(Call("index.new", {"rows": rows.argument(float_type(rows)), "metric": name}, n_jobs))

    def _adopt(self, made: Call) -> None:
        self._metric: str = made.value["metric"]
        self._dtype: np.dtype[Any] = np.dtype(made.value["dtype"])
        self._columns: int = made.value["columns"]
        self._made = made

    @property
    def metric(self) -> str:
        """The metric's name, such as "cosine" or "minkowski(3)"."""
        return self._metric

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the rows and the distances."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows, deleted ones included, and of columns."""
        rows, columns = self._call("index.shape", brief=True).value
        return rows, columns

    @property
    def deleted(self) -> Array:
        """The numbers of the deleted rows, in order."""
        call = self._call("index.deleted", brief=True)
        return call.array(call.value)

    def nearest(
        self,
        queries: Matrix | None = None,
        k: int = 10,
        *,
        radius: float | None = None,
        only: Rows | None = None,
        overlapping: bool = False,
        include_self: bool = False,
    ) -> tuple[Array, Array]:
        """Returns the distances and the numbers of each query's `k` nearest rows, as two arrays `k` wide.

        A query is a row of `queries`, or all of it if it is a vector. Without `queries`, the index's own rows
        are the queries, and each is left out of its own list unless `include_self`.

        Lists are ordered by distance and then by row; under "dot" the largest product is the nearest. A list
        with too few rows is filled up with the row -1, at an infinite distance.

        The search chooses among the rows that lie within `radius`, that `only` gives as numbers or as a mask,
        and, with `overlapping`, that share a column with the query.
        """
        if (k := operator.index(k)) < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        rows = None if queries is None else rows_of(queries)
        count = self.shape[0] if rows is None else rows.shape[0]
        found = np.empty((count, k), self._dtype), np.empty((count, k), INT64)
        among = Among(only, overlapping, include_self)
        if among.is_restricted() or self._nearest_one(rows, radius, *found) < 0:
            arguments = self._search(rows, radius, among)
            self._call("index.nearest", brief=count == 1, k=k, distances=found[0], rows=found[1], **arguments)
        return found

    def _nearest_one(self, query: Operand | None, radius: float | None, distances: Array, rows: Array) -> int:
        """Returns how many rows the library's shortcut found, or -1 to leave the query to the general way."""
        if query is None or query.layout != "csr" or query.shape != (1, self._columns):
            return -1
        (pointers, columns), values = query.indices, query.values
        count = columns.size
        is_whole = (
            pointers.tolist() == [0, count] and values.size == count and columns.dtype in (INT32, INT64)
        )
        if not is_whole or values.dtype.kind == "c" or (radius is not None and math.isnan(radius)):
            return -1
        found: int = library().lacuna_nearest_one(
            self._handle(),
            threads_for(self.n_jobs),
            count,
            TYPE_CODES[columns.dtype],
            columns.tobytes(),
            values.astype(self._dtype, copy=False).tobytes(),
            rows.size,
            math.nan if radius is None else float(radius),
            _address_of(rows),
            _address_of(distances),
        )
        return found

    def within(
        self,
        queries: Matrix | None,
        radius: float,
        *,
        only: Rows | None = None,
        overlapping: bool = False,
        include_self: bool = False,
    ) -> tuple[list[Array], list[Array]]:
        """Returns the distances and the numbers of all rows within `radius`, as an array for each query.

        Under "dot" they are the rows with a product of at least `radius`. The rest is as for `nearest`.
        """
        hits = self._within(queries, radius, Among(only, overlapping, include_self))
        return split(hits.scores, hits.pointers), split(hits.rows, hits.pointers)

    def _within(self, queries: Matrix | None, radius: float, among: Among, by_row: bool = False) -> Hits:
        rows, radius = None if queries is None else rows_of(queries), float(radius)
        if not among.is_restricted():
            distances, found = np.empty(_SHORT_LIST, self._dtype), np.empty(_SHORT_LIST, INT64)
            if 0 <= (count := self._nearest_one(rows, radius, distances, found)) < _SHORT_LIST:
                order = found[:count].argsort() if by_row else np.arange(count)
                return Hits(distances[order], found[order], np.array([0, count]))
        arguments = {**self._search(rows, radius, among), "byRow": by_row}
        brief = rows is not None and rows.shape[0] == 1
        return Hits.of(self._call("index.within", brief=brief, **arguments))

    def _search(self, rows: Operand | None, radius: float | None, among: Among) -> dict[str, Any]:
        return {
            "queries": None if rows is None else rows.argument(self._dtype),
            "radius": number(radius),
            "only": None if among.only is None else self._row_numbers(among.only),
            "overlapping": bool(among.overlapping),
            "includeSelf": bool(among.include_self),
        }

    def add(self, X: Matrix) -> range:
        """Appends the rows of `X`, or a vector as one row, and returns their numbers."""
        rows = rows_of(X)
        first = self._call("index.add", rows=rows.argument(self._dtype)).value
        return range(first, first + rows.shape[0])

    def delete(self, rows: Rows) -> None:
        """Removes rows, given as numbers or as a mask, from all later searches.

        The others keep their numbers, and no number is used again. One that is out of range is an error, and
        then nothing changes.
        """
        self._call("index.delete", rows=self._row_numbers(rows))

    def matrix(self) -> sp.csr_array:
        """Returns a copy of the rows, with the deleted ones empty."""
        call = self._call("index.matrix")
        return tensor_from(call, call.value)

    def set_names(self, rows: Iterable[str] | None = None, columns: Iterable[str] | None = None) -> None:
        """Gives the first rows and all the columns names, in place of any that they had. They are saved too."""
        self._call(
            "index.setNames",
            rows=None if rows is None else strings(rows),
            columns=None if columns is None else strings(columns),
        )

    def row_names(self, rows: Rows) -> list[str] | None:
        """Returns the names of some rows, with "" for one that has none, or None if no row has a name."""
        call = self._call("index.rowNames", brief=True, rows=self._row_numbers(rows))
        return strings_from(call, call.value)

    def column_names(self) -> list[str] | None:
        """Returns the names of the columns, if they have any."""
        call = self._call("index.columnNames")
        return strings_from(call, call.value)

    def __repr__(self) -> str:
        return f"<lacuna.Index of {self._dtype} rows, {self._columns} wide, under {self._metric}>"

    def __getstate__(self) -> dict[str, Any]:
        if state := vars(self).get("_unpickled"):  # It is not built yet, and need not be.
            return {**state, "n_jobs": self.n_jobs}
        deleted = self.deleted  # First, so that it names no row that is added meanwhile.
        rows = self.matrix()
        names = self.row_names(np.arange(rows.shape[0])), self.column_names()
        return {
            "rows": rows,
            "deleted": deleted,
            "names": names,
            "metric": self._metric,
            "n_jobs": self.n_jobs,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Building waits for the first use. In a forked child it must fail, and a multiprocessing pool
        # hangs if a task fails while it is unpickled.
        self.n_jobs, self._metric = state["n_jobs"], state["metric"]
        self._dtype, self._columns = np.dtype(state["rows"].dtype.name), state["rows"].shape[1]
        self._unpickled, self._building = state, threading.Lock()

    @cached_property
    def _made(self) -> Call:  # type: ignore[override]
        with self._building:
            if state := self._unpickled:
                twin = Index(state["rows"], self._metric, n_jobs=self.n_jobs)
                twin.delete(state["deleted"])
                twin.set_names(*state["names"])
                self._made, self._unpickled = twin._made, {}
        return self._made

    def _row_numbers(self, rows: Rows) -> Array:
        mask = np.asarray(rows)
        if mask.dtype != bool:
            return integers(rows, "rows")
        if mask.shape != (count := self.shape[0],):
            raise ValueError(f"the mask has the shape {mask.shape}, but the index has {count} rows")
        return np.flatnonzero(mask)
