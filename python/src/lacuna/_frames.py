"""Takes texts and labels out of lists and pandas frames."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def frame_of(table: Any) -> pd.DataFrame:
    """Returns a frame, a series, a dict of columns, or a list of strings or of records as a frame."""
    import pandas as pd

    if isinstance(table, str):
        raise TypeError("a list or a frame is needed, not one string; pandas can read a file")
    if isinstance(table, list | tuple) and any(isinstance(cell, int) for cell in table):
        table = pd.Series(table, dtype=object)  # Beside None, pandas would round long numbers to floats.
    frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    return frame if len(frame.columns) else pd.DataFrame({0: None}, frame.index)


def column_of(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    if (count := list(frame.columns).count(name)) != 1:
        fault = f"there are {count} columns" if count else "there is no column"
        raise ValueError(f"{fault} {name!r}: the columns are {names_of(frame.columns)}")
    return frame[name]


def names_of(columns: Iterable[Hashable]) -> str:
    return ", ".join(map(repr, columns))


def texts_of(column: pd.Series) -> list[str]:
    """Returns the cells as a person would type them, and a missing one as empty."""
    missing = column.isna().tolist()
    return ["" if gap else _text_of(cell) for cell, gap in zip(column.tolist(), missing, strict=True)]


def _text_of(cell: object) -> str:
    # One missing cell makes floats of a column of whole numbers, such as postcodes.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return cell.decode() if isinstance(cell, bytes) else str(cell)


def labels_of(frame: pd.DataFrame, id: Hashable | None) -> Any:
    """Returns an array of what names each row: its label in the index, or its cell in the column `id`."""
    if id is None:
        return frame.index.to_flat_index().array
    ids = column_of(frame, id)
    if ids.isna().any():
        raise ValueError(f"the column {id!r} lacks an id in the row {ids.index[ids.isna()][0]!r}")
    if not ids.is_unique:
        raise ValueError(f"the column {id!r} has the id {ids[ids.duplicated()].tolist()[0]!r} twice")
    return ids.array


def for_each_side(name: Any, keyword: str) -> tuple[Any, Any]:
    """Returns the names for the left and the right table, from one for both or a pair."""
    if not isinstance(name, tuple | list):
        return name, name
    if len(name) != 2:
        raise ValueError(f"{keyword} is a name, or a pair of them for the two tables, not {name!r}")
    return name[0], name[1]
