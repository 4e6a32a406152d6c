#!/bin/sh
# run.sh [PYTEST-ARGUMENT...]: from the build directory, tests the package on the library built there.
# Without arguments it leaves out tests/slow, which needs gunicorn, uWSGI, Celery and more.
tests=$(dirname "$(realpath "$0")")
python=${PYTHON:-/usr/bin/python3}
export PATH="$PWD:$PATH" LD_LIBRARY_PATH="$PWD/.libs" PYTHONPATH="$PWD/python" PYTHONDONTWRITEBYTECODE=1

"$python" -c 'import pytest, sysconfig; open(sysconfig.get_path("include") + "/Python.h")' || exit 77
# Python cannot load a library that is static, sanitized, or built on another C library.
"$python" -c 'import ctypes; ctypes.CDLL(".libs/libredlock.so")' || exit 77
MAKEFLAGS='' make -s python/redlock/_core.abi3.so PYTHON="$python" || exit
[ $# -gt 0 ] || set -- "$tests" --ignore "$tests/slow"
exec redlock-lab sandbox -N 3 -- "$python" -m pytest -q -p no:cacheprovider -p redlock.testing "$@"
