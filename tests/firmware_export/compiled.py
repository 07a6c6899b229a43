"""Compiles exported headers with the host's compilers, and calls them through ctypes."""

import ctypes
import subprocess
from functools import cache

import numpy as np

from rbfedge.trainer.calibration import calibrate
from tests.oracle import random_model
from tests.support import require

WARNINGS = "-Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Werror"
DRIVER = """
#include "{name}.h"
void run_{name}{suffix}(int n, int given, const {value} *u, const {value} *y, {value} *y_hat,
                        int *status)
{{
    {name}_state s;
    {name}_init(&s);
    for (int t = 0; t < given; t++, u += {NAME}_INPUTS, y += {NAME}_OUTPUTS) {{
        status[t] = {name}_step{suffix}(&s, u, y, y_hat);
        y_hat += {NAME}_OUTPUTS;
    }}
    {name}_forecast{suffix}(&s, n - given, u, 0, y_hat);
}}
"""


@cache
def plant(seed, one_width=False, **shape):
    """A calibrated random model, and a record from it with noise and a changed gain."""
    model, rng = random_model(seed, **shape), np.random.default_rng(seed)
    if one_width:
        model = model.replace(widths=model.widths[:, :1] + 0 * model.widths)
    u = rng.normal(size=(50, len(model.inputs))).repeat(6, axis=0)
    start = np.zeros((1, len(model.outputs)))
    noise = rng.normal(0, 0.03, (len(u), len(model.outputs)))
    model = calibrate(model, [(u, model.simulate(u, start) + noise)])
    return model, u, model.simulate(1.3 * u, start) + 3 * noise


def compile_c(folder, source, *flags, compiler="gcc"):
    """Compile the text `source` in `folder`. The compiler must have nothing to say."""
    require(compiler)
    language = ["-x", "c++", "-std=c++11"] if "++" in compiler else ["-x", "c", "-std=c99"]
    command = [compiler, *language, *WARNINGS.split(), *flags, "-"]
    done = subprocess.run(command, input=source, text=True, capture_output=True, cwd=folder)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr[:2000]


def drivers(folder, headers):
    """Write the headers, and return C that steps each through some rows and forecasts the rest."""
    source = ""
    for header in headers:
        (folder / f"{header.name}.h").write_text(header.text)
        names = {"name": header.name, "NAME": header.name.upper()}
        source += DRIVER.format(**names, suffix="", value="float")
        if header.precision == "fixed":
            source += DRIVER.format(**names, suffix="_fixed", value="int32_t")
    return source


class Library:
    """Several headers in one file, built as a shared library."""

    def __init__(self, folder, headers, *flags):
        compile_c(folder, drivers(folder, headers), "-c", "-fPIC", "-o", "models.o", *flags)
        # Linking apart keeps -ffast-math from changing this process's floating-point mode.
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
