"""Between the core's flat array of learnt changes and the adapted Model that it stands for."""

import dataclasses
import zlib

import numpy as np

from .arrays import Floats
from .errors import RbfEdgeError
from .layout import Layout, regressor_places
from .model import Model

__all__ = ["Learnt", "fingerprint"]


def fingerprint(model: Model) -> int:
    """A checksum of the parameters, which tells one trained model from another."""
    scaling = np.array([(s.offset, s.scale) for s in (*model.inputs, *model.outputs)])
    units = model.projection, model.centres, model.widths, model.weights
    parts = scaling, model.bias, model.linear, model.term_weights, model.start, *units
    structure = repr((dataclasses.astuple(model.taps), model.subset, model.terms)).encode()
    return zlib.crc32(structure + b"".join(part.astype("<f8").tobytes() for part in parts))


class Learnt:
    """Named views of `values`, the changes to `trained` that a core with this layout holds."""

    def __init__(self, trained: Model, layout: Layout, lanes: int, values: Floats) -> None:
        sizes = layout.sizes
        self.trained = trained
        self.places = regressor_places(trained, lanes)
        self.input_taps = trained.taps.columns("input")[: sizes["LEARNT_TAPS"]]
        ends = [sizes[k] for k in ("FIRST_GAIN", "FIRST_SHIFT", "FIRST_STRETCH", "LEARNT")]
        weights, gains, shifts, self.stretches, _ = np.split(values, ends)
        self.weights = weights.reshape(len(trained.outputs), -1)
        self.gains = gains.reshape(-1, 2)
        self.shifts = shifts.reshape(-1, max(sizes["Z"], 1), lanes)

    def centres(self) -> Floats:
        """The trained centres with their shifts."""
        centres = self.trained.centres
        shifts = self.shifts.transpose(0, 2, 1).reshape(-1, self.shifts.shape[1])
        return centres + shifts[: len(centres)] if shifts.size else centres

    def model(self) -> Model:
        """The trained model with the changes folded in."""
        trained, n_y, units = self.trained, len(self.weights), self.trained.units
        changes = self.weights[:, self.places]
        weights, bias, linear = trained.weights.copy(), trained.bias.copy(), trained.linear.copy()
        weights[:n_y] += changes[:, :units]
        bias[:n_y] += changes[:, units]
        if self.input_taps:
            linear[:n_y, self.input_taps] += changes[:, units + 1 :]
        inputs = list(trained.inputs)
        for i, (gain, offset) in enumerate(self.gains.tolist()):
            scale = inputs[i].scale / (1 + gain)
            inputs[i] = dataclasses.replace(
                inputs[i], scale=scale, offset=inputs[i].offset - offset * scale
            )
        centres, widths = self.centres(), trained.widths
        if self.shifts.size:
            widths = widths * (1 + self.stretches[:units, None])
        return trained.replace(
            inputs=inputs, bias=bias, linear=linear, weights=weights, centres=centres, widths=widths
        )

    def match(self, adapted: Model) -> None:
        """Set the changes so that `model()` gives `adapted`."""
        trained, n_y, units = self.trained, len(self.weights), self.trained.units
        moved = (adapted.centres != trained.centres).any() or (
            adapted.widths != trained.widths
        ).any()
        if moved and not self.shifts.size:
            raise RbfEdgeError('the checkpoint has moved its units; resume it with move="full"')
        changes = [adapted.weights - trained.weights, (adapted.bias - trained.bias)[:, None]]
        if self.input_taps:
            changes.append((adapted.linear - trained.linear)[:, self.input_taps])
        self.weights[:, self.places] = np.hstack(changes)[:n_y]
        for i in range(len(self.gains)):
            old, new = trained.inputs[i], adapted.inputs[i]
            self.gains[i] = old.scale / new.scale - 1, (old.offset - new.offset) / new.scale
        if self.shifts.size:
            band, lane = np.divmod(np.arange(units), self.shifts.shape[2])
            self.shifts[band, :, lane] = adapted.centres - trained.centres
            self.stretches[:units] = adapted.widths[:, 0] / trained.widths[:, 0] - 1
