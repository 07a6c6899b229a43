"""The step core against the oracle, on every instruction set that this machine has."""

import numpy as np
import pytest

from rbfedge.cython_ext.dispatch import available, kernel
from rbfedge.runtime.layout import lay_out
from rbfedge.runtime.learning import Rule
from tests import oracle


def bound(build, model, rule):
    module = kernel("stepper", build)
    layout = lay_out(model, rule, module.LANES)
    return module.Stepper(layout.sizes, layout.tables)


def signals(model, seed, rows):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, len(model.inputs))), rng.normal(size=(rows, len(model.outputs)))


@pytest.mark.parametrize("build", available("stepper"))
@pytest.mark.parametrize("adapt", ["off", "sgd"])
def test_steps_and_free_run_match_the_oracle(build, adapt):
    for seed in range(120):
        model = oracle.random_model(seed)
        u, y = signals(model, seed, 40)
        core = bound(build, model, Rule(adapt))
        core.learning = False
        got = np.empty_like(y)
        got[:25] = core._run(u[:25], y[:25])[0]
        core._free_run(u[25:], got[25:])
        expected = oracle.run(model, u, y[:25])
        expected[: model.warmup] = np.nan
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-10, err_msg=f"seed {seed}")


@pytest.mark.parametrize("rule", [Rule("sgd"), Rule("rls"), Rule("sgd", "full")], ids=str)
def test_instruction_sets_learn_alike(rule):
    for seed in range(20):
        model = oracle.random_model(seed)
        model = model.replace(sensitivity=np.ones((len(model.outputs), 2 * len(model.inputs))))
        u, y = signals(model, seed, 400)
        frozen = bound("base", model, Rule("off"))._run(u, y)[0]
        first, *others = (bound(b, model, rule)._run(u, y)[0] for b in available("stepper"))
        assert np.nanmax(np.abs(first - frozen)) > 1e-6
        for other in others:
            np.testing.assert_allclose(other, first, rtol=0, atol=1e-9)
