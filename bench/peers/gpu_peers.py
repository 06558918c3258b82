#!/usr/bin/env python3
"""Time cuSPARSE, through PyTorch and CuPy, on one case whose operands are on the GPU already.

Prints one `case<TAB>peer<TAB>seconds` row for each measurement.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch

from peers import Runs, as_torch, dense, seconds

NEIGHBORS = 10


def spmm(device: torch.device, a: sp.csr_array, *width: str) -> Runs:
    matrix, x = as_torch(a).to(device), torch.from_numpy(dense(a, a.shape[1], *map(int, width))).to(device)
    y = matrix @ x
    if width:
        yield "cusparse-spmm", lambda: torch.addmm(y, matrix, x, beta=0, out=y)
    else:
        yield "cusparse-spmv", lambda: torch.addmv(y, matrix, x, beta=0, out=y)


def sddmm(device: torch.device, a: sp.csr_array, depth: str) -> Runs:
    left, right = (torch.from_numpy(dense(a, n, int(depth))).to(device) for n in a.shape)
    mask = as_torch(a).to(device)
    yield "cusparse-sddmm", lambda: torch.sparse.sampled_addmm(mask, left, right.T, beta=0)


def transpose(device: torch.device, a: sp.csr_array) -> Runs:
    yield "torch-sort", as_torch(a).to(device).to_sparse_csc  # PyTorch does not ask cuSPARSE for this
    try:
        from cupyx.scipy.sparse import csr_matrix
    except ImportError:
        return
    if device.type == "cuda":
        yield "cusparse-csr2csc", csr_matrix(sp.csr_matrix(a)).tocsc


def self_search(device: torch.device, a: sp.csr_array, metric: str) -> Runs:
    """Each row's nearest others: products with blocks of rows, then top-k, with the result on the host."""
    if metric != "cosine":
        raise SystemExit(f"a product cannot rank rows by {metric}")
    norms = np.sqrt((a * a).sum(axis=1))
    unit = sp.csr_array(sp.diags_array(1 / np.where(norms > 0, norms, 1)) @ a).sorted_indices()
    rows, columns = as_torch(unit).to(device), as_torch(unit.T.tocsr()).to(device)

    def search(blocks: list[torch.Tensor], score: Callable[[torch.Tensor], torch.Tensor]) -> object:
        best = [score(block).topk(min(NEIGHBORS + 1, a.shape[0])) for block in blocks]  # itself too
        return torch.cat([b.values for b in best]).cpu(), torch.cat([b.indices for b in best]).cpu()

    for size in (1024, 4096):
        blocks = [as_torch(unit[first : first + size]).to(device) for first in range(0, a.shape[0], size)]
        yield f"cusparse-spmm-{size}", partial(search, blocks, lambda q: (rows @ q.to_dense().T).T)
        yield f"cusparse-spgemm-{size}", partial(search, blocks, lambda q: (q @ columns).to_dense())


OPS: dict[str, Callable[..., Runs]] = {
    "spmv": spmm,
    "spmm": spmm,
    "sddmm": sddmm,
    "transpose": transpose,
    "self": self_search,
}


def to_the_end(device: torch.device, run: Callable[[], object]) -> None:
    """Lacuna's calls return when their work is done, so the peers' must too."""
    run()
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", required=True, help="op/matrix[/argument]")
    parser.add_argument("--data", type=Path, required=True, help="the folder of MATRIX.npz files")
    parser.add_argument("--device", type=torch.device, default="cuda")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    op, name, *rest = args.case.split("/")
    for peer, run in OPS[op](args.device, sp.csr_array(sp.load_npz(args.data / f"{name}.npz")), *rest):
        timed = partial(to_the_end, args.device, run)
        try:
            timed()  # The first call loads the library's kernels, however long the case is.
            print(f"{args.case}\t{peer}\t{seconds(timed):.9f}", flush=True)
        except RuntimeError as error:  # cuSPARSE's sparse product can run out of workspace
            warnings.warn(f"{peer} failed: {error}", RuntimeWarning, stacklevel=1)


if __name__ == "__main__":
    main()
