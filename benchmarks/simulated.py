"""Simulated plants of different kinds, each with a training record and three test records."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import butter, lfilter

ROWS = 1500
TESTS = {"alike": (1.0, 1), "30% larger": (1.3, 1), "5x slower": (1.0, 5)}  # size, slowness


def lag(u, pole):
    return lfilter([0, 1 - pole], [1, -pole], u)


def stepped(step, state, u):
    """The first state before each input, under state = step(*state, input)."""
    y = np.empty(len(u))
    for t, value in enumerate(u):
        y[t] = state[0]
        state = step(*state, value)
    return y


def saturation(u):
    return lag(lag(np.clip(1.5 * u, -1, 0.8), 0.8), 0.6)


def dead_zone(u):
    return lag(u - np.clip(u, -0.3, 0.3), 0.85)


def backlash(u):
    return lag(
        stepped(lambda x, shaft: (min(max(x, shaft - 0.15), shaft + 0.15),), (0,), lag(u, 0.7)), 0.6
    )


def friction(u):
    def step(speed, force):
        free = speed + 0.15 * (force - 0.5 * speed)
        return (np.sign(free) * max(abs(free) - 0.15 * (0.2 + 0.1 * np.exp(-20 * speed**2)), 0),)

    return stepped(step, (0,), u)


def dead_time(u):
    return lag(np.tanh(1.2 * np.r_[np.zeros(37), u[:-37]]), 0.85)


def integrator(u):
    return 0.05 * np.cumsum(lag(np.tanh(1.5 * u), 0.7))


def resonance(u):
    def step(x, speed, force):
        speed += 0.3 * (force - 0.25 * speed - x - 0.3 * x**3)
        return x + 0.3 * speed, speed

    return stepped(step, (0, 0), u)


def stiff(u):
    return 0.4 * lag(u, 0.3) + 2 * lag(u + 0.4 * u**2, 0.99)


def process(level, valve):
    return (level + 0.12 * (valve - level - 0.3 * level**3),)


def open_loop(u):
    return stepped(process, (0,), u)


def two_outputs(u):
    first = lag(u[:, 0] + 0.5 * u[:, 0] * u[:, 1], 0.8)
    return np.c_[first, lag(np.tanh(first - u[:, 1]), 0.9)]


def sensor(u):
    return np.tanh(2 * lfilter(*butter(2, 0.1), np.r_[0, u[:-1]]) + 0.4)


def tank(u):
    def step(low, high, pump):
        flow = 0.12 * np.sqrt(high)
        return max(low + flow - 0.1 * np.sqrt(low), 0), max(high + 0.07 * (1.5 + pump) - flow, 0)

    return stepped(step, (1.1, 0.77), u)


def linear(u):
    return lfilter([0, 0.1, 0.08, -0.03], np.poly([0.9, 0.7 + 0.4j, 0.7 - 0.4j]).real, u)


@dataclass(frozen=True)
class Plant:
    respond: Callable
    noise: float = 0.02  # as a share of the output's spread
    hold: int = 15  # mean samples between the input's steps
    inputs: int = 1
    colour: float = 0.0  # the noise's pole
    controlled: bool = False  # logged under feedback

    def excite(self, rng, size=1.0, slowness=1):
        """Random steps, of random lengths."""
        steps = np.cumsum(rng.random((ROWS, self.inputs)) < 1 / (self.hold * slowness), axis=0)
        u = size * np.take_along_axis(rng.uniform(-1, 1, (ROWS + 1, self.inputs)), steps, axis=0)
        return u[:, 0] if self.inputs == 1 else u

    def records(self, seed=0):
        """The training (u, y), and for each test (u, measured y, true y); all (ROWS, k)."""
        rng = np.random.default_rng(seed)
        u = self.excite(rng)
        y = self.respond(u)
        spread = self.noise * y.std(axis=0) * np.sqrt(1 - self.colour**2)

        def noise():
            return lfilter([1], [1, -self.colour], spread * rng.normal(size=y.shape), axis=0)

        train = under_control(u, noise()) if self.controlled else (u, y + noise())
        tests = {}
        for name, change in TESTS.items():
            u = self.excite(rng, *change)
            true = self.respond(u)
            tests[name] = tuple(x.reshape(ROWS, -1) for x in (u, true + noise(), true))
        return tuple(x.reshape(ROWS, -1) for x in train), tests


def under_control(set_point, noise):
    """`process` under a PI controller that acts on the noisy measurement at once."""
    u, y, level, integral = np.empty(ROWS), np.empty(ROWS), 0.0, 0.0
    for t in range(ROWS):
        y[t] = level + noise[t]
        error = 0.7 * set_point[t] - y[t]
        integral += 0.2 * error
        u[t] = 1.5 * error + integral
        (level,) = process(level, u[t])
    return u, y


PLANTS = {
    "saturation": Plant(saturation),
    "dead zone": Plant(dead_zone),
    "backlash": Plant(backlash),
    "friction": Plant(friction),
    "dead time": Plant(dead_time),
    "integrator": Plant(integrator, noise=0.005),
    "resonance": Plant(resonance),
    "stiff": Plant(stiff, hold=30),
    "closed loop": Plant(open_loop, noise=0.05, hold=50, colour=0.8, controlled=True),
    "two outputs": Plant(two_outputs, inputs=2),
    "heavy noise": Plant(sensor, noise=0.35, colour=0.5),
    "two tanks": Plant(tank, noise=0.05, hold=30, colour=0.95),
    "linear": Plant(linear, noise=0.05),
}
