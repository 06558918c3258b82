"""An index of documents, for search by BM25."""

import operator
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ._arrays import number, string_list, strings, strings_from
from ._held import Stored
from ._native import Call

Documents = Mapping[str, str] | Iterable[tuple[str, str]]


class Hit(NamedTuple):
    """A document that a search found."""

    id: str
    score: float


class TextIndex(Stored):
    """Documents under string ids, held for exact search by BM25. It keeps their terms, and not their text.

    Scores are those of the documents that the index has at that moment, whatever was put and deleted
    before. Any number of threads may search and change it at once, and a change is made whole or not at all.

    Args:
        documents: The first ones, as for `put`.
        language: Such as "english", for its stems and stop words. By default words stay as they are.
        stop_words: The words to drop, in place of the language's own.
        k1: BM25's weight of repeated terms.
        b: BM25's weight of a document's length.
        keep_case: Tell upper from lower case.
        keep_accents: Tell letters with accents from those without.
        n_jobs: The most threads for any call.
    """

    _OPENING = "text.open"

    def __init__(
        self,
        documents: Documents | None = None,
        *,
        language: str | None = None,
        stop_words: Iterable[str] | None = None,
        k1: float = 1.2,
        b: float = 0.75,
        keep_case: bool = False,
        keep_accents: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_jobs = n_jobs
        arguments = {
            "language": language,
            "stopWords": None if stop_words is None else string_list(stop_words),
            "k1": number(k1),
            "b": number(b),
            "keepCase": bool(keep_case),
            "keepAccents": bool(keep_accents),
        }
        self._adopt(Call("text.new", arguments, n_jobs, brief=True))
        if documents is not None:
            self.put(documents)

    @property
    def language(self) -> str | None:
        """The language that the index was made with."""
        return self._made.value or None

    def put(self, documents: Documents) -> None:
        """Adds documents, each in place of the one with its id if there is one.

        They are a mapping or a pandas series from ids to texts, or pairs of an id and a text. Their ids must
        differ, and none may be empty.
        """
        pairs = list(documents.items() if hasattr(documents, "items") else documents)
        if any(isinstance(pair, str) for pair in pairs):
            raise TypeError("documents need ids: give a dict of them, or pairs of an id and a text")
        self._call("text.put", ids=strings(id for id, _ in pairs), texts=strings(text for _, text in pairs))

    def delete(self, ids: Iterable[str]) -> list[str]:
        """Removes the documents with some ids, and returns those of the ids that no document has."""
        return self._call("text.delete", ids=strings(ids)).value or []

    def search(self, query: str, k: int = 10, *, only: Iterable[str] | None = None) -> list[Hit]:
        """Returns the `k` best documents among those that have a term of the query, the best first.

        Equal scores go by id, the shorter first. `only` gives the ids to choose among, and changes no score.
        """
        return self.search_all([query], k, only=only)[0]

    def search_all(
        self, queries: Iterable[str], k: int = 10, *, only: Iterable[str] | None = None
    ) -> list[list[Hit]]:
        """Is `search` for many queries, on all threads. They all see the same documents."""
        queries = string_list(queries)
        filter = None if only is None else strings(only)
        call = self._call(
            "text.search", brief=len(queries) == 1, queries=queries, k=operator.index(k), only=filter
        )
        return [[Hit(hit["ID"], float(hit["Score"])) for hit in hits or ()] for hits in call.value or ()]

    def ids(self) -> list[str]:
        """Returns the ids of all documents, the shorter first and then by their bytes."""
        call = self._call("text.ids")
        return strings_from(call, call.value) or []

    def __len__(self) -> int:
        return int(self._call("text.size", brief=True).value)

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and self._call("text.has", brief=True, id=id).value is True

    def __repr__(self) -> str:
        return f"<lacuna.TextIndex, language={self.language!r}>"
