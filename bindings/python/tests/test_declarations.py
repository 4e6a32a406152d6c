"""The declarations in redlock._c agree with redlock.h, as cffi reads it."""

import ctypes
import re
import subprocess
from pathlib import Path

import cffi
import pytest

import redlock
from redlock import _c, _errors

HEADER = (Path(__file__).parents[3] / "include/redlock.h").read_text()


@pytest.fixture(scope="module")
def ffi():
    source = re.sub(r"(?m)^#include.*", "", HEADER)
    parser = cffi.FFI()
    parser.cdef(subprocess.check_output(["cpp", "-P"], input=source, text=True))
    return parser


@pytest.fixture(scope="module")
def library(ffi):
    return ffi.dlopen("libredlock.so.0")


@pytest.mark.parametrize("struct", [_c.Options, _c.Key, _c.View])
def test_a_struct_has_the_headers_layout(ffi, struct):
    theirs = ffi.typeof(f"redlock_{struct.__name__.lower()}").fields[: len(struct._fields_)]
    assert [(name, field.offset, ffi.sizeof(field.type)) for name, field in theirs] == [
        (name, getattr(struct, name).offset, ctypes.sizeof(kind)) for name, kind in struct._fields_
    ]


def test_every_function_has_the_headers_sizes(ffi, library):
    for name, ours in _c.PROTOTYPES.items():
        theirs = ffi.typeof(getattr(library, name))
        sizes = [0 if t.kind == "void" else ffi.sizeof(t) for t in (theirs.result, *theirs.args)]
        assert [ctypes.sizeof(kind) if kind else 0 for kind in ours] == sizes, name


def test_the_constants_are_the_headers(library):
    for name in ("OK", "RENEW", "FENCE", "SHARED"):
        assert getattr(_c, name) == getattr(library, f"REDLOCK_{name}")
    assert f"#define REDLOCK_FOREVER ({_c.FOREVER})" in HEADER
    states = {n: getattr(library, n) for n in dir(library) if n.startswith("REDLOCK_KEY_")}
    assert {f"REDLOCK_KEY_{state.name}": state.value for state in redlock.State} == states


def test_every_status_has_its_exception(ffi):
    assert {
        name: _errors.BY_STATUS.get(status)
        for status, name in ffi.typeof("redlock_status").elements.items()
    } == {
        "REDLOCK_OK": None,
        "REDLOCK_BUSY": redlock.BusyError,
        "REDLOCK_NO_QUORUM": redlock.NoQuorumError,
        "REDLOCK_LOST": redlock.LostError,
        "REDLOCK_CANCELLED": redlock.CancelledError,
        "REDLOCK_INVALID": redlock.InvalidError,
        "REDLOCK_SYSTEM": redlock.ResourceError,
    }
