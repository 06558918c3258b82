"""What the objects that live in the library's memory have in common."""

import os
import weakref
from typing import Any, Self

from ._arrays import Path, path_of
from ._native import Call


class Held:
    """An object of the library's, which a call made."""

    n_jobs: int | None
    _made: Call

    def _handle(self) -> int:
        return self._made.handle

    def _call(self, operation: str, *, brief: bool = False, **arguments: Any) -> Call:
        return Call(operation, {"self": self._handle(), "with": arguments}, self.n_jobs, brief=brief)

    def close(self) -> None:
        """Releases the memory. Calls that are running end safely, and later ones are errors.

        The end of a `with` block does the same, and so does the collector.
        """
        self._made.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        raise TypeError(f"a lacuna.{type(self).__name__} cannot be pickled or copied")


class _MappedFile:
    """Notices that a file was written into, as by cp. To read its mapping then can end the process."""

    def __init__(self, path: Path) -> None:
        self._path, self._descriptor = path, os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._opened = self._stamp()

    def _stamp(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def check(self) -> None:
        if self._stamp() != self._opened:
            raise OSError(f"{self._path} was written into while it was open: open it again")


class Stored(Held):
    """An index, which has a file."""

    _OPENING: str  # the operation
    _file: _MappedFile | None = None

    def _handle(self) -> int:
        if file := self._file:
            file.check()
        return self._made.handle

    def close(self) -> None:
        """Releases the memory and any file, as the end of a `with` block does. Running calls end safely."""
        super().close()
        self._file = None

    def _adopt(self, made: Call) -> None:
        self._made = made

    @classmethod
    def open(cls, path: Path, *, n_jobs: int | None = None) -> Self:
        """Opens what `save` or `lacuna index` wrote.

        The file is mapped, and each part is verified when a call first needs it. So opening is quick, the
        index may be larger than memory, and any call may find a fault. Changes reach the file only by
        `save`. It may be replaced or removed while it is open, but not written into: later calls then raise
        `OSError`, and one that is running can end the process.
        """
        index = cls.__new__(cls)
        index.n_jobs = n_jobs
        index._adopt(Call(cls._OPENING, {"path": path_of(path)}, n_jobs))
        if os.name == "posix":  # Windows refuses to write into a mapped file.
            index._file = _MappedFile(path)
        return index

    def save(self, path: Path) -> None:
        """Writes the index to one file, as it is at one moment. A failure leaves an old file whole.

        It raises `OSError` if another writer has replaced the file since this index opened or saved it.
        """
        self._call("save", path=path_of(path))

    def verify(self) -> None:
        """Reads all that the index has from a file, and raises `ValueError` if any of it is damaged."""
        self._call("verify")
