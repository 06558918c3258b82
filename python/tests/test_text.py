import math
import pickle

import pandas as pd
import pytest

from lacuna import Index, TextIndex


def ids_of(hits):
    return [hit.id for hit in hits]


def test_scores_are_bm25s_over_the_live_documents():
    index = TextIndex({"a": "red fox", "b": "gone", "é": "old"}, k1=2, b=0.5)
    index.put(pd.Series({"é": "red red blue green"}))
    assert index.delete(["b", "z"]) == ["z"]
    assert (len(index), index.ids(), "a" in index, "b" in index) == (2, ["a", "é"], True, False)
    rarity = math.log(1 + 0.5 / 2.5)
    want = [rarity * count * 3 / (count + 2 * (0.5 + 0.5 * length / 3)) for count, length in ((2, 4), (1, 2))]
    hits = index.search("RED")
    assert (ids_of(hits), [hit.score for hit in hits]) == (["é", "a"], pytest.approx(want))
    assert index.search_all(["red", "old", ""]) == [hits, [], []]
    assert index.search("red", 1, only={"a"}) == hits[1:]
    assert index.search("red", only=[]) == index.search_all([]) == TextIndex().ids() == []


@pytest.mark.parametrize(
    ("keywords", "found"),
    [
        ({}, {"the", "cafe"}),
        ({"language": "english"}, {"run", "cafe"}),
        ({"language": "english", "stop_words": []}, {"the", "run", "cafe"}),
        ({"keep_case": True}, {"cafe"}),
        ({"keep_accents": True}, {"the"}),
    ],
)
def test_the_analysis_is_saved(keywords, found, tmp_path):
    TextIndex([("a", "The running café")], **keywords).save(tmp_path / "a.lacuna")
    with TextIndex.open(tmp_path / "a.lacuna") as index:
        assert {word for word in ("the", "run", "cafe") if index.search(word)} == found
        assert index.language == keywords.get("language")
    with pytest.raises(ValueError, match="closed"):
        index.search("cafe")


def test_the_command_shares_the_file_and_no_update_is_lost(command, tmp_path):
    path = tmp_path / "a.lacuna"
    TextIndex({"a": "red"}).save(path)
    first, second = TextIndex.open(path), TextIndex.open(path)
    first.put({"b": "red fox"})
    first.save(path)
    with pytest.raises(OSError, match="a.lacuna"):
        second.save(path)
    assert command("search", path, "--query", "red fox")["id"].tolist() == ["b", "a"]
    with pytest.raises(ValueError, match="text"):
        Index.open(path)


def test_misuse_changes_nothing():
    index = TextIndex({"a": "red"})
    for error, message, misuse in [
        (ValueError, '"b"', lambda: index.put([("b", "x"), ("b", "y")])),
        (TypeError, "need ids", lambda: index.put(["ab"])),
        (TypeError, "not 7", lambda: index.put({7: "x"})),
        (TypeError, "one string", lambda: index.delete("a")),
        (ValueError, "at least 1", lambda: index.search("red", 0)),
        (ValueError, "klingon", lambda: TextIndex(language="klingon")),
        (TypeError, "pickled", lambda: pickle.dumps(index)),
    ]:
        with pytest.raises(error, match=message):
            misuse()
    assert index.ids() == ["a"]
