#!/usr/bin/env bash
# Fails unless the committed PTX is what the sources give, and assembles for Volta, Ampere and Hopper.
set -euo pipefail
cd "$(dirname "$0")"
PATH=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT

OUT=$fresh ./generate.sh
if ! diff <(sha256sum -- *.ptx) <(cd "$fresh" && sha256sum -- *.ptx); then
  echo "the PTX is not current: run go generate ./internal/gpu/kernels" >&2
  exit 1
fi
for ptx in *.ptx; do
  for architecture in sm_70 sm_80 sm_90; do
    ptxas --warning-as-error -arch=$architecture "$ptx" -o "$fresh/assembled"
  done
done
