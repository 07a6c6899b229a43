"""Export's estimate of a header's cost against the emulators, on random models.

It also prints the weights that fit best, for firmware_export/cost.py after a change to the core.
"""

import numpy as np
from scipy.optimize import nnls

from benchmarks.common import show
from rbfedge.firmware_export import build_header, cost
from rbfedge.firmware_export.probe import probe
from rbfedge.firmware_export.targets import measure
from rbfedge.runtime import RbfEdgeError
from tests.oracle import random_model

MODELS = 20
SIZED_ON = {("float", "cortex-m4f"), ("fixed", "cortex-m0")}


def header_of(seed, precision):
    """Plain networks and models with states take turns, with each way of learning."""
    plain = {"states": 0, "linear": False, "projection": 0, "terms": 0, "units": 4 + 2 * seed}
    shape = plain if seed % 2 else {"states": seed % 7, "linear": True, "units": 1 + seed // 2}
    model = random_model(seed, inputs=1 + (seed % 5 == 0), outputs=1 + (seed % 7 == 0), **shape)
    if seed % 4 == 1:
        model = model.replace(widths=model.widths[:, :1] + 0 * model.widths)
    if not seed % 2:
        model = model.replace(sensitivity=np.ones((len(model.outputs), 2 * len(model.inputs))))
    adapt = ("off", "sgd", "rls" if precision == "float" and seed < 12 else "sgd")[seed % 3]
    return build_header(model, "model", precision=precision, adapt=adapt, force=True)


def runs(precision, target):
    for seed in range(MODELS):
        header = header_of(seed, precision)
        u, y = (x[:30] for x in probe(header.model))
        try:
            yield header, measure(header, target, *header.build.encode(u, y))
        except RbfEdgeError as error:
            if "does not fit" not in str(error):
                raise


def row(what, estimated, measured, parts=None, known=0):
    ratio, measured = np.divide(estimated, measured), np.array(measured, float)
    weights = nnls(parts / measured[:, None], 1 - known / measured)[0] if parts else []
    return [what, len(ratio), ratio.min(), ratio.max(), tuple(round(w) for w in weights)]


def rows(precision, target):
    headers, found = zip(*runs(precision, target), strict=True)
    sizes, what = [header.build.layout.sizes for header in headers], f"{precision}, {target}"
    estimated, steps = [h.cost.step[target] for h in headers], [m.cost.max() for m in found]
    yield row(f"{what}: step", estimated, steps, [cost.step_work(each) for each in sizes])
    if (precision, target) in SIZED_ON:
        tables, flash = [h.build.table_bytes for h in headers], [m.sizes.flash for m in found]
        parts = [cost.code_parts(each) for each in sizes]
        yield row(f"{what}: flash", [h.cost.flash for h in headers], flash, parts, tables)
        ram = [m.sizes.state + m.stack for m in found]
        yield row(f"{what}: RAM", [h.cost.ram for h in headers], ram)


if __name__ == "__main__":
    table = (line for build in cost.STEP_COSTS for line in rows(*build))
    show(["cost", "models", "least estimate / measured", "greatest", "best weights"], table)
