"""Signals, threads, progress and fork."""

import signal
import threading

import numpy as np
import pytest
import scipy.sparse as sp

import lacuna


@pytest.fixture(scope="module")
def slow():
    """An index whose search of itself takes many seconds."""
    return lacuna.Index(sp.random_array((20_000, 100), density=0.3, rng=0), "jensenshannon")


def test_ctrl_c_stops_a_call_that_lets_other_threads_run(slow):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
    reports, begun = [], threading.Event()

    def report(done, total):
        reports.append((done, total))
        begun.set()

    def interrupt():
        begun.wait()
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt), lacuna.progress(report):
        slow.nearest()
    assert all(done < total / 2 for done, total in reports if total)
    assert slow.nearest(slow.matrix()[:2], 1)[1].tolist() == [[0], [1]]


def test_progress_ends_at_the_total_and_with_its_block(rows):
    reports = []
    with lacuna.progress(lambda *report: reports.append(report)):
        lacuna.pairwise_distances(rows)
    lacuna.pairwise_distances(rows[:9])
    assert reports[-1] == (60, 60)


def test_progress_has_a_line_only_for_long_calls(rows, capsys, monkeypatch):
    for quiet, line in ((1000, ""), (-1, "pairwise: 100%")):
        monkeypatch.setattr(lacuna._progress, "_QUIET_SECONDS", quiet)
        with lacuna.progress():
            lacuna.pairwise_distances(rows)
        assert capsys.readouterr().err.rpartition("\r")[2][:14] == line


def test_the_bits_do_not_depend_on_n_jobs(rows):
    for n_jobs in (1, -1, -2, -1000, np.int64(3)):
        assert (lacuna.pairwise_distances(rows, n_jobs=n_jobs) == lacuna.pairwise_distances(rows)).all()
    with pytest.raises(ValueError, match="n_jobs"):
        lacuna.pairwise_distances(rows, n_jobs=0)


def test_a_forked_child_works_until_its_parent_has_used_lacuna(script):
    printed = script("""
import multiprocessing, lacuna

def work(index):
    return int((index or lacuna.Index([[1.0], [2.0]])).nearest(k=1)[1][0, 0])

def in_children(index):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        try:
            print(pool.map(work, [index] * 2))
        except RuntimeError as error:
            print(error)

in_children(None)
index = lacuna.Index([[1.0], [2.0]])
in_children(None)
in_children(index)
print(work(index))
""").splitlines()
    assert printed[0] == "[1, 1]" and "spawn" in printed[1] and "spawn" in printed[2] and printed[3] == "1"


def test_the_interpreter_ends_well_during_a_call(script):
    printed = script("""
import sys, threading, numpy, lacuna

index, begun = lacuna.Index(numpy.random.default_rng(0).random((20_000, 30)), "jensenshannon"), threading.Event()

def search():
    with lacuna.progress(lambda *_: begun.set()):
        index.nearest()

threading.Thread(target=search, daemon=True).start()
begun.wait()
print({"sklearn", "pandas"} & set(sys.modules))
""")
    assert printed == "set()\n"
