"""Links the records of two tables, or groups those of one."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ._arrays import strings
from ._frames import column_of, for_each_side, frame_of, labels_of, texts_of
from ._native import Array, Call

if TYPE_CHECKING:
    import pandas as pd

Names = Hashable | Iterable[Hashable]
Columns = list[tuple[Hashable, Any]]

_NO_ROW = -1
_FLAG = re.compile(
    r"(?P<left>[^=]*?)(=(?P<right>.*?))?(:(?P<weight>[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?))?", re.DOTALL
)


class _Field(NamedTuple):
    left: Hashable
    right: Hashable
    weight: float = 1

    @classmethod
    def of(cls, given: Hashable, columns: pd.Index) -> _Field:
        if given in list(columns) or not isinstance(given, tuple | str):
            return cls(given, given)
        if isinstance(given, tuple):
            if len(given) not in (2, 3):
                raise ValueError(f"a tuple is (left, right) or (left, right, weight), not {given!r}")
            return cls(*given)
        flag = _FLAG.fullmatch(given)
        assert flag  # It matches any string.
        return cls(flag["left"].strip(), (flag["right"] or flag["left"]).strip(), float(flag["weight"] or 1))

    def argument(self) -> dict[str, Any]:
        if not 0 < self.weight < math.inf:
            raise ValueError(f"the weight of {self.left!r} must be a positive number, not {self.weight}")
        return {"left": str(self.left), "right": str(self.right), "weight": self.weight}


class _Side:
    """An input, with the columns that the result shows of it."""

    def __init__(
        self, frame: pd.DataFrame, id: Hashable, on: list[Hashable], keep: Names, keep_all: bool
    ) -> None:
        self.frame, self.labels, self.on = frame, labels_of(frame, id), on
        kept = [*_listed(keep), *(name for name in frame.columns if keep_all and name != id)]
        self.carried = [name for name in dict.fromkeys(kept) if name not in on]
        for name in self.carried:  # An error should come before the work.
            column_of(frame, name)

    def argument(self, blocked: list[Hashable]) -> dict[str, Any]:
        names = list(dict.fromkeys(self.on + blocked))
        rows = zip(*(texts_of(column_of(self.frame, name)) for name in names), strict=True)
        return {"columns": [str(name) for name in names], "cells": strings(chain.from_iterable(rows))}

    def columns(self, names: Iterable[Hashable], rows: Array, prefix: str = "") -> Columns:
        return [
            (f"{prefix}{name}" if prefix else name, _take(self.frame[name].array, rows)) for name in names
        ]

    def rows_named(self, labels: pd.Series) -> Array:
        import pandas as pd

        index = pd.Index(self.labels, tupleize_cols=False)
        if not index.is_unique:
            raise ValueError("truth names rows by their labels, but the index repeats some")
        rows: Array = index.get_indexer(labels)
        if (rows < 0).any():
            raise ValueError(f"truth names the row {labels[rows < 0].tolist()[0]!r}, which its table lacks")
        return rows


class _Pairs(NamedTuple):
    rows: Array  # the left and the right one of each pair
    scores: Array  # its score, and then each field's similarity

    @classmethod
    def of(cls, call: Call, name: str, fields: int) -> _Pairs:
        refs = call.value[name]
        return cls(
            call.array(refs["rows"]).reshape(-1, 2), call.array(refs["scores"]).reshape(-1, 1 + fields)
        )

    def with_unmatched(self, side: int, count: int) -> _Pairs:
        """Adds the rows of one side that are in no pair: left ones in their places, right ones at the end."""
        alone = np.setdiff1d(np.arange(count), self.rows[:, side])
        added = np.full((len(alone), 2), _NO_ROW)
        added[:, side] = alone
        rows = np.concatenate([self.rows, added])
        scores = np.pad(self.scores, ((0, len(alone)), (0, 0)), constant_values=np.nan)
        order = rows[:, 0].argsort(kind="stable") if side == 0 else slice(None)
        return _Pairs(rows[order], scores[order])

    def columns(self, left: _Side, right: _Side) -> Columns:
        own, partners = self.rows.T
        columns: Columns = [
            ("row", _take(left.labels, own)),
            ("match_row", _take(right.labels, partners)),
            ("score", self.scores[:, 0]),
        ]
        for name, partner, similarity in zip(left.on, right.on, self.scores.T[1:], strict=True):
            columns += left.columns([name], own) + right.columns([partner], partners, "match_")
            columns.append((f"{name}_similarity", similarity))
        return columns + left.columns(left.carried, own) + right.columns(right.carried, partners, "match_")


def link(
    left: Any,
    right: Any = None,
    *,
    on: Names,
    id: Hashable | tuple[Hashable, Hashable] | None = None,
    one_to_one: bool = False,
    block: Names = (),
    threshold: float | None = None,
    keep: Names = (),
    keep_match: Names = (),
    keep_all: bool = False,
    unmatched: Literal["left", "right", "both"] | None = None,
    review: bool = False,
    truth: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Finds the rows of two tables that describe the same thing, as `lacuna link` does.

    A table is a frame, or what pandas makes one of, such as a list of dicts. Rows are compared with case,
    accents, punctuation and spacing set aside, and a missing value counts neither for nor against.

    The result is a frame with row, match_row and a score from 0 to 1 for each accepted pair, and NAME,
    match_NAME and NAME_similarity for each compared column. Rows go by their labels in the index. Without
    `right` it sorts `left` into groups of duplicates, and has row, group, group_size and score for every row.
    Its `attrs` hold the "threshold", and the "histogram" of the rows' best scores in 100 bins.

    Args:
        on: The columns to compare. Each is a name, a tuple `(left, right)` or `(left, right, weight)`, or a
            string as for the command, such as "name=customer:2".
        id: A column, or a pair, whose cells name the rows in place of the index.
        one_to_one: Give each row at most one partner.
        block: Link only rows that are equal in these columns, which are given as for `on`.
        threshold: Accept pairs from this score up. By default it is found from the scores.
        keep: More columns of `left` to carry into the result.
        keep_match: The same for `right`.
        keep_all: Carry all columns.
        unmatched: Add the rows of this side that have no partner.
        review: Return a second frame too: the pairs near the threshold, and whether each was accepted.
        truth: The true pairs, by their labels, as a list or a frame's first two columns. `attrs` then also
            hold "precision", "recall" and "f1".
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a score from 0 to 1, not {threshold}")
    if unmatched not in (None, "left", "right", "both"):
        raise ValueError(f'unmatched is "left", "right" or "both", not {unmatched!r}')
    table, ids = frame_of(left), for_each_side(id, "id")
    fields, blocks = ([_Field.of(given, table.columns) for given in _listed(names)] for names in (on, block))
    if not fields:
        raise ValueError("name the columns to compare, with the keyword on")
    first = second = _Side(table, ids[0], [field.left for field in fields], keep, keep_all)
    if right is not None:
        second = _Side(frame_of(right), ids[1], [field.right for field in fields], keep_match, keep_all)
    elif one_to_one or unmatched or _listed(keep_match) or any(f.left != f.right for f in fields + blocks):
        raise ValueError("one_to_one, unmatched, keep_match and pairs of columns need two tables")

    arguments = {
        "left": first.argument([field.left for field in blocks]),
        "right": None if right is None else second.argument([field.right for field in blocks]),
        "on": [field.argument() for field in fields],
        "block": [field.argument() for field in blocks],
        "oneToOne": bool(one_to_one),
        "threshold": threshold,
        "truth": None if truth is None else _true_rows(truth, first, second),
    }
    call = Call("link", arguments, n_jobs)
    pairs, summary = _Pairs.of(call, "accepted", len(fields)), call.value["summary"]
    for side, (name, rows) in enumerate((("left", first.frame), ("right", second.frame))):
        if unmatched in (name, "both"):
            pairs = pairs.with_unmatched(side, len(rows))
    if right is None:
        result = _frame(_group_columns(first, call.array(call.value["groups"]), pairs))
    else:
        result = _frame(pairs.columns(first, second))
    result.attrs = summary
    if not review:
        return result
    doubtful = _Pairs.of(call, "doubtful", len(fields))
    columns = doubtful.columns(first, second)
    columns.insert(3, ("accepted", doubtful.scores[:, 0] >= np.float32(summary["threshold"])))
    return result, _frame(columns)


def _listed(names: Names) -> list[Hashable]:
    if isinstance(names, Mapping):
        return list(names.items())
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _true_rows(truth: Any, left: _Side, right: _Side) -> Array:
    frame = frame_of(truth)
    if len(frame.columns) < 2:
        raise ValueError("truth must list pairs of rows")
    frame = frame.iloc[:, :2].dropna()  # as an unmatched row is written
    return np.column_stack([left.rows_named(frame.iloc[:, 0]), right.rows_named(frame.iloc[:, 1])])


def _group_columns(side: _Side, groups: Array, links: _Pairs) -> Columns:
    best = np.full(len(groups), np.nan, np.float32)
    np.fmax.at(best, links.rows, links.scores[:, :1])
    return [
        ("row", side.labels),
        ("group", side.labels.take(groups)),
        ("group_size", np.bincount(groups)[groups]),
        ("score", best),
        *side.columns(side.on + side.carried, np.arange(len(groups))),
    ]


def _take(cells: Any, rows: Array) -> Any:
    """Picks cells, and a missing one for no row. Integers stay integers beside it."""
    import pandas as pd

    if cells.dtype.kind in "iub" and (rows == _NO_ROW).any():
        cells = pd.Series(cells).convert_dtypes().array
    return cells.take(rows, allow_fill=True)


def _frame(columns: Columns) -> pd.DataFrame:
    """Numbers the names that an earlier column has, as an input's own "score" would be."""
    import pandas as pd

    distinct: dict[Hashable, Any] = {}
    for name, cells in columns:
        taken, free, count = {str(other).lower() for other in distinct}, name, 1
        while str(free).lower() in taken:
            count += 1
            free = f"{name}_{count}"
        distinct[free] = cells
    return pd.DataFrame(distinct)
