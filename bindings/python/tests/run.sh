#!/bin/sh
# run.sh [PYTEST-ARGUMENT...]: from the build directory, tests the package on the library built there.
package=$(dirname "$(dirname "$(realpath "$0")")")
python=${PYTHON:-/usr/bin/python3}
export PATH="$PWD:$PATH" LD_LIBRARY_PATH="$PWD/.libs" PYTHONPATH="$package" PYTHONDONTWRITEBYTECODE=1

"$python" -c 'import cffi, pytest' || exit 77
# Python cannot load a library that is static, sanitized, or built on another C library.
"$python" -c 'import ctypes; ctypes.CDLL(".libs/libredlock.so")' || exit 77
exec redlock-lab sandbox -N 3 -- "$python" -m pytest -q -p no:cacheprovider "$package/tests" "$@"
