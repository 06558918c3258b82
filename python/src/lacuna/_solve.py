"""Linear systems and eigenpairs. All are computed in double precision."""

import operator
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from ._arrays import FLOAT32, FLOAT64, Matrix, Operand, float_type, matrix_of, number, operand_of, tensor_from
from ._held import Held
from ._native import Array, Call


def spsolve(
    A: Matrix,
    b: Matrix,
    *,
    method: str | None = None,
    ordering: str | None = None,
    preconditioner: str | None = None,
    tol: float | None = None,
    maxiter: int | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Solves `A @ x = b`, real or complex, or in the sense of least squares where `A` is not square.

    It factors `A` where that is affordable, and else iterates. Where there are many solutions it looks for
    the shortest. A doubtful one comes with a `LacunaWarning`, and none is a `numpy.linalg.LinAlgError`.

    `b` is a vector, or has a column for each system. As in SciPy, one column gives a vector, and a sparse
    `b` of several a sparse result.

    Args:
        method: "cholesky", "lu" or "qr"; or "cg", "bicgstab", "gmres" or "lsqr".
        ordering: For a factorisation: "amd", "colamd", "nd", "rcm" or "natural".
        preconditioner: "none", "jacobi" or "ilu0". It asks for an iterative method, as do the next two.
        tol: The relative residual at which to stop.
        maxiter: The most iterations.
    """
    matrix, sides = matrix_of(A), operand_of(b)
    dtype = _double_type(matrix, sides)
    arguments = {
        "a": matrix.argument(dtype),
        "b": sides.argument(dtype),
        "method": method,
        "ordering": ordering,
        "preconditioner": preconditioner,
        "tolerance": number(tol),
        "maxIterations": maxiter,
    }
    call = Call("solve", arguments, n_jobs)
    x = tensor_from(call, call.value).astype(
        _result_type(matrix.values.dtype, sides.values.dtype), copy=False
    )
    if x.ndim == 1 or x.shape[1] == 1:
        return x.ravel()
    if not sp.issparse(b):
        return x
    # As in SciPy, it is of the class of A. For a matrix, unlike an array, * is the matrix product.
    kind = sp.csc_matrix if isinstance(A, sp.spmatrix) else sp.csc_array
    return kind(x).asformat("csr" if matrix.layout == "csr" else "csc")


class Factor(Held):
    """The factors of a matrix, from `factorize`. They never change, so threads may share them."""

    _dtype: np.dtype[Any]  # of the matrix as it was given
    _double: np.dtype[Any]
    _shape: tuple[int, ...]

    @classmethod
    def _of(cls, made: Call, matrix: Operand, double: np.dtype[Any], n_jobs: int | None) -> "Factor":
        factor = cls()
        factor._made, factor.n_jobs = made, n_jobs
        factor._dtype, factor._double, factor._shape = matrix.values.dtype, double, matrix.shape
        return factor

    @property
    def method(self) -> str:
        """Which factors they are: "cholesky", "lu" or "qr"."""
        return str(self._made.value["method"])

    @property
    def nnz(self) -> int:
        """The entries of L for Cholesky, of L and U for LU, and of R for QR."""
        return int(self._made.value["entries"])

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the matrix."""
        return self._shape

    def solve(self, b: Matrix, trans: Literal["N", "T", "H"] = "N") -> Array:
        """Solves `A @ x = b`, or with "T" the transposed system, or with "H" the conjugate transposed one.

        `b` is a vector, or has a column for each system, and so has the result.
        """
        if trans not in ("N", "T", "H"):
            raise ValueError(f'trans is "N", "T" or "H", not {trans!r}')
        sides = operand_of(b)

        def solved(values: Array) -> Array:
            argument = sides._replace(values=values).argument(self._double)
            call = self._call("factor.solve", b=argument, transposed=trans != "N")
            x: Array = tensor_from(call, call.value)
            return x

        if self._double.kind == "c":
            x = solved(sides.values.conj()).conj() if trans == "H" else solved(sides.values)
        elif sides.values.dtype.kind == "c":
            x = solved(sides.values.real) + 1j * solved(sides.values.imag)
        else:
            x = solved(sides.values)
        dtype = _result_type(self._dtype, sides.values.dtype)
        return x.astype(np.result_type(dtype, 1j) if x.dtype.kind == "c" else dtype, copy=False)

    def refactor(self, A: Matrix) -> "Factor":
        """Returns the factors of a matrix with the same pattern, stored zeros included, without a new analysis."""
        matrix = matrix_of(A)
        made = self._call("factor.refactor", a=matrix.argument(self._double))
        return self._of(made, matrix, self._double, self.n_jobs)

    def slogdet(self) -> tuple[float | complex, float]:
        """Returns the sign of the determinant and the logarithm of its size, as `numpy.linalg.slogdet` does."""
        call = self._call("factor.logDeterminant", brief=True)
        return call.array(call.value["sign"]).item(), float(call.value["log"])

    def condition(self) -> float:
        """Estimates the condition number in the 1-norm, from below and seldom by a factor of three."""
        return float(self._call("factor.condition").value)

    def __repr__(self) -> str:
        return f"<lacuna.Factor by {self.method} of a matrix of the shape {self._shape}>"


def factorize(
    A: Matrix,
    *,
    method: Literal["cholesky", "lu", "qr"] | None = None,
    ordering: str | None = None,
    n_jobs: int | None = None,
) -> Factor:
    """Factors a real or complex matrix, to solve with it many times. Later changes to `A` do not matter.

    By default it takes Cholesky for a positive definite matrix, LU for another square one, and else QR.
    A singular matrix is a `numpy.linalg.LinAlgError`, and so is an indefinite one if Cholesky was named.
    `ordering` is as for `spsolve`.
    """
    matrix = matrix_of(A)
    double = _double_type(matrix)
    made = Call("factor.new", {"a": matrix.argument(double), "method": method, "ordering": ordering}, n_jobs)
    return Factor._of(made, matrix, double, n_jobs)


def eigsh(
    A: Matrix,
    k: int = 6,
    *,
    sigma: float | None = None,
    which: Literal["LM", "SM", "LA", "SA"] = "LM",
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    n_jobs: int | None = None,
) -> Any:
    """Returns `k` eigenvalues of a real symmetric matrix in rising order, and their vectors as columns.

    It follows `scipy.sparse.linalg.eigsh`, but factors the matrix by itself where that is quicker, and finds
    a repeated eigenvalue as often as it occurs. `k` may be as large as the matrix.

    Args:
        sigma: Find the eigenvalues nearest to this, which may be one itself.
        which: Otherwise the largest or smallest, by magnitude ("LM", "SM") or by sign ("LA", "SA").
        maxiter: The most iterations, each on a block of vectors.
        tol: The relative accuracy; 0 stands for 1e-10, or for a `float32` matrix 1e-7.
    """
    if which not in ("LM", "SM", "LA", "SA") or (sigma is not None and which != "LM"):
        raise ValueError(f'which is "LM", or without sigma "SM", "LA" or "SA", not {which!r}')
    matrix = matrix_of(A)
    dtype = float_type(matrix)
    arguments = {
        "a": matrix.argument(dtype),
        "k": operator.index(k),
        "which": which,
        "nearest": number(sigma),
        "tolerance": number(tol or None),
        "maxIterations": maxiter,
    }
    call = Call("eigen", arguments, n_jobs)
    order = (values := call.array(call.value["values"])).argsort(kind="stable")
    values = values[order].astype(dtype, copy=False)
    if not return_eigenvectors:
        return values
    return values, tensor_from(call, call.value["vectors"])[:, order]


def _double_type(*operands: Operand) -> np.dtype[Any]:
    return np.dtype(np.complex128) if any(each.values.dtype.kind == "c" for each in operands) else FLOAT64


def _result_type(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """Returns single precision only if all the operands have it."""
    is_single = all(dtype in (FLOAT32, np.complex64) for dtype in dtypes)
    real = FLOAT32 if is_single else FLOAT64
    return np.result_type(real, 1j) if any(dtype.kind == "c" for dtype in dtypes) else real
