"""Builds the extension from core/ and all of the C library, so that it needs no libredlock."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
ROOT = HERE / "library" if (HERE / "library").exists() else HERE.parents[1]  # an sdist has a copy
HEADER = (ROOT / "include/redlock.h").read_text()
VERSION = ".".join(re.findall(r"#define REDLOCK_VERSION_[A-Z]+ (\d+)", HEADER))

# A free-threaded Python has no stable ABI, so its wheel serves that version alone.
IS_ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")


def pkg_config(option: str) -> list[str]:
    command = ["pkg-config", option, "hiredis >= 0.14", "openssl >= 1.1.1"]
    try:
        return shlex.split(subprocess.check_output(command, text=True))
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit("libredlock needs pkg-config, libhiredis-dev and libssl-dev") from None


def write_scripts(header: Path) -> None:
    """NAME.lua becomes the macro LUA_NAME, as in Makefile.am."""
    scripts = ROOT / "lib/redis/scripts"
    header.parent.mkdir(parents=True, exist_ok=True)
    with header.open("wb") as out:
        for script in sorted(scripts.glob("*.lua")):
            lines = subprocess.check_output(["sed", "-f", scripts / "embed.sed", script])
            out.write(b"#define LUA_%s \\\n%s\n" % (script.stem.upper().encode(), lines))


class BuildWithLibrary(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        """Python 3.15 adds the platform to the name, under which no earlier one finds the file."""
        return re.sub(r"\.abi3-.*", ".abi3.so", super().get_ext_filename(fullname))

    def build_extension(self, extension: Extension) -> None:
        write_scripts(Path(self.build_temp, "redis/scripts.h"))
        extension.include_dirs += [str(ROOT / "include")]
        flags = ["-std=c11", "-pthread", "-fvisibility=hidden", *pkg_config("--cflags")]

        def compile_one(source: Path) -> str:
            return self.compiler.compile(
                [str(source)],
                self.build_temp,
                macros=[("_GNU_SOURCE", None), ("PACKAGE_VERSION", f'"{VERSION}"')],
                include_dirs=[str(ROOT / "include"), str(ROOT / "lib"), self.build_temp],
                extra_postargs=flags,
            )[0]

        sources = [path for path in sorted(ROOT.glob("lib/**/*.c")) if path.name != "tls_none.c"]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            extension.extra_objects = list(pool.map(compile_one, sources))
        extension.extra_link_args = ["-pthread", *pkg_config("--libs")]
        self.force = True  # setuptools does not see a change in the library
        super().build_extension(extension)


class SdistWithLibrary(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        built = shutil.ignore_patterns(".*", "*.o", "*.lo", "scripts.h")
        for folder in ("include", "lib"):
            copy = Path(base_dir, "library", folder)
            shutil.copytree(ROOT / folder, copy, ignore=built, dirs_exist_ok=True)


setup(
    version=VERSION,
    license="MIT",
    ext_modules=[
        Extension(
            "redlock._core",
            sorted(f"core/{path.name}" for path in HERE.glob("core/*.c")),
            define_macros=[("Py_LIMITED_API", "0x03090000")] if IS_ABI3 else [],
            py_limited_api=IS_ABI3,
        )
    ],
    cmdclass={"build_ext": BuildWithLibrary, "sdist": SdistWithLibrary},
    options={"bdist_wheel": {"py_limited_api": "cp39"}} if IS_ABI3 else {},
)
