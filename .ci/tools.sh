# The pinned tools of .ci/run. One that is not on PATH in its pinned version is
# installed outside the tree: by micromamba where there is one, else by Go or pip.

golangci_lint_version=2.12.2
ruff_version=0.16.9
mypy_version=2.3.0
nvcc_version=12.4.131
python_packages=(hatchling==1.32.4 pytest==9.1.1 numpy==2.4.6 scipy==1.17.1 scikit-learn==1.9.1 pandas==3.0.6)

cache=${LACUNA_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lacuna-ci}

has() { [[ "$("$1" --version 2>/dev/null) " == *" $2 "* ]]; }

need_golangci_lint() {
	local prefix=$cache/golangci-lint-$golangci_lint_version
	PATH=$prefix/bin:$PATH
	if has golangci-lint $golangci_lint_version; then
		return
	elif command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$prefix" -c conda-forge golangci-lint=$golangci_lint_version
	else
		GOBIN=$prefix/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint_version
	fi
}

need_python_tools() {
	local prefix=$cache/ruff-$ruff_version-mypy-$mypy_version
	PATH=$prefix/bin:$PATH
	if has ruff $ruff_version && has mypy $mypy_version; then
		return
	elif command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$prefix" -c conda-forge ruff=$ruff_version mypy=$mypy_version
	else
		python3 -m venv "$prefix"
		"$prefix/bin/pip" install -q ruff==$ruff_version mypy==$mypy_version
	fi
}

# Sets python to the oldest Python that the package supports, with what builds and tests it.
need_python_packages() {
	local prefix
	prefix=$cache/python-$(cksum <<<"${python_packages[*]}" | cut -d' ' -f1)
	python=$prefix/bin/python
	if [[ -x $prefix/bin/pytest ]]; then
		return
	elif command -v micromamba >/dev/null; then
		micromamba create -q -y -p "$prefix" --no-pyc -c conda-forge python=3.11 pip "${python_packages[@]}"
	else
		python3 -m venv "$prefix"
		"$python" -m pip install -q "${python_packages[@]}"
	fi
}

# Sets CUDA_HOME, and sees to the g++ that nvcc and the stand-in for the driver need.
need_cuda_toolkit() {
	local prefix=$cache/cuda-$nvcc_version compilers=$cache/gxx-12
	export CUDA_HOME=${CUDA_HOME:-$prefix}
	if [[ $("$CUDA_HOME/bin/nvcc" --version 2>/dev/null) != *"V$nvcc_version"* ]]; then
		CUDA_HOME=$prefix
		[[ -x $prefix/bin/nvcc ]] || from_conda_forge "$prefix" cuda-version=${nvcc_version%.*} \
			cuda-nvcc-tools=$nvcc_version cuda-nvcc-impl=$nvcc_version cuda-cudart-dev cuda-driver-dev
	fi
	# This nvcc refuses any g++ after 13.
	if ! command -v g++ >/dev/null || (($(g++ -dumpversion | cut -d. -f1) > 13)); then
		[[ -x $compilers/bin/g++ ]] || from_conda_forge "$compilers" gcc=12 gxx=12
		PATH=$compilers/bin:$PATH
	fi
}

from_conda_forge() {
	if ! command -v micromamba >/dev/null; then
		echo "Install micromamba, which is needed to fetch: ${*:2}" >&2
		return 1
	fi
	micromamba create -q -y -p "$1" -c conda-forge "${@:2}"
}

need_arm_tools() {
	export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu # Programs that can open a GPU link dynamically.
	if ! command -v qemu-aarch64 >/dev/null || ! command -v aarch64-linux-gnu-as >/dev/null || [[ ! -d $QEMU_LD_PREFIX/lib ]]; then
		local sudo=
		((EUID == 0)) || sudo=sudo
		$sudo apt-get update -q
		$sudo apt-get install -q -y --no-install-recommends qemu-user libc6-arm64-cross binutils-aarch64-linux-gnu
	fi
}
