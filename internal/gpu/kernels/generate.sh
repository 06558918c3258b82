#!/usr/bin/env bash
# Compiles the named .cu files, or all of them, to the PTX beside them (or in $OUT).
# Needs nvcc 12.4, on the PATH or in $CUDA_HOME/bin, and no GPU.
set -euo pipefail
cd "$(dirname "$0")"
PATH=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH

version=V12.4.131 # Another version writes other PTX.
if [[ $(nvcc --version) != *"$version"* ]]; then
  echo "generate.sh needs nvcc $version: CONTRIBUTING.md shows how to install it" >&2
  exit 1
fi
(($#)) || set -- *.cu
for source; do
  name=$(basename "$source" .cu)
  nvcc -ptx -arch=compute_70 -std=c++17 -Werror all-warnings "$name.cu" -o "${OUT:-.}/$name.ptx"
  # Private names hold a hash of the source's folder, which differs between checkouts.
  sed -i -E 's/(_INTERNAL_|_GLOBAL__N__)[0-9a-f]{8}_/\100000000_/g' "${OUT:-.}/$name.ptx"
  # nvcc names its own version of PTX, which older drivers refuse. The assembler in check.sh
  # refuses any instruction that is newer than the version named here. See leastDriver.
  sed -i -E 's/^\.version .*/.version 7.0/' "${OUT:-.}/$name.ptx"
done
