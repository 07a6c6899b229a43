"""The step core in double precision: one sample at a time, and over whole arrays."""

from cpython.object cimport PyObject
from libc.math cimport NAN, fabs, isnan

cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject *value)

cdef extern from "double.h" nogil:
    ctypedef double rbf_real
    ctypedef double rbf_value

include "binding.pxi"
include "samples.pxi"

cdef extern from "host.h" nogil:
    void rbf_resume(rbf_state *s)
    void rbf_adapted_network(rbf_state *s, rbf_work *w)
    void rbf_update_units(rbf_state *s, rbf_work *w, double rate, double keep)
    void rbf_update_weights(rbf_state *s, rbf_work *w, const double *direction, double keep)

cdef extern from "shapes.h" nogil:
    ctypedef struct rbf_shape:
        int (*step)(rbf_state *, const double *, const double *, double *) noexcept nogil
        int (*forecast)(rbf_state *, int, const double *, const double *, double *) noexcept nogil
        void (*replay)(
            rbf_state *, Py_ssize_t, const double *, const double *, double *
        ) noexcept nogil
    const rbf_shape *rbf_shape_of(const rbf_state *s)

cdef enum:
    MAX_SIGNALS = 64


cdef inline double *doubles(array) noexcept:
    return NULL if array is None else <double *> cnp.PyArray_DATA(<cnp.ndarray> array)


cdef inline cnp.ndarray new_rows(Py_ssize_t rows, Py_ssize_t columns):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_SimpleNew(2, shape, cnp.NPY_DOUBLE)


cdef inline void blank(double *values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        values[k] = NAN


cdef inline bint is_spare(PyObject *array, Py_ssize_t count) noexcept:
    """Whether this is a result that only the stepper refers to, still as it was handed out."""
    return (
        Py_REFCNT(array) == 1
        and cnp.PyArray_CheckExact(<object> array)
        and cnp.PyArray_TYPE(<cnp.ndarray> array) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY(<cnp.ndarray> array)
        and cnp.PyArray_NDIM(<cnp.ndarray> array) == 1
        and cnp.PyArray_DIM(<cnp.ndarray> array, 0) == count
    )


cdef class Stepper(Bound):
    """A bound model. Its array methods trust their caller for C-ordered doubles of right shape."""

    cdef readonly int _status
    cdef const rbf_shape *shape
    cdef object older, newer
    cdef bint busy

    def __init__(self, sizes, tables):
        super().__init__(sizes, tables)
        self.shape = rbf_shape_of(&self.state)

    cdef inline int ready(self) except -1:
        if self.shape == NULL or self.busy:
            raise RuntimeError(
                "this predictor is running in another thread; give each thread its own"
                if self.busy
                else "this predictor has no model; call Predictor.__init__ first"
            )
        return 0

    cdef inline int advance(self, const double *u, const double *y, double *y_hat) noexcept nogil:
        cdef int status = self.shape.step(&self.state, u, y, y_hat)
        if status & RBF_WARMING_UP:
            blank(y_hat, self.state.model.OUTPUTS)
        return status

    cdef inline void look_ahead(
        self, int horizon, const double *future_u, double *path, double *out
    ) noexcept nogil:
        """Write the last row of a forecast to `out`."""
        cdef int n_y = self.state.model.OUTPUTS, r
        if self.state.track.seen < self.state.model.WARMUP:
            blank(out, n_y)
        else:
            self.shape.forecast(&self.state, horizon, future_u, NULL, path)
            for r in range(n_y):
                out[r] = path[(horizon - 1) * n_y + r]

    def step(self, u, y):
        """Predict `y` without seeing it, then learn from it and move the lags on.

        `u` and `y` are numbers, or sequences with one number per signal; NaN or None is a missing
        value. The prediction has the shape of `y`, and is NaN while the lags fill.
        """
        cdef double[MAX_SIGNALS] inputs, outputs, predicted
        self.ready()
        self.read(u, inputs, self.state.model.INPUTS, "inputs")
        cdef bint scalar = self.read(y, outputs, self.state.model.OUTPUTS, "outputs")
        self._status = self.advance(inputs, outputs, predicted)
        return self.result(predicted, scalar)

    def predict(self, u=None):
        """The prediction that the next `step` will return, before its output is measured.

        Changes nothing. Without `u` the last input is held.
        """
        cdef double[MAX_SIGNALS] inputs, predicted
        self.ready()
        self.read(u, inputs, self.state.model.INPUTS, "inputs")
        if self.shape.forecast(&self.state, 1, inputs, NULL, predicted) & RBF_WARMING_UP:
            blank(predicted, self.state.model.OUTPUTS)
        return self.result(predicted, self.state.model.OUTPUTS == 1)

    def forecast(self, n, future_u=None, y_now=None):
        """Predict `n` samples, starting with the one that the next `step` will take.

        `future_u` has a row for each; without it the last input is held. `y_now` is the first
        sample's output, if it is already measured. Changes nothing. The result is (n,) for one
        output and (n, outputs) for several, and NaN while the lags fill.
        """
        cdef double[MAX_SIGNALS] outputs
        cdef int count = self.state.model.OUTPUTS
        self.ready()
        if not self.is_plan(n, future_u):
            n, future_u = self._checked_plan(n, future_u)
        if y_now is not None:
            self.read(y_now, outputs, count, "outputs")
        cdef cnp.npy_intp[2] shape = [n, count]
        predicted = cnp.PyArray_SimpleNew(1 + (count > 1), shape, cnp.NPY_DOUBLE)
        cdef double *now = NULL if y_now is None else &outputs[0]
        if self.state.track.seen + (y_now is not None) < self.state.model.WARMUP:
            blank(doubles(predicted), shape[0] * count)
        else:
            self.shape.forecast(&self.state, shape[0], doubles(future_u), now, doubles(predicted))
        return predicted

    cdef bint is_plan(self, n, future_u) except -1:
        """Whether the arguments of a short forecast can be used as they are."""
        if type(n) is not int or not 0 <= n <= 100_000:
            return False
        cdef Py_ssize_t rows = n
        return future_u is None or (
            cnp.PyArray_CheckExact(future_u)
            and cnp.PyArray_TYPE(future_u) == cnp.NPY_DOUBLE
            and cnp.PyArray_ISCARRAY_RO(future_u)
            and cnp.PyArray_NDIM(future_u) in (1, 2)
            and cnp.PyArray_DIM(future_u, 0) == rows
            and cnp.PyArray_SIZE(future_u) == rows * self.state.model.INPUTS
        )

    cdef inline bint read(self, value, double *out, int count, str what) except -1:
        """Copy one sample of some signals to `out`. Returns whether it was a bare number."""
        if count == 1 and read_number(value, out):
            return True
        if read_vector(value, out, count):
            return False
        if value is None:
            blank(out, count)
            return count == 1
        read_vector(self._checked_sample(value, count, what), out, count)
        return np.ndim(value) == 0

    cdef inline object result(self, const double *values, bint scalar):
        if scalar:
            return values[0]
        cdef cnp.npy_intp count = self.state.model.OUTPUTS, i
        # A new array costs as much as the step, so one that the caller has let go of is used again.
        # There are two, because the caller's variable holds the last one until this call returns.
        self.older, self.newer = self.newer, self.older
        if not is_spare(<PyObject *> self.newer, count):
            self.newer = cnp.PyArray_SimpleNew(1, &count, cnp.NPY_DOUBLE)
        for i in range(count):
            doubles(self.newer)[i] = values[i]
        return self.newer

    def _dump(self):
        """All that changes as it runs, for `_load` of a stepper that was bound in the same way."""
        cdef rbf_state *s = &self.state
        scalars = s.track.seen, s.doubt, s.still, s.rollbacks, s.learning, self._status
        return LANES, {name: self._bytes(name).copy() for name in self.spans}, scalars

    def _load(self, dump):
        cdef rbf_state *s = &self.state
        lanes, arrays, scalars = dump
        if lanes != LANES:
            raise ValueError("this predictor ran on another kind of CPU; move its snapshot() instead")
        for name, values in arrays.items():
            self._bytes(name)[:] = values
        s.track.seen, s.doubt, s.still, s.rollbacks, s.learning, self._status = scalars

    def _resume(self):
        rbf_resume(&self.state)

    def _reset(self):
        self.ready()
        rbf_init(&self.state)
        self._status = RBF_WARMING_UP

    def interrupt(self):
        """Refill the lags from the next sample on, as after a gap. What was learnt stays."""
        self.ready()
        rbf_interrupt(&self.state)
        self._status = RBF_WARMING_UP

    @property
    def learning(self):
        """Whether steps change the model. Turning it off keeps what was learnt."""
        return self.state.learning != 0 and self.state.model.LEARNT > 0

    @learning.setter
    def learning(self, bint on):
        self.state.learning = on

    @property
    def rollbacks(self):
        """How often what was learnt was dropped, for doing worse than the trained model."""
        return self.state.rollbacks

    def _run(self, u, y, int horizon=0, bint next_is_forecast=False):
        """Step through all rows. Returns predictions, held-input forecasts and statuses.

        With `next_is_forecast`, a row's forecast is the next row's prediction, and is copied.
        """
        cdef rbf_state *s = &self.state
        cdef cnp.npy_intp rows = len(y), t
        cdef int n_u = s.model.INPUTS, n_y = s.model.OUTPUTS
        predicted, ahead = new_rows(rows, n_y), new_rows(rows if horizon else 0, n_y)
        status = cnp.PyArray_SimpleNew(1, &rows, cnp.NPY_UINT8)
        scratch = new_rows(horizon, n_y)
        cdef unsigned char *flags = <unsigned char *> cnp.PyArray_DATA(status)
        cdef double *inputs = doubles(u)
        cdef double *outputs = doubles(y)
        cdef double *out = doubles(predicted)
        cdef double *out_ahead = doubles(ahead)
        cdef double *path = doubles(scratch)
        self.ready()
        self.busy = True
        with nogil:
            for t in range(rows):
                flags[t] = self.advance(inputs + t * n_u, outputs + t * n_y, out + t * n_y)
                if horizon and (t == rows - 1 or not next_is_forecast):
                    self.look_ahead(horizon, NULL, path, out_ahead + t * n_y)
        self.busy = False
        if next_is_forecast and rows > 1:
            ahead[: rows - 1] = predicted[1:]
        if rows:
            self._status = flags[rows - 1]
        return predicted, ahead, status

    def _predict_ahead(self, u, y, int horizon, predicted):
        """Write to row t the prediction of y[t] from the outputs up to t - horizon.

        It is for a frozen model with empty lags.
        """
        cdef rbf_state *s = &self.state
        cdef Py_ssize_t rows = len(y), t
        cdef int n_u = s.model.INPUTS, n_y = s.model.OUTPUTS
        scratch = new_rows(horizon, n_y)
        cdef double *inputs = doubles(u)
        cdef double *outputs = doubles(y)
        cdef double *out = doubles(predicted) + (horizon - 1) * n_y
        cdef double *path = doubles(scratch)
        with nogil:
            if horizon == 1:
                self.shape.replay(s, rows, inputs, outputs, out)
            else:
                for t in range(rows - horizon + 1):
                    self.look_ahead(horizon, inputs + t * n_u, path, out + t * n_y)
                    self.shape.replay(s, 1, inputs + t * n_u, outputs + t * n_y, path)
            blank(out - (horizon - 1) * n_y, min(rows, s.model.WARMUP + horizon - 1) * n_y)

    def _free_run(self, u, predicted):
        """Write the forecast over all rows of `u`, even if the lags are not full."""
        cdef int rows = len(u)
        cdef double *inputs = doubles(u)
        cdef double *out = doubles(predicted)
        with nogil:
            self.shape.forecast(&self.state, rows, inputs, NULL, out)

    def _regressors(self, u, y):
        """Step through all rows. Returns each row's psi, and each twin's error less the model's."""
        cdef rbf_state *s = &self.state
        cdef Py_ssize_t rows = len(y), t
        cdef int n_u = s.model.INPUTS, n_y = s.model.OUTPUTS, k
        cdef double[MAX_SIGNALS] predicted
        psi, apart = new_rows(rows, s.model.REGRESSORS), new_rows(rows, s.model.TWIN_ROWS)
        for t in range(rows):
            self.advance(doubles(u) + t * n_u, doubles(y) + t * n_y, predicted)
            memcpy(doubles(psi) + t * s.model.REGRESSORS, s.work.psi, 8 * s.model.REGRESSORS)
            for k in range(s.model.TWIN_ROWS):
                doubles(apart)[t * s.model.TWIN_ROWS + k] = s.work.trained[k] - s.work.error[k % n_y]
        return psi, apart

    def _descend(self, taps, targets, order, double rate):
        """Plain gradient steps on the rows in `order`. Returns the sum of squared errors."""
        cdef rbf_state *s = &self.state
        cdef Py_ssize_t rows = len(order), i
        cdef int n_v = s.model.TAPS, n_y = s.model.OUTPUTS, r
        cdef const cnp.npy_intp *row = <cnp.npy_intp *> cnp.PyArray_DATA(order)
        cdef double *v = doubles(taps)
        cdef double *y = doubles(targets)
        cdef double error, total = 0
        cdef rbf_work work = s.work
        with nogil:
            for i in range(rows):
                work.v = v + row[i] * n_v
                rbf_adapted_network(s, &work)
                for r in range(n_y):
                    error = y[row[i] * n_y + r] - work.rows[r]
                    work.steps[r] = rate * error
                    total += error * error
                if s.model.SHIFTS:
                    rbf_update_units(s, &work, 1, 1)
                rbf_update_weights(s, &work, work.psi, 1)
        return total


# One widening undoes nineteen narrowings.
cdef double WIDEN = 1.05**0.95, NARROW = 1.05**-0.05


def track_margins(ahead, y, pending, Py_ssize_t seen, margin):
    """The half-width of a 95% interval for each forecast in `ahead`.

    `margin` grows when a forecast that falls due misses and shrinks when it hits, so that 5% miss
    in the long run (adaptive conformal inference, Gibbs and Candes). `pending` is a ring of the
    forecasts that are not yet due, and `seen` counts the rows that have gone through it.
    """
    cdef Py_ssize_t rows = len(y), horizon = len(pending), n_y = len(margin), t, r
    margins = new_rows(rows, n_y)
    cdef double *width = doubles(margin)
    cdef double *due
    cdef double miss
    for t in range(rows):
        due = doubles(pending) + (seen + t) % horizon * n_y
        for r in range(n_y):
            miss = fabs(doubles(y)[t * n_y + r] - due[r])
            if miss > width[r]:
                width[r] = max(width[r] * WIDEN, 0.01 * min(miss, 1e4 * width[r]))
            elif miss <= width[r] and width[r] > 1e-100:
                width[r] *= NARROW
            due[r] = doubles(ahead)[t * n_y + r]
            doubles(margins)[t * n_y + r] = NAN if isnan(due[r]) else width[r]
    return margins
