"""Times the installed package beside the same calls in Go. From the repository's root:

python python/benchmark.py DIR/glosses.npz
"""

import argparse
import statistics
import subprocess
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import scipy.sparse as sp

import lacuna

QUERIES, NEIGHBORS = 2000, 10  # as in bench


def in_python(work: Callable[[], object]) -> float:
    """Returns the median after a warm-up, repeating by the rule of bench."""
    runs = min(max(int(0.7 / timeit.timeit(work, number=1)), 3), 1000)
    return statistics.median(timeit.repeat(work, number=1, repeat=runs))


def in_go(case: str, matrix: Path, metric: str) -> float:
    command = [
        "go",
        "run",
        "./bench",
        "--data",
        str(matrix.parent),
        "--case",
        f"{case}/{matrix.stem}/{metric}",
    ]
    return float(subprocess.check_output(command, text=True).split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", type=Path, help="a CSR .npz file")
    parser.add_argument("--metric", default="cosine")
    parser.add_argument("--rounds", type=int, default=5, help="each side's best round counts")
    arguments = parser.parse_args()

    rows = sp.csr_array(sp.load_npz(arguments.matrix))
    queries = rows[:QUERIES]
    singles = [queries[i : i + 1] for i in range(queries.shape[0])]

    def fit() -> lacuna.NearestNeighbors:
        model = lacuna.NearestNeighbors(n_neighbors=NEIGHBORS, metric=arguments.metric)
        model.fit(rows)
        return model

    # For each of bench's cases: its name here, and its work on a model that was fitted beforehand.
    cases: dict[str, tuple[str, Callable[[lacuna.NearestNeighbors], object]]] = {
        "index": ("fit", lambda _: fit()),
        "query": ("kneighbors", lambda model: model.kneighbors(queries)),
        "knn": ("fit and kneighbors", lambda _: fit().kneighbors(queries)),
        "knn1": ("single queries", lambda model: [model.kneighbors(query) for query in singles]),
    }
    print("case\tGo, ms\tPython, ms\tadded")
    for case, (name, work) in cases.items():
        rounds = [
            (in_go(case, arguments.matrix, arguments.metric), in_python(partial(work, fit())))
            for _ in range(arguments.rounds)
        ]
        go, python = map(min, zip(*rounds, strict=True))
        added = (
            f"{(python - go) / len(singles) * 1e6:.1f} µs each"
            if case == "knn1"
            else f"{python / go - 1:.1%}"
        )
        print(f"{name}\t{go * 1e3:.2f}\t{python * 1e3:.2f}\t{added}", flush=True)


if __name__ == "__main__":
    main()
