"""Reads and writes tensors in every format that Lacuna knows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._arrays import (
    FLOAT64,
    INT64,
    Matrix,
    Path,
    integers,
    is_frame,
    operand_of,
    path_of,
    ragged,
    split,
    strings,
    strings_from,
    tensor_from,
)
from ._native import Array, Call


@dataclass(frozen=True, eq=False, kw_only=True)
class NamedArray:
    """An array with what its file holds beside it. A field is None where the file does not have it."""

    array: Any
    row_names: list[str] | None = None
    column_names: list[str] | None = None
    labels: list[Array] | None = None  # any number for each row, as in svmlight
    query_ids: Array | None = None


def read(
    path: Path,
    *,
    names: bool = False,
    format: str | None = None,
    dtype: DTypeLike | None = None,
    index_base: int | None = None,
    columns: int | None = None,
    encoding: str | None = None,
    fields: Sequence[str] | None = None,
    ids_as_names: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    quoting: Literal["csv", "none"] | None = None,
    dense: bool = False,
    graph: bool = False,
    undirected: bool = False,
    gene_symbols: bool = False,
    label_weights: bool | None = None,
    tensor: str | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Reads a file, or a 10x folder. What the reader had to assume becomes a `LacunaWarning`.

    A dense tensor gives a NumPy array and a sparse matrix a `csr_array`. Other ranks, and matrices with far
    more rows than entries, give a `coo_array`.

    Args:
        names: Return a `NamedArray`, and not the array alone.
        format: Such as "svm", where the extension does not tell it.
        dtype: The type of the values, in place of the file's own.
        index_base: Whether a text file counts from 0 or 1, in place of the format's rule.
        columns: The width, where the file does not record it.
        encoding: Of a text file that is not UTF-8.
        fields: The names of the row, the column and perhaps the value in a CSV or TSV file's header.
        ids_as_names: Take such a file's ids for names, even if they are whole numbers.
        delimiter: The character between its cells.
        decimal: Its decimal mark, "." or ",".
        quoting: Whether quotes enclose its cells.
        dense: It has a matrix written out in full, and not a list of entries.
        graph: The file is an edge list, with one numbering for both ends.
        undirected: It is one whose edges go both ways.
        gene_symbols: Name the genes of a 10x folder by symbol, and not by id.
        label_weights: Whether the rows of an svmlight file start with label:weight.
        tensor: Which tensor to read from a file that holds several.
    """
    arguments = {
        "path": path_of(path),
        "names": bool(names),
        "format": format,
        "dtype": None if dtype is None else np.dtype(dtype).name,
        "indexBase": index_base,
        "columns": columns,
        "encoding": encoding,
        "fields": None if fields is None else list(fields),
        "idsAsNames": bool(ids_as_names),
        "delimiter": delimiter,
        "decimal": decimal,
        "quoting": quoting,
        "dense": bool(dense),
        "graph": bool(graph),
        "undirected": bool(undirected),
        "geneSymbols": bool(gene_symbols),
        "labelWeights": None if label_weights is None else bool(label_weights),
        "tensor": tensor,
    }
    call = Call("read", arguments, n_jobs)
    file = call.value
    array = tensor_from(call, file["tensor"])
    if not names:
        return array
    labels = file["labels"]
    return NamedArray(
        array=array,
        row_names=strings_from(call, file["row_names"]),
        column_names=strings_from(call, file["column_names"]),
        labels=labels and split(call.array(labels["values"]), call.array(labels["pointers"])),
        query_ids=call.array(file["query_ids"]) if "query_ids" in file else None,
    )


def write(
    path: Path,
    array: Matrix | NamedArray,
    *,
    row_names: Iterable[str] | None = None,
    column_names: Iterable[str] | None = None,
    labels: Iterable[ArrayLike] | None = None,
    query_ids: ArrayLike | None = None,
    format: str | None = None,
    compression: Literal["gzip", "zstd", "none"] | None = None,
    n_jobs: int | None = None,
) -> None:
    """Writes an array, or a `NamedArray`, in the format and the compression that the path's extensions name.

    A frame's index and columns are its names, where they are strings.
    `labels` has a number or a list of numbers for each row. Values read back exactly, or are an error;
    whatever else the format loses becomes a `LacunaWarning`. The file is replaced whole or not at all.
    """
    named = _named(array)
    row_names = named.row_names if row_names is None else row_names
    column_names = named.column_names if column_names is None else column_names
    labels = named.labels if labels is None else labels
    query_ids = named.query_ids if query_ids is None else query_ids
    operand = operand_of(named.array)
    arguments = {
        "path": path_of(path),
        "tensor": operand.argument(_exact_type(operand.values)),
        "rowNames": None if row_names is None else strings(row_names),
        "columnNames": None if column_names is None else strings(column_names),
        "labels": None if labels is None else _label_lists(labels),
        "queryIDs": None if query_ids is None else integers(query_ids, "query_ids"),
        "format": format,
        "compression": compression,
    }
    Call("write", arguments, n_jobs)


def _named(array: Matrix | NamedArray) -> NamedArray:
    if isinstance(array, NamedArray):
        return array
    if not is_frame(array):
        return NamedArray(array=array)
    frame: Any = array
    rows, columns = (list(axis) if axis.inferred_type == "string" else None for axis in frame.axes)
    return NamedArray(array=frame, row_names=rows, column_names=columns)


def _exact_type(values: Array) -> np.dtype[Any]:
    """Returns the narrowest of Lacuna's types, of the same kind, that holds the values."""
    kinds = {"f": ("f4", "f8"), "c": ("c8", "c16")}.get(values.dtype.kind, ("i4", "i8"))
    for kind in kinds:
        if np.can_cast(values.dtype, kind):
            return np.dtype(kind)
    if values.dtype.kind == "u" and values.max(initial=0) <= np.iinfo(np.int64).max:
        return INT64
    raise ValueError(f"none of Lacuna's types holds these values of the type {values.dtype}")


def _label_lists(labels: Iterable[ArrayLike]) -> dict[str, Array]:
    lists = [np.asarray(row, FLOAT64).ravel() for row in labels]
    return ragged(np.concatenate([np.empty(0), *lists]), map(len, lists))
