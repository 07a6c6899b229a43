"""Maps the five source folders into the `rbfedge` namespace and builds the Cython modules."""

import os
import platform
import re
import runpy
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

FOLDERS = ["cython_ext", "runtime", "trainer", "firmware_export", "tools"]
SOURCES = Path("cython_ext")
GENERATED = Path("build/generated")
MSVC = sys.platform == "win32"
X86 = platform.machine().lower() in ("x86_64", "amd64") and "arm64" not in os.getenv(
    "ARCHFLAGS", ""
)

# A kernel is compiled once per instruction set; cython_ext/dispatch.py picks one at run time.
INSTRUCTION_SETS = {"base": []}
if X86 and not MSVC:
    INSTRUCTION_SETS["avx2"] = ["-mavx2", "-mfma"]
    INSTRUCTION_SETS["avx512"] = ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma"]

# The core's loops are a few values long: as calls to memset and memmove they would be far slower.
SHORT_LOOPS = ["-fno-builtin", "-fno-wrapv", "-fno-tree-vectorize"]
# Nothing reads the floating-point flags, so a choice between two values needs no branch.
NO_TRAPS = ["-fno-trapping-math"]
# Its builds are each of several files, which share names that another build must not see.
CORE_FLAGS = [] if MSVC else [*SHORT_LOOPS, *NO_TRAPS, "-fvisibility=hidden"]

# Source file in cython_ext/ -> its builds, each with its compiler flags. "" keeps the plain name.
ONCE = {"": []}
PRECISIONS = {"float": ["-ffp-contract=off"], "fixed": ["-DRBF_FIXED"]}
MODULES = {
    "target": PRECISIONS,
    "clock": ONCE,
    "cpu": ONCE,
    "frames": ONCE,
    "lines": ONCE,
    "rows": ONCE,
    "differences": ONCE,
    "residuals": INSTRUCTION_SETS,
    "selection": INSTRUCTION_SETS,
    "stepper": {build: flags + CORE_FLAGS for build, flags in INSTRUCTION_SETS.items()},
    "sensitivity": INSTRUCTION_SETS,
}


def generated(name, text):
    """The path of a generated source, which is rewritten only if it changes."""
    path = GENERATED / name
    if not path.exists() or path.read_text() != text:
        GENERATED.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return str(path)


def shaped_cores(name):
    """For the module of this name, a C source for each shape that shapes.h lists."""
    shapes = re.findall(r"^ +SHAPE\((\w+)\)", (SOURCES / "shapes.h").read_text(), re.MULTILINE)
    text = '#define RBF_SHAPE RBF_{0}\n#define RBF_LOOPS rbf_loops_{0}\n#include "shaped.h"\n'
    return [generated(f"{name}_{shape.lower()}.c", text.format(shape)) for shape in shapes]


def extension(source, build, flags):
    """One build of one Cython source, as the module `<source>_<build>`."""
    name = f"{source}_{build}" if build else source
    text = f'include "{source}.pyx"\n' if build else f'include "{SOURCES}/{source}.pyx"\n'
    return Extension(
        f"rbfedge.cython_ext.{name}",
        [generated(f"{name}.pyx", text), *(shaped_cores(name) if source == "stepper" else [])],
        include_dirs=[str(SOURCES), numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        depends=[str(header) for header in SOURCES.rglob("*.h")],
        extra_compile_args=flags if MSVC else ["-O2", "-g0", "-fno-math-errno", *flags],
    )


setup(
    version=runpy.run_path("runtime/version.py")["__version__"],
    package_dir={f"rbfedge.{folder}": folder for folder in FOLDERS},
    packages=[
        ".".join(filter(None, ["rbfedge", folder, inner]))
        for folder in FOLDERS
        for inner in ["", *find_packages(folder)]
    ],
    package_data={"": ["py.typed", "*.pyi", "core/*", "templates/**/*"]},
    include_package_data=False,
    ext_modules=cythonize(
        [
            extension(source, build, flags)
            for source, builds in MODULES.items()
            for build, flags in builds.items()
        ],
        include_path=[str(SOURCES), "."],
        compiler_directives={
            "language_level": 3,
            "binding": False,
            "boundscheck": False,
            "cdivision": True,
            "initializedcheck": False,
            "wraparound": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
