import pandas as pd
import pytest

import lacuna


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("-k 2", {"k": 2}),
        ("--words --keep-case -t 0.5", {"words": True, "keep_case": True, "threshold": 0.5}),
        ("--groups --keep-accents", {"groups": True, "keep_accents": True}),
    ],
)
def test_the_result_is_the_commands(flags, keywords, repository, tmp_path, command):
    cities = (repository / "data" / "cities.txt").read_text("utf-8").splitlines()
    cities += ["Co\u00adpenhagen", "Cœur d’Alene", "Coeur d'Alene", "東京都", "東京"]
    (tmp_path / "cities.txt").write_text("\n".join(cities), "utf-8")
    want = command("match", tmp_path / "cities.txt", *flags.split())
    pd.testing.assert_frame_equal(lacuna.match(cities, **keywords), want, check_dtype=False)


def test_rows_go_by_their_labels():
    left = pd.DataFrame({"name": ["Zürich", None, "Bern"], "key": [7, 8, 9]}, [*"abc"])
    right = pd.DataFrame(
        {"town": ["BERN", "zurich"], "key": ["B", "Z"]}, pd.MultiIndex.from_tuples([(1, 1), (1, 2)])
    )

    def pairs(*sides, **keywords):
        found = lacuna.match(*sides, threshold=0.9, **keywords)
        return list(zip(found["row"], found["match_row"]))

    assert pairs(left, right, column=("name", "town")) == [("a", (1, 2)), ("c", (1, 1))]
    assert pairs(left, right, column=("name", "town"), id="key") == [(7, "Z"), (9, "B")]
    assert pairs(left, ["bern"], column="name", id="key") == [(9, 0)]
    assert pairs(left["name"], iter(["bern"])) == [("c", 0)]
    assert pairs([10115, None], ["10115"]) == [(0, 0)]
    assert pairs([], ["a"]) == pairs(["a"], []) == []


def test_misuse_names_its_cause():
    table = pd.DataFrame({"name": ["a", "b"], "key": [1, 1]})
    for message, keywords in {
        "'name', 'key'": {},
        "no column 'title'": {"column": "title"},
        "id 1 twice": {"column": "name", "id": "key"},
        "from 0 to 1": {"threshold": 80},
        "at least 1": {"column": "name", "k": 0},
        "neither right nor k": {"groups": True, "k": 2},
    }.items():
        with pytest.raises(ValueError, match=message):
            lacuna.match(table, **keywords)
    with pytest.raises(TypeError, match="one string"):
        lacuna.match("cities.txt")


def test_long_numbers_keep_their_digits_beside_a_gap():
    found = lacuna.match([12345678901234567, None], ["12345678901234568", "12345678901234567"])
    assert (found["text"].tolist(), found["match_row"].tolist()) == ([12345678901234567], [1])
