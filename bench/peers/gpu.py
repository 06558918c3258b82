#!/usr/bin/env python3
"""Check and time Lacuna on a machine that has a GPU and no Go.

Where there is Go, `gpu.py pack KIT` builds a folder to take there. On that machine,
`KIT/gpu.py run --data DIR` runs the conformance suite and holds each case against its target.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from compare import fastest

HERE = Path(__file__).resolve().parent


def pack(kit: Path, architecture: str) -> None:
    kit.mkdir(parents=True, exist_ok=True)
    env = os.environ | {"GOOS": "linux", "GOARCH": architecture, "CGO_ENABLED": "0"}
    for verb, name, package in (
        (["test", "-c"], "conformance", "./internal/gpu/conformance"),
        (["build"], "bench", "./bench"),
        (["build"], "lacuna", "./cmd/lacuna"),
    ):
        subprocess.run(["go", *verb, "-o", kit / name, package], cwd=HERE.parents[1], env=env, check=True)
    shutil.copytree(HERE, kit, dirs_exist_ok=True)


def conforms(device: str) -> bool:
    """Outside a rehearsal, having no GPU is a failure, and the stand-in finds no compiler and is skipped."""
    env = os.environ | ({"LACUNA_REQUIRE": "gpu", "PATH": ""} if device == "cuda" else {"LACUNA_REQUIRE": ""})
    return subprocess.run([HERE / "conformance", "-test.timeout=1h"], env=env, check=False).returncode == 0


def meets_targets(data: Path, pattern: str, device: str) -> bool:
    rows = [line.split("\t") for line in (HERE / "gpu_targets.tsv").read_text().splitlines()[1:]]
    rows = [row for row in rows if re.search(pattern, row[0])]
    met = 0
    print(f"{'case':26}{'lacuna ms':>11}{'peer ms':>11}{'ratio':>8}{'target':>8}  fastest peer")
    for case, against, target in rows:
        flags = ("--data", data, "--case", case)
        try:
            ours, _ = fastest(HERE / "bench", *flags, "--device", device)
            if against == "lacuna-cpu":
                theirs, peer = fastest(HERE / "bench", *flags)[0], against
            else:
                theirs, peer = fastest(sys.executable, HERE / "gpu_peers.py", *flags, "--device", device)
        except (subprocess.CalledProcessError, ValueError):  # The cause is on standard error.
            print(f"{case:26}FAILED", flush=True)
            continue
        reached = theirs / ours >= float(target)
        met += reached
        figures = f"{ours * 1e3:11.3f}{theirs * 1e3:11.3f}{theirs / ours:8.2f}{target:>8}"
        print(f"{case:26}{figures}  {peer}{'' if reached else '  SHORT'}", flush=True)
    print(f"{met} of {len(rows)} targets met")
    return 0 < met == len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    packing = commands.add_parser("pack", help="build the kit")
    packing.add_argument("kit", type=Path)
    packing.add_argument("--arch", choices=("amd64", "arm64"), default="amd64")
    running = commands.add_parser("run", help="run the kit on the first of CUDA_VISIBLE_DEVICES")
    running.add_argument("pattern", nargs="?", default="", help="regular expression over case names")
    running.add_argument("--data", type=Path, help="the folder of MATRIX.npz files; without it, no timing")
    running.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu is a rehearsal")
    args = parser.parse_args()
    if args.command == "pack":
        pack(args.kit.resolve(), args.arch)
        return
    if not (HERE / "conformance").exists():
        parser.error("run the copy of this script that `pack` puts in the kit")
    subprocess.run([HERE / "lacuna", "devices"], check=True)
    if not conforms(args.device):
        sys.exit("The conformance suite failed, so nothing was timed.")
    sys.exit(args.data is not None and not meets_targets(args.data, args.pattern, args.device))


if __name__ == "__main__":
    main()
