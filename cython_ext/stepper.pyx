"""The step core in double precision: one sample at a time, and over whole arrays."""

from cpython.object cimport PyObject
from libc.limits cimport INT_MAX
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
    rbf_track *rbf_copy_track(const rbf_state *s, rbf_track *to)
    enum: MAX_SIGNALS "RBF_MOST_SIGNALS"

cdef extern from "shapes.h" nogil:
    ctypedef struct rbf_loops:
        void run(rbf_state *, ptrdiff_t, double *, double *, double *, unsigned char *) nogil
        void forecast(rbf_state *, int, const double *, const double *, double *) nogil
        void replay(rbf_state *, ptrdiff_t, double *, double *, double *) nogil
        void abreast(rbf_state *, rbf_track *, int, int, double *, double *) nogil
        double descend(rbf_state *, ptrdiff_t, double *, double *, double) nogil
    const rbf_loops rbf_loops_ANY
    const rbf_loops *rbf_loops_for(const rbf_model *model)


cdef enum:
    ABREAST = 4  # forecasts that are made in turns


cdef inline double *doubles(array) noexcept:
    return NULL if array is None else <double *> cnp.PyArray_DATA(<cnp.ndarray> array)


cdef inline cnp.ndarray new_rows(Py_ssize_t rows, Py_ssize_t columns):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_SimpleNew(2, shape, cnp.NPY_DOUBLE)


cdef inline void blank(double *values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        values[k] = NAN


cdef cnp.ndarray make_room(const rbf_model *model, rbf_track *tracks):
    """Point ABREAST tracks into a new array, which the caller keeps for as long as it uses them."""
    cdef int k, size = model.LAG_ROOM + model.MEMORY_ROOM + model.OUTPUTS
    room = new_rows(ABREAST, size)
    for k in range(ABREAST):
        tracks[k].lags, tracks[k].slack = doubles(room) + k * size, 0
        tracks[k].memory = tracks[k].lags + model.LAG_ROOM + model.SIGNAL_TAPS
        tracks[k].level = tracks[k].lags + model.LAG_ROOM + model.MEMORY_ROOM
    return room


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


cdef inline Py_ssize_t rows_of(values, int columns) noexcept:
    """The length of an array of C-ordered doubles with this many columns, or else -1."""
    if not (
        cnp.PyArray_CheckExact(values)
        and cnp.PyArray_TYPE(<cnp.ndarray> values) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray> values)
        and cnp.PyArray_NDIM(<cnp.ndarray> values) in (1, 2)
    ):
        return -1
    cdef Py_ssize_t rows = cnp.PyArray_DIM(<cnp.ndarray> values, 0)
    return rows if cnp.PyArray_SIZE(<cnp.ndarray> values) == rows * columns else -1


cdef class Stepper(Bound):
    """A bound model. Its array methods trust their caller for C-ordered doubles of right shape."""

    cdef readonly unsigned char _status
    cdef const rbf_loops *loops
    cdef object older, newer
    cdef bint busy

    def __init__(self, sizes, tables):
        super().__init__(sizes, tables)
        self.loops = rbf_loops_for(&self.state.model)

    cdef inline int ready(self) except -1:
        if self.loops == NULL or self.busy:
            raise RuntimeError(
                "this predictor is running in another thread; give each thread its own"
                if self.busy
                else "this predictor has no model; call Predictor.__init__ first"
            )
        return 0

    cdef inline void advance(
        self, Py_ssize_t rows, double *u, double *y, double *y_hat, unsigned char *status
    ) noexcept nogil:
        """Step through some rows. The predictions are NaN while the lags fill."""
        cdef Py_ssize_t t = 0
        self.loops.run(&self.state, rows, u, y, y_hat, status)
        while t < rows and status[t] & RBF_WARMING_UP:
            t += 1
        blank(y_hat, t * self.state.model.OUTPUTS)

    cdef inline void look_ahead(
        self, int horizon, const double *future_u, double *path, double *out
    ) noexcept nogil:
        """Write the last row of a forecast to `out`."""
        cdef int n_y = self.state.model.OUTPUTS, r
        if self.state.track.seen < self.state.model.WARMUP:
            blank(out, n_y)
        else:
            self.loops.forecast(&self.state, horizon, future_u, NULL, path)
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
        self.advance(1, inputs, outputs, predicted, &self._status)
        return self.result(predicted, scalar)

    def predict(self, u=None):
        """The prediction that the next `step` will return, before its output is measured.

        Changes nothing. Without `u` the last input is held.
        """
        cdef double[MAX_SIGNALS] inputs, predicted
        self.ready()
        self.read(u, inputs, self.state.model.INPUTS, "inputs")
        self.look_ahead(1, inputs, predicted, predicted)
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
            self.loops.forecast(&self.state, shape[0], doubles(future_u), now, doubles(predicted))
        return predicted

    cdef bint is_plan(self, n, future_u) except -1:
        """Whether the arguments of a short forecast can be used as they are."""
        if type(n) is not int or not 0 <= n <= 100_000:
            return False
        return future_u is None or rows_of(future_u, self.state.model.INPUTS) == <Py_ssize_t> n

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
        arrays = {name: self._bytes(name).copy() for name in self.spans}
        return LANES, arrays, s.track.slack, scalars

    def _load(self, dump):
        cdef rbf_state *s = &self.state
        if dump[0] != LANES or len(dump) != 4:
            raise ValueError(
                "this predictor ran on another kind of CPU or another version of rbfedge; "
                "move its snapshot() instead"
            )
        _, arrays, slack, scalars = dump
        for name, values in arrays.items():
            self._bytes(name)[:] = values
        s.track.lags += <int> slack - s.track.slack
        s.track.slack = slack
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
        cdef Py_ssize_t forecasts = min(rows, 1) if next_is_forecast else rows if horizon else 0
        self.ready()
        self.busy = True
        with nogil:
            self.advance(rows - forecasts, inputs, outputs, out, flags)
            for t in range(rows - forecasts, rows):
                self.advance(1, inputs + t * n_u, outputs + t * n_y, out + t * n_y, flags + t)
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
        cdef Py_ssize_t rows = len(y), origins = max(rows - horizon + 1, 0), k
        cdef Py_ssize_t t = origins if horizon == 1 else min(origins, s.model.WARMUP)
        cdef int n_u = s.model.INPUTS, n_y = s.model.OUTPUTS, count
        cdef double *inputs = doubles(u)
        cdef double *outputs = doubles(y)
        cdef double *out = doubles(predicted) + (horizon - 1) * n_y
        cdef rbf_track[ABREAST] tracks
        room = make_room(&s.model, tracks) if horizon > 1 else None
        with nogil:
            self.loops.replay(s, t, inputs, outputs, out)
            while t < origins:
                count = min(<Py_ssize_t> ABREAST, origins - t)
                for k in range(t, t + count):
                    rbf_copy_track(s, &tracks[k - t])
                    self.loops.replay(s, 1, inputs + k * n_u, outputs + k * n_y, out + k * n_y)
                self.loops.abreast(s, tracks, count, horizon, inputs + t * n_u, out + t * n_y)
                t += count
            blank(out - (horizon - 1) * n_y, min(rows, s.model.WARMUP + horizon - 1) * n_y)

    def _simulate(self, u, first):
        """From empty lags, step through the outputs `first` and run freely over the rest of `u`.

        The result has the form of `first`. It is None unless both can be used as they are.
        """
        cdef rbf_state *s = &self.state
        cdef int n_u = s.model.INPUTS, n_y = s.model.OUTPUTS
        cdef Py_ssize_t rows = rows_of(u, n_u), given = rows_of(first, n_y)
        if not 0 < given <= rows <= INT_MAX:
            return None
        cdef cnp.npy_intp[2] shape = [rows, n_y]
        simulated = cnp.PyArray_SimpleNew(cnp.PyArray_NDIM(first), shape, cnp.NPY_DOUBLE)
        cdef double *inputs = doubles(u)
        cdef double *outputs = doubles(first)
        cdef double *out = doubles(simulated)
        with nogil:
            rbf_init(s)
            self.loops.replay(s, given, inputs, outputs, out)
            memcpy(out, outputs, sizeof(double) * given * n_y)
            self.loops.forecast(s, rows - given, inputs + given * n_u, NULL, out + given * n_y)
        return simulated

    def _taps(self, u, y):
        """Step through all rows with no learning. Returns each row's v."""
        cdef rbf_state *s = &self.state
        cdef int n_u = s.model.INPUTS, n_y = s.model.OUTPUTS, n_v = s.model.TAPS
        cdef double[MAX_SIGNALS] predicted
        cdef Py_ssize_t t
        taps = new_rows(len(y), n_v)
        for t in range(len(y)):  # the loops for other shapes may never make v
            rbf_loops_ANY.replay(s, 1, doubles(u) + t * n_u, doubles(y) + t * n_y, predicted)
            memcpy(doubles(taps) + t * n_v, s.work.v, sizeof(double) * n_v)
        return taps

    def _regressors(self, u, y):
        """Step through all rows. Returns each row's psi, and each twin's error less the model's."""
        cdef rbf_state *s = &self.state
        cdef Py_ssize_t rows = len(y), t
        cdef int n_u = s.model.INPUTS, n_y = s.model.OUTPUTS, twin, r
        cdef double[MAX_SIGNALS] predicted
        cdef unsigned char status
        cdef int twins = s.model.TWIN_ROWS // s.model.OUTPUT_ROOM
        psi, apart = new_rows(rows, s.model.REGRESSORS), new_rows(rows, twins * n_y)
        for t in range(rows):  # the loops for other shapes keep the errors in registers
            rbf_loops_ANY.run(s, 1, doubles(u) + t * n_u, doubles(y) + t * n_y, predicted, &status)
            memcpy(doubles(psi) + t * s.model.REGRESSORS, s.work.psi, 8 * s.model.REGRESSORS)
            for twin in range(twins):
                for r in range(n_y):
                    doubles(apart)[(t * twins + twin) * n_y + r] = (
                        s.work.trained[twin * s.model.OUTPUT_ROOM + r] - s.work.error[r]
                    )
        return psi, apart

    def _descend(self, taps, targets, double rate):
        """A plain gradient step on each row. Returns the sum of squared errors."""
        cdef Py_ssize_t rows = len(taps)
        cdef double *v = doubles(taps)
        cdef double *y = doubles(targets)
        cdef double total
        cdef rbf_model still = self.state.model
        still.SHIFTS = still.TWINS = 0
        with nogil:
            total = rbf_loops_for(&still).descend(&self.state, rows, v, y, rate)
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
