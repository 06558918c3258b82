"""Finds similar strings in one list or two."""

from __future__ import annotations

import operator
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._arrays import Hits, strings
from ._frames import column_of, for_each_side, frame_of, labels_of, names_of, texts_of
from ._native import Array, Call

if TYPE_CHECKING:
    import pandas as pd

_GROUP_THRESHOLD = 0.8


class _Side(NamedTuple):
    texts: pd.Series
    labels: Any

    @classmethod
    def of(cls, table: Any, column: Hashable | None, id: Hashable | None) -> _Side:
        import pandas as pd

        frame = frame_of(table)
        if len(frame.columns) == 1 and not isinstance(table, pd.DataFrame | dict):
            column = id = None  # A plain list has no columns, so the names are the other side's.
        if column is None and len(frame.columns) > 1:
            raise ValueError(f"pick a column with the keyword column: they are {names_of(frame.columns)}")
        return cls(column_of(frame, frame.columns[0] if column is None else column), labels_of(frame, id))

    def columns(self, rows: Array, label: str, text: str) -> dict[str, Any]:
        return {label: self.labels.take(rows), text: self.texts.array.take(rows)}


def match(
    left: Any,
    right: Any = None,
    *,
    column: Hashable | tuple[Hashable, Hashable] | None = None,
    id: Hashable | tuple[Hashable, Hashable] | None = None,
    k: int = 1,
    threshold: float | None = None,
    groups: bool = False,
    words: bool = False,
    keep_case: bool = False,
    keep_accents: bool = False,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Finds the strings of `right` that are most like each string of `left`, as `lacuna match` does.

    Each is a list, a series or a frame. Without `right`, each string is sought among the others of `left`.
    Similarity runs from 0 to 1: it is the cosine of the strings' TF-IDF weighted 3-grams, with case, accents
    and spacing set aside. Missing cells, and strings with nothing in common, never match.

    The result has the columns row, text, match_row, match_text and similarity. Rows go by their labels in
    the index, or their places in a list.

    Args:
        column: The column to match, or a pair of them for the two sides.
        id: A column, or a pair, whose cells name the rows in place of the index.
        k: How many matches to find for each row.
        threshold: The least similarity; by default 0, or 0.8 with `groups`.
        groups: Sort `left` into groups of duplicates. The columns are then row, text, group and group_text,
            and a group goes by the row of its most central string.
        words: Compare words and not 3-grams, which suits documents.
        keep_case: Tell upper from lower case.
        keep_accents: Tell letters with accents from those without.
    """
    import pandas as pd

    if threshold is None:
        threshold = _GROUP_THRESHOLD if groups else 0
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a similarity from 0 to 1, not {threshold}")
    if groups and (right is not None or k != 1):
        raise ValueError("groups follows every pair within one list, and so takes neither right nor k")
    columns, ids = for_each_side(column, "column"), for_each_side(id, "id")
    first = _Side.of(left, columns[0], ids[0])
    second = first if right is None else _Side.of(right, columns[1], ids[1])
    arguments = {
        "left": strings(texts_of(first.texts)),
        "right": None if right is None else strings(texts_of(second.texts)),
        "k": operator.index(k),
        "threshold": threshold,
        "words": bool(words),
        "keepCase": bool(keep_case),
        "keepAccents": bool(keep_accents),
    }
    rows = np.arange(len(first.texts))
    if groups:
        call = Call("groups", arguments, n_jobs)
        found = first.columns(call.array(call.value), "group", "group_text")
    else:
        hits = Hits.of(Call("match", arguments, n_jobs))
        rows = rows.repeat(np.diff(hits.pointers))
        found = {**second.columns(hits.rows, "match_row", "match_text"), "similarity": hits.scores}
    return pd.DataFrame({**first.columns(rows, "row", "text"), **found})
