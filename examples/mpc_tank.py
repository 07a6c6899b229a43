"""Model-predictive control of the simulated tank, with a model learnt from a log of it.

Run it with `python examples/mpc_tank.py`. The pump wears as it runs, and the loop keeps up.
"""

import numpy as np
from scipy.optimize import least_squares

from rbfedge.runtime import Predictor
from rbfedge.tools.plants import Tank
from rbfedge.trainer import fit

BLOCKS = (1, 2, 12)  # the plan has three moves, held for these numbers of samples
HORIZON = sum(BLOCKS)
MOVE_COST = 8.0  # cm of error that a change of 1 L/s is worth
OFFSET_GAIN = 0.05  # the share of the remaining error that is integrated each sample
HOLD = 100
SETPOINTS = np.repeat([40.0, 60.0, 30.0, 50.0], HOLD)  # cm


def best_moves(predictor, level, target, last, guess):
    """The moves, within the pump's range, whose forecast stays nearest the target."""

    def costs(moves):
        forecast = predictor.forecast(HORIZON, np.repeat(moves, BLOCKS), y_now=level)
        # Row 0 is the present, which no move can change.
        misses = np.ravel(forecast)[1:] - target
        return np.append(misses, MOVE_COST * np.diff(moves, prepend=last))

    return least_squares(costs, guess, bounds=Tank.limits[0], max_nfev=10).x


def control(model, tank, setpoints):
    """Close the loop. Returns the inflow and the level at each sample."""
    predictor = Predictor(model)
    moves = np.full(len(BLOCKS), np.mean(Tank.limits))
    flow, offset, log = moves[0], 0.0, []
    for t, setpoint in enumerate(setpoints):
        level = tank.measure()
        if t >= model.warmup:
            moves = best_moves(predictor, level, setpoint + offset, flow, moves)
            flow = moves[0]
        # Integral action removes what the model gets wrong; near the setpoint it cannot wind up.
        if abs(setpoint - level) < 3:
            offset += OFFSET_GAIN * (setpoint - level)
        tank.apply([flow])
        predictor.step(flow, level)
        log.append((flow, level))
    return np.array(log).T


def main():
    model = fit(*Tank(seed=0).log(2000), sample_time=Tank.sample_time)
    worn = Tank(seed=1, drift=0.15, drift_samples=len(SETPOINTS))
    flows, levels = control(model, worn, SETPOINTS)
    print("setpoint (cm)  level (cm)  inflow (L/s)")
    for end in range(HOLD, len(SETPOINTS) + 1, HOLD):
        last = slice(end - 20, end)
        print(
            f"{SETPOINTS[end - 1]:13.1f}  {levels[last].mean():10.2f}  {flows[last].mean():12.3f}"
        )


if __name__ == "__main__":
    main()
