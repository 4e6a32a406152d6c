#!/usr/bin/env bash
# python.sh GIT-URL BUILD: installs the Python package in each way, away from its source, and runs
# the manual's first example on the library in the directory BUILD.
set -euo pipefail

url=${1:?give the git URL}
build=$(realpath "${2:?give the build directory}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "python.sh: $*" >&2
    exit 1
}

quietly() { "$@" &>"$work/log" || fail "$(cat "$work/log")"; }

# It builds with the system's setuptools, and so needs no network.
pip() {
    PIP_NO_BUILD_ISOLATION=0 quietly "$work/venv/bin/python" -m pip "$@" --no-index --no-cache-dir
}

use() {
    [[ $(LD_LIBRARY_PATH=$build/.libs "$build/redlock-lab" sandbox -- venv/bin/python example.py) == \
        'writing the report' ]] || fail "the example did not run $1"
    compgen -G 'venv/lib/*/site-packages/redlock/py.typed' >/dev/null || fail "no py.typed $1"
    [[ $(venv/bin/python example.py 2>&1) == *'redlock needs the C library libredlock'* ]] ||
        fail "it did not ask for the C library; is one installed on this machine?"
    quietly venv/bin/python -m pip uninstall --yes libredlock
    echo "installed the Python package $1, and used it"
}

git clone -q "$url" source
block() { source/tests/packaging/code-block.sh source/docs/python.md "$@"; }
block python 'writing the report' >example.py
/usr/bin/python3 -m venv --system-site-packages --without-pip venv

quietly venv/bin/python -m build --no-isolation --outdir wheels source/bindings/python
pip install wheels/*-py3-none-any.whl
use "from a wheel"

pip install "git+$url#subdirectory=bindings/python"
use "from a git URL"

command=$(block sh 'pip install')
(cd source && eval "$command")
rm -rf source
use "from a clone"
