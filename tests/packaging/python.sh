#!/usr/bin/env bash
# python.sh GIT-URL LAB NEWEST OLDEST: installs the Python package in each way, away from its source
# and from libredlock, and runs the README's example on the nodes of the redlock-lab LAB.
#
# NEWEST is the prefix of the newest Python, with pip, build, setuptools and auditwheel. It makes the
# wheel, which must also serve the Python at the prefix OLDEST. The wheel is left in $WHEELS, if set.
set -euo pipefail

url=${1:?give the git URL}
lab=$(realpath "${2:?give redlock-lab}")
newest=$(realpath "${3:?give the newest Python}")
oldest=$(realpath "${4:?give the oldest Python}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "python.sh: $*" >&2
    exit 1
}

quietly() { "$@" &>"$work/log" || fail "$(cat "$work/log")"; }

# It builds with the system's setuptools, and so needs no network; and unoptimized, to save time.
pip() {
    CFLAGS='-O0 -g0' PIP_NO_BUILD_ISOLATION=0 \
        quietly "$work/venv/bin/python" -m pip "$@" --no-index --no-cache-dir
}

# use ENVIRONMENT HOW
use() {
    [[ $("$lab" sandbox -N 1 -- "$1/bin/python" -I example.py) == 'writing the report' ]] ||
        fail "the example did not run $2"
    local package
    package=$("$1/bin/python" -Ic 'import redlock; print(*redlock.__path__)')
    [[ -f $package/py.typed && -f $package/_core.pyi ]] || fail "there are no type hints $2"
    ldd "$package/_core.abi3.so" >libraries
    ! grep libredlock.so libraries || fail "it needs the C library $2"
    echo "installed the Python package $2, and used it"
}

git clone -q "$url" source
source/tests/packaging/code-block.sh source/README.md python >example.py

# The wheel is built from the sdist.
CFLAGS='-O2 -g0' quietly "$newest/bin/python" -m build --no-isolation --outdir built source/bindings/python
! grep -A 12 DeprecationWarning log || fail "setuptools will refuse this package one day"
PATH=$newest/bin:$PATH quietly auditwheel repair --strip --wheel-dir wheels built/*-cp39-abi3-*.whl
for prefix in "$oldest" "$newest"; do
    rm -rf clean
    "$prefix/bin/python" -m venv --without-pip clean
    quietly "$prefix/bin/python" -m pip --python clean/bin/python install --no-index wheels/*.whl
    use clean "from the wheel on $(clean/bin/python -V)"
    [[ $(grep -cE 'lib(hiredis|ssl|crypto).*/libredlock\.libs/' libraries) == 3 ]] ||
        fail "the wheel does not bring its libraries: $(cat libraries)"
done
[[ -z ${WHEELS:-} ]] || install -D -m 644 -t "$WHEELS" wheels/*.whl

/usr/bin/python3 -m venv --system-site-packages --without-pip venv
pip install built/*.tar.gz
use venv "from the sdist"

source/tests/packaging/code-block.sh source/docs/python.md python 'def test_' >test_example.py
quietly venv/bin/python -m pytest -p no:cacheprovider test_example.py

pip install --force-reinstall "git+$url#subdirectory=bindings/python"
use venv "from a git URL"

quietly venv/bin/python -m pip uninstall --yes libredlock
command=$(source/tests/packaging/code-block.sh source/docs/python.md sh 'pip install')
(cd source && eval "$command")
rm -rf source
use venv "from a clone"
