"""Compiles exported headers with the host's compilers, and calls them through ctypes."""

import ctypes
import subprocess

import numpy as np

WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wconversion",
    "-Wdouble-promotion",
    "-Wshadow",
    "-Werror",
]
C99, CXX11 = ["-x", "c", "-std=c99"], ["-x", "c++", "-std=c++11"]


def compile_c(source, output, *flags, compiler="gcc"):
    """Compile the text `source`; the compiler must have nothing to say."""
    language = CXX11 if "++" in compiler else C99
    command = [compiler, *language, *WARNINGS, *flags, "-", "-o", output]
    done = subprocess.run(command, input=source, text=True, capture_output=True, cwd=output.parent)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return output


def driver(name, suffix="", value="float"):
    """C that steps through the first `given` of n rows and forecasts the rest."""
    upper = name.upper()
    return f"""
#include "{name}.h"
void run_{name}{suffix}(int n, int given, const {value} *u, const {value} *y, {value} *y_hat, int *status)
{{
    {name}_state s;
    {name}_init(&s);
    for (int t = 0; t < given; t++, u += {upper}_INPUTS, y += {upper}_OUTPUTS, y_hat += {upper}_OUTPUTS)
        status[t] = {name}_step{suffix}(&s, u, y, y_hat);
    {name}_forecast{suffix}(&s, n - given, u, 0, y_hat);
}}
"""


class Library:
    """Several headers in one file, built as a shared library."""

    def __init__(self, folder, headers, *flags, compiler="gcc"):
        source = ""
        for header in headers:
            (folder / f"{header.name}.h").write_text(header.text)
            source += driver(header.name)
            if header.precision == "fixed":
                source += driver(header.name, "_fixed", "int32_t")
        if "++" in compiler:
            source = source.replace("\nvoid run_", '\nextern "C" void run_')
        # Linking apart keeps -ffast-math from changing this process's floating-point mode.
        compile_c(source, folder / "models.o", "-c", "-fPIC", *flags, compiler=compiler)
        subprocess.run(["gcc", "-shared", "models.o", "-o", "models.so"], cwd=folder, check=True)
        self.library = ctypes.CDLL(str(folder / "models.so"))

    def run(self, header, u, y, given=None):
        """Predictions and statuses; int32 arrays go through the integer interface."""
        integers = y.dtype == np.int32
        u, y = (np.ascontiguousarray(x, np.int32 if integers else np.float32) for x in (u, y))
        y_hat, status = np.zeros_like(y), np.zeros(len(y), np.intc)
        function = getattr(self.library, f"run_{header.name}{'_fixed' * integers}")
        arrays = (ctypes.c_void_p(x.ctypes.data) for x in (u, y, y_hat, status))
        function(len(y), len(y) if given is None else given, *arrays)
        return y_hat, status
