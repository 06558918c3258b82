"""Exact nearest neighbours, and more, for sparse data.

A matrix may be a SciPy sparse array or matrix of any format, a NumPy array or a PyTorch tensor. Its
entries may be unsorted, and repeated ones are summed. No input is changed.

Calls release the interpreter's lock and stop at Ctrl-C. They use every core unless `n_jobs` caps the
threads; as in joblib, -2 leaves one core free. See also `progress`.

Lacuna cannot work in the forked child of a process that has used it. Start such children with "spawn".
"""

from typing import TYPE_CHECKING

from ._files import NamedArray, read, write
from ._index import Index
from ._link import link
from ._match import match
from ._native import LacunaWarning
from ._pairwise import pairwise_distances
from ._progress import progress
from ._solve import Factor, eigsh, factorize, spsolve
from ._text import Hit, TextIndex

if TYPE_CHECKING:
    from ._neighbors import (
        KNeighborsClassifier,
        KNeighborsRegressor,
        KNeighborsTransformer,
        NearestNeighbors,
        RadiusNeighborsTransformer,
    )

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            from importlib.metadata import version

            return version("lacuna-sparse")
        # Importing scikit-learn takes most of a second, so it waits until an estimator is asked for.
        if name not in __all__:
            raise AttributeError(f"module 'lacuna' has no attribute {name!r}")
        from . import _neighbors

        return getattr(_neighbors, name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Factor",
    "Hit",
    "Index",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LacunaWarning",
    "NamedArray",
    "NearestNeighbors",
    "RadiusNeighborsTransformer",
    "TextIndex",
    "eigsh",
    "factorize",
    "link",
    "match",
    "pairwise_distances",
    "progress",
    "read",
    "spsolve",
    "write",
]
