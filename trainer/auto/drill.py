"""The rows that an observer is fitted to and judged on.

On its own record a network errs too little to learn how firmly it should be corrected. So the
record is made as wrong as a fresh one would be, and again as wrong as a worn plant's, and the
committee's members stand in for the plant on other inputs. All are restarted often, or an unstable
observer could look good.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rbfedge.runtime.arrays import Floats

from ..refine.batch import Batch
from ..refine.marquardt import Term
from ..refine.network import Network
from .candidate import Candidate, run_error
from .committee import usual_optimism
from .probes import answered

__all__ = ["BOUNDS", "Drill", "safe_bound"]

BOUNDS = (2.0, 1e4)  # on residuals, in spreads of the output
CAUTION = 2.0  # multiplies the errors that cross-validation expects
WEAR = 0.15  # of a worn plant's gain and offset, in spreads. No fresh record is made more wrong
WORN_SHARE = 0.4  # of the loss, beside the record's
STAND_INS = 4
PROBE_SHARE = 0.3  # likewise
OVERFITTED = 0.5  # the optimism at which the probes get all of that


@dataclass(frozen=True, eq=False)
class Drill:
    """The record as it is, made wrong and worn, and the probes."""

    record: Batch
    wrong: Batch
    worn: Batch
    probes: Batch
    worry: float  # from 0 to 1: how much the probes count
    period: int  # rows between restarts

    @classmethod
    def of(
        cls,
        network: Network,
        committee: Sequence[Candidate],
        record: Batch,
        probes: Batch,
        likely: Floats,
    ) -> Drill:
        """Besides the `likely` errors, gain and offset are wrong in another way in each period."""
        period = int(np.clip(len(record) // 10, 50, 300))
        errors = record.lasting(0).trace(network)[0]
        response, count = record.target - errors, np.cumsum(record.age % period == 0)[:, None]
        spread = response.std(axis=0) + 1e-9
        drift = response / spread * (-1) ** count + (-1) ** (count // 2)
        optimism = usual_optimism(committee)
        doubt = np.clip(np.sqrt(np.expm1(2 * optimism)), 1, 3)
        added = drift * doubt * errors.std(axis=0) / np.sqrt(2) + CAUTION * likely
        added *= np.minimum(1, WEAR * spread / (added.std(axis=0) + 1e-12))
        plants = [member.network for member in committee[:STAND_INS]]
        return cls(
            record,
            record.logged(record.target + added),
            record.logged(record.target + WEAR * spread * drift),
            answered(plants, record, probes),
            float(np.clip(optimism / OVERFITTED, 0, 1)) if record.u.size else 0,
            period,
        )

    def terms(self, network: Network) -> list[Term]:
        """The one-step loss of a network with these states."""
        scenes = [(self.wrong, 1.0), (self.worn, WORN_SHARE)]
        if self.worry > 0.1:
            share = self.worry * PROBE_SHARE * len(self.record) / len(self.probes)
            scenes.append((self.probes, share))
        return [Term(rows.restarted(self.period, network).stepwise(), s) for rows, s in scenes]

    def error(self, network: Network) -> float:
        """The mean of the terms' log RMSE. The true record stands in, if it is the worse."""
        errors = [run_error(network, term.batch) for term in self.terms(network)]
        errors[0] = max(errors[0], run_error(network, self.record.stepwise()))
        return float(np.average(errors, weights=[1, WORN_SHARE, self.worry][: len(errors)]))


def safe_bound(network: Network, batch: Batch) -> float | None:
    """The tighter of the residual bounds with which the observer recovers from gross errors.

    The clamp lowers the observer's gain, and a high-gain observer may then never settle again.
    """
    count = min(int(batch.edges[1]), 1000)
    for bound in BOUNDS:
        calm = batch.opening(count).ahead(1)
        calm.rules[:, 2] = bound
        usual = np.abs(calm.trace(network)[0][-count // 5 :]).max()
        shocks = np.zeros((3, count, 1))
        shocks[0, count // 10], shocks[1, count // 10] = 10, -10 - 600 / bound
        shocks[2, count // 10 : count // 5] = 5
        lates = (
            calm.replace(target=calm.target + s).trace(network)[0][-count // 5 :] for s in shocks
        )
        if usual < 50 and all(np.abs(late).max() < 2 * usual + 1 for late in lates):
            return bound
    return None
