"""What a header will cost on a microcontroller, worked out from its sizes with no compiler."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from .build import Build
from .pasting import core_text
from .pruning import resolve_parts

__all__ = ["CODE_BYTES", "STEP_COSTS", "Cost", "code_parts", "estimate", "step_work"]

# These weigh `step_work` and `code_parts`. `python -m benchmarks.cost` checks and refits them.
STEP_COSTS = {
    ("float", "cortex-m4f"): (24, 4, 7, 76, 5, 13),
    ("float", "cortex-m0"): (297, 215, 173, 2246, 159, 463),
    ("float", "atmega328p"): (501, 325, 270, 3571, 272, 757),
    ("fixed", "cortex-m0"): (68, 8, 44, 399, 17, 0),
    ("fixed", "atmega328p"): (314, 65, 325, 1486, 176, 0),
}
CODE_BYTES = {"float": (1470, 242, 429, 1108, 1442), "fixed": (1437, 578, 987, 1104, 1229)}
_CHIPS = {
    "cortex-m4f": "instructions on a Cortex-M4F",
    "cortex-m0": "instructions on a Cortex-M0",
    "atmega328p": "cycles on an ATmega328P",
}
_SPARE_RAM = 100  # bytes: counters, saved registers and temporaries


@dataclass(frozen=True)
class Cost:
    """Estimates for init and step, in fixed point through the integer interface.

    `flash` and `ram` (stack included) are bytes on a Cortex-M. `step` maps a target's name to
    instructions per step, or to cycles for "atmega328p".
    """

    flash: int
    ram: int
    step: dict[str, int]

    def lines(self) -> list[str]:
        """The estimates in words."""
        return [
            f"{self.flash:,} bytes of flash and {self.ram:,} of RAM, stack included",
            *(f"{count:,} {_CHIPS[target]} per step" for target, count in self.step.items()),
        ]


def estimate(build: Build) -> Cost:
    """The cost of a build, to two digits."""
    sizes, precision = build.layout.sizes, build.precision
    arrays = re.findall(r"RBF_ARRAY\(.*RBF\((\w+)\)", resolve_parts(core_text("state"), sizes))
    return Cost(
        flash=_rough(build.table_bytes + math.sumprod(CODE_BYTES[precision], code_parts(sizes))),
        ram=_rough(4 * sum(sizes[length] for length in arrays) + _SPARE_RAM),
        step={
            target: _rough(math.sumprod(costs, step_work(sizes)))
            for (arithmetic, target), costs in STEP_COSTS.items()
            if arithmetic == precision
        },
    )


def step_work(sizes: Mapping[str, int]) -> list[int]:
    """How often a step does each kind of work."""
    passes, learning = 1 + sizes["TWINS"], bool(sizes["LEARNT"])
    units, rows, taps = sizes["UNITS"], sizes["ROWS"], sizes["TAPS"]
    products = (sizes["LINEAR"] * rows + sizes["PROJECTED"] * sizes["Z"]) * taps
    products += (rows + 1) * sizes["TERMS"]
    if sizes.get("NARROW") == 0:  # units in 32-bit fixed point cost what matrices do
        products, units = products + units * (2 * sizes["Z"] + rows + 5), 0
    return [
        3 * (sizes["INPUTS"] + sizes["OUTPUTS"]) + passes * (taps + rows),  # values scaled or moved
        passes * units * (sizes["Z"] * (2 - sizes["ONE_WIDTH"]) + rows + 4),  # the units' products
        passes * products,  # the matrices'
        learning * (sizes["OUTPUTS"] + 1) * (1 + sizes["GAINS"]),  # guards
        learning * sizes["OUTPUTS"] * sizes["REGRESSORS"] * (3 + sizes["GAINS"]),  # weights
        sizes["COVARIANCE"] + 2 * sizes["SHIFTS"],
    ]


def code_parts(sizes: Mapping[str, int]) -> list[int]:
    """Which of the larger parts of the code are present."""
    parts = ("MATRICES", "LEARNT", "TWINS")
    return [1, sizes["INPUTS"] + sizes["OUTPUTS"] > 2, *(sizes[part] > 0 for part in parts)]


def _rough(value: float) -> int:
    return int(float(f"{value:.2g}"))
