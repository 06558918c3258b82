import numpy as np
import pandas as pd
import pytest

import lacuna


@pytest.fixture
def tables(repository, tmp_path, monkeypatch):
    """Cities, and some of them mistyped among strangers, as frames and as files."""
    cities = pd.Series((repository / "data" / "cities.txt").read_text("utf-8").splitlines()[:200])
    rng = np.random.default_rng(0)
    whole = pd.DataFrame(
        {"name": cities, "zip": rng.integers(10_000, 99_999, 200), "score": rng.integers(3, size=200)}
    )
    left, right = whole[:150].copy(), whole[50:].reset_index(drop=True).rename(columns={"name": "town"})
    right["town"] = [name[:at] + name[at + 1 :] for name, at in zip(right["town"], rng.integers(9, size=150))]
    right["zip"] = right["zip"].astype("Int64").where(rng.random(150) < 0.8)
    left["key"], right["key"] = "L" + left.index.astype(str), "R" + right.index.astype(str)
    both = pd.concat([left, right.rename(columns={"town": "name"})], ignore_index=True)
    monkeypatch.chdir(tmp_path)
    frames = {"left.csv": left, "right.csv": right, "both.csv": both}
    for name, frame in frames.items():
        frame.to_csv(name, index=False)
    return frames


def assert_same(got, want):
    def plain(frame):
        return frame.apply(
            lambda c: c.astype(float) if c.dtype.kind in "iuf" else c.astype(object).fillna("")
        )

    assert len(want) > 0
    pd.testing.assert_frame_equal(plain(got), plain(want))


@pytest.mark.parametrize(
    ("files", "flags", "keywords"),
    [
        ("left.csv right.csv", "--on name=town --on zip", {"on": [("name", "town"), "zip"]}),
        (
            "left.csv right.csv",
            "--on name=town:3 --on zip --one-to-one --unmatched both --keep-all",
            {"on": ["name=town:3", "zip"], "one_to_one": True, "unmatched": "both", "keep_all": True},
        ),
        (
            "left.csv right.csv",
            "--on name=town --block score --id key --keep zip --keep-match score --unmatched left",
            {
                "on": {"name": "town"},
                "block": "score",
                "id": "key",
                "keep": "zip",
                "keep_match": ["score"],
                "unmatched": "left",
            },
        ),
        (
            "both.csv",
            "--on name --on zip:2 --id key --keep-all",
            {"on": ["name", ("zip", "zip", 2)], "id": "key", "keep_all": True},
        ),
    ],
)
def test_the_result_is_the_commands(files, flags, keywords, tables, command):
    want = command("link", *files.split(), *flags.split())
    assert_same(lacuna.link(*map(tables.get, files.split()), **keywords), want)


def test_doubtful_pairs_and_accuracy(tables, command):
    command("link", "left.csv", "right.csv", "--on", "name=town", "-t", "0.5", "--review", "review.csv")
    want = pd.read_csv("review.csv")
    truth = {(row, row - 50) for row in range(50, 150)}
    pairs, doubtful = lacuna.link(
        tables["left.csv"], tables["right.csv"], on="name=town", threshold=0.5, review=True, truth=list(truth)
    )
    assert_same(doubtful, want.assign(accepted=want["accepted"] == "yes"))
    correct = len(truth & set(zip(pairs["row"], pairs["match_row"])))
    assert (pairs.attrs["threshold"], len(pairs.attrs["histogram"])) == (0.5, 100)
    assert (pairs.attrs["precision"], pairs.attrs["recall"]) == (correct / len(pairs), correct / 100)


def test_labels_and_cells_keep_their_types():
    left = pd.DataFrame(
        {"a:1": ["Acme Tools", "Zebra"], "born": pd.to_datetime(["2001-02-03", None])}, [2**60 + 1, 5]
    )
    right = [{"a:1": "Quux"}, {"a:1": "ACME tools", "born": "2001-02-03"}]
    pairs = lacuna.link(left, right, on=["a:1", "born"], unmatched="both", threshold=0.2)
    assert pairs["row"].tolist() == [2**60 + 1, 5, pd.NA]
    assert pairs["match_row"].tolist() == [1, pd.NA, 0]
    assert (pairs["born"].dtype, pairs["born_similarity"][0]) == (left["born"].dtype, 1)


def test_misuse_names_its_cause():
    table = pd.DataFrame({"name": ["a", "b"], "city": ["x", "y"]})
    for message, (right, keywords) in {
        "no column 'title': the columns are 'name', 'city'": (table, {"on": "title"}),
        "no column 'zip'": (table, {"on": "name", "keep": "zip"}),
        "columns to compare": (table, {"on": []}),
        "positive": (table, {"on": "name:0"}),
        "two tables": (None, {"on": "name=city"}),
        "no rows": (table[:0], {"on": "name"}),
        "row 7": (table, {"on": "name", "truth": [(0, 7)]}),
        "from 0 to 1": (table, {"on": "name", "threshold": np.nan}),
    }.items():
        with pytest.raises(ValueError, match=message):
            lacuna.link(table, right, **keywords)


@pytest.mark.parametrize(("on", "message"), [([("name",)], "a tuple is"), ("name:1.2.3", "no column")])
def test_a_malformed_column_is_named(on, message):
    with pytest.raises(ValueError, match=message):
        lacuna.link({"name": ["a", "b"]}, on=on)
