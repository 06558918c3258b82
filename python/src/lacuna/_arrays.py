"""Hands matrices, strings and paths to the library, and takes them back."""

import os
import sys
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, DTypeLike

from ._native import Array, Call

# A SciPy sparse array or matrix, a PyTorch tensor, or whatever NumPy takes for an array.
Matrix: TypeAlias = Any
Path: TypeAlias = str | os.PathLike[str]

FLOAT32, FLOAT64, INT32, INT64 = map(np.dtype, (np.float32, np.float64, np.int32, np.int64))


class Operand(NamedTuple):
    """A tensor in its owner's arrays.

    The library checks, sorts and converts them. SciPy's own conversions are avoided: they trust the
    indices, and so crash on a broken matrix.
    """

    layout: str  # dense, csr, csc or coo
    shape: tuple[int, ...]
    values: Array
    indices: tuple[Array, ...] = ()  # the pointers and the indices, or the coordinates along each axis

    def argument(self, dtype: DTypeLike) -> dict[str, Any]:
        """Returns the operand for a call, which copies only the arrays that are of another type."""
        if self.values.dtype.kind == "c" and np.dtype(dtype).kind != "c":
            raise ValueError("Complex data not supported")
        width = INT32 if all(array.dtype == INT32 for array in self.indices) else INT64
        return {
            "layout": self.layout,
            "shape": self.shape,
            "values": self.values.astype(dtype, copy=False),
            "indices": [array.astype(width, copy=False) for array in self.indices],
        }


def is_torch(X: Matrix) -> bool:
    return "torch" in sys.modules and isinstance(X, sys.modules["torch"].Tensor)


def is_frame(X: Matrix) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def is_sparse_frame(X: Matrix) -> bool:
    """Reports whether `X` is a frame that stores only what is not zero, as `get_dummies` can make."""
    return is_frame(X) and X.size and all(getattr(kind, "fill_value", None) == 0 for kind in X.dtypes)


def operand_of(X: Matrix) -> Operand:
    if isinstance(X, Operand):
        return X
    if is_sparse_frame(X):
        X = X.sparse.to_coo()
    layout = X.format if sp.issparse(X) else None
    if layout in ("csr", "csc") and X.ndim == 2:
        return Operand(layout, X.shape, X.data, (X.indptr, X.indices))
    if layout == "csr":
        return Operand("coo", X.shape, X.data[: X.nnz], (X.indices[: X.nnz],))
    if layout == "lil":
        return _from_lists(X)
    if layout == "dia":
        X = sp.dia_array((X.data, X.offsets), X.shape)  # This checks them, which the conversion does not.
    if layout is not None:
        X = X.tocoo(copy=False)
        if X.dtype == bool and not X.has_canonical_format:  # True twice is True, and not 2.
            X = X.copy()
            X.sum_duplicates()
        return Operand("coo", X.shape, X.data, X.coords)
    if is_torch(X):
        return _from_torch(X.detach().cpu())
    values = np.asarray(X)
    if values.dtype == object and values.ndim == 0:
        raise ValueError(f"an array is needed, not a {type(X).__name__}")
    return Operand("dense", values.shape, values)


def _from_lists(X: Matrix) -> Operand:
    lengths = [len(row) for row in X.rows]
    if lengths != [len(row) for row in X.data]:
        raise ValueError("the matrix's lists of columns and of values differ in length")
    columns = ragged(np.fromiter(chain.from_iterable(X.rows), INT64), lengths)
    values = np.fromiter(chain.from_iterable(X.data), X.dtype)
    return Operand("csr", X.shape, values, (columns["pointers"], columns["values"]))


def _from_torch(tensor: Any) -> Operand:
    torch, shape = sys.modules["torch"], tuple(tensor.shape)
    if tensor.dtype == torch.bfloat16:  # NumPy has no such type.
        tensor = tensor.float()
    if tensor.layout == torch.strided:
        return Operand("dense", shape, tensor.numpy(force=True))
    if tensor.dense_dim():
        raise ValueError("a sparse tensor cannot have dense axes here")
    if tensor.layout == torch.sparse_csr and len(shape) == 2:
        layout, indices = "csr", (tensor.crow_indices(), tensor.col_indices())
    elif tensor.layout == torch.sparse_csc and len(shape) == 2:
        layout, indices = "csc", (tensor.ccol_indices(), tensor.row_indices())
    else:
        tensor = tensor.to_sparse_coo()
        # The public accessors refuse a tensor that is not coalesced.
        return Operand("coo", shape, tensor._values().numpy(force=True), tuple(tensor._indices().numpy()))
    return Operand(layout, shape, tensor.values().numpy(force=True), tuple(i.numpy() for i in indices))


def matrix_of(X: Matrix) -> Operand:
    operand = operand_of(X)
    if len(operand.shape) != 2:
        raise ValueError(f"a matrix is needed, but the shape is {operand.shape}")
    return operand


def rows_of(X: Matrix) -> Operand:
    """Is `matrix_of`, but takes a vector for one row."""
    operand = operand_of(X)
    if len(operand.shape) != 1:
        return matrix_of(operand)
    if operand.layout == "dense":
        return operand._replace(shape=(1, *operand.shape))
    (columns,) = operand.indices
    return Operand("csr", (1, *operand.shape), operand.values, (np.array([0, len(columns)]), columns))


def float_type(*operands: Operand) -> np.dtype[Any]:
    """Returns the type to compute in, by scikit-learn's rule."""
    return FLOAT32 if all(operand.values.dtype == FLOAT32 for operand in operands) else FLOAT64


def tensor_from(call: Call, result: dict[str, Any]) -> Any:
    values, shape = call.array(result["values"]), tuple(result["shape"])
    if result["layout"] == "dense":
        return values.reshape(shape)
    indices = [call.array(ref) for ref in result["indices"]]
    if result["layout"] == "coo":
        return sp.coo_array((values, tuple(indices[0].reshape(-1, len(shape)).T.copy())), shape=shape)
    return sp.csr_array((values, indices[1], indices[0]), shape=shape)


class Hits(NamedTuple):
    """A list of rows with a score each for every query, in the arrays of CSR."""

    scores: Array
    rows: Array
    pointers: Array

    @classmethod
    def of(cls, call: Call) -> "Hits":
        return cls(*(call.array(call.value[name]) for name in cls._fields))


def split(values: Array, pointers: Array) -> list[Array]:
    return [values[lo:hi] for lo, hi in pairwise(pointers.tolist())]


def integers(values: ArrayLike | Iterable[int], name: str) -> Array:
    array = np.asarray(
        list(values) if isinstance(values, Iterable) and not hasattr(values, "shape") else values
    )
    if array.size and array.dtype.kind not in "iu":
        raise ValueError(f"{name} must be integers, not {array.dtype}")
    return array.astype(INT64, copy=False).ravel()


def ragged(values: Array, lengths: Iterable[int]) -> dict[str, Array]:
    return {
        "values": values,
        "pointers": np.cumulative_sum(np.fromiter(lengths, INT64), include_initial=True),
    }


def string_list(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("a list of strings is needed, not one string")
    texts = list(texts)
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"a string is needed, not {text!r:.80}")
    return texts


def strings(texts: Iterable[str]) -> dict[str, Array]:
    encoded = [text.encode() for text in string_list(texts)]
    return ragged(np.frombuffer(b"".join(encoded), np.uint8), map(len, encoded))


def strings_from(call: Call, result: dict[str, int] | None) -> list[str] | None:
    if result is None:
        return None
    data, pointers = call.array(result["values"]).tobytes(), call.array(result["pointers"]).tolist()
    return [data[lo:hi].decode(errors="replace") for lo, hi in pairwise(pointers)]


def path_of(path: Path) -> Array:
    return np.frombuffer(os.fsencode(path), np.uint8)


def number(value: float | None) -> str | None:
    """Returns a float for a call. JSON has neither infinity nor NaN."""
    return None if value is None else repr(float(value))
