"""Follows a board's time column, to tell where samples were lost and where it rebooted."""

cimport numpy as cnp
from libc.math cimport NAN, ceil, fabs, floor, isnan
from libc.stdint cimport uint8_t
from marks cimport GAP_MARK, REBOOT_MARK

cnp.import_array()

GAP, REBOOT = GAP_MARK, REBOOT_MARK

cdef enum:
    MEMORY = 15  # the period is the median of this many steps

cdef double WRAP = 2.0**32  # of millis() and micros()
cdef double DAY = 86400


cdef class Clock:
    """The period is learnt, so a board at an unexpected rate still streams.

    `expected` is the period that the model was trained on, in the column's unit, or NaN. Once the
    board has kept to it, it stands: losing every other sample must not pass for a new rate.
    """

    cdef readonly double period
    cdef readonly long long steps
    cdef double expected, last
    cdef bint confirmed
    cdef double recent[MEMORY]
    cdef double ordered[MEMORY]

    def __cinit__(self, double expected=NAN):
        self.expected, self.last, self.period = expected, NAN, NAN

    def check(self, cnp.ndarray values not None, cnp.ndarray marks not None):
        """Correct the `marks` (N,) by the times in the first column of `values` (N, k).

        A step of one period clears a mark: whatever the damaged line was, it was no sample.
        """
        if not (
            values.ndim == 2 and values.shape[1] and cnp.PyArray_TYPE(values) == cnp.NPY_FLOAT64
            and marks.ndim == 1 and cnp.PyArray_TYPE(marks) == cnp.NPY_UINT8
            and marks.shape[0] == values.shape[0] and cnp.PyArray_ISWRITEABLE(marks)
        ):
            raise ValueError("give doubles (N, k) and writable bytes (N,)")
        cdef uint8_t* mark
        cdef Py_ssize_t t
        for t in range(values.shape[0]):
            mark = <uint8_t*>cnp.PyArray_GETPTR1(marks, t)
            mark[0] = self.tick((<double*>cnp.PyArray_GETPTR2(values, t, 0))[0], mark[0])

    cdef uint8_t tick(self, double time, uint8_t mark) noexcept:
        cdef double last = self.last, step = time - last
        cdef double period = self.expected if self.confirmed else self.period
        self.last = last + period if isnan(time) else time
        if isnan(step):
            return mark
        if step < 0:
            step += DAY if last < DAY else WRAP
            if mark >= REBOOT_MARK or not 0 < step <= 1.5 * period:
                return REBOOT_MARK
        self.learn(step)
        if isnan(period) or self.too_coarse(step, time):
            return mark
        return 0 if period / 2 < step <= 1.5 * period else mark or GAP_MARK

    cdef bint too_coarse(self, double step, double time) noexcept:
        """Whether the clock ticks too slowly for this step to show a loss or to rule one out."""
        cdef int zeros = 0, count = <int>min(self.steps, MEMORY)
        if self.expected < 2 and self.expected != 1 and time == floor(time):
            return step <= ceil(self.expected)
        while zeros < count and self.ordered[zeros] == 0:
            zeros += 1
        if self.confirmed or zeros < 0.35 * count:
            return False
        return zeros == count or step <= 1.5 * self.ordered[zeros]  # one tick at most

    cdef void learn(self, double step) noexcept:
        cdef double* ordered = self.ordered
        cdef int i, j, count
        self.recent[self.steps % MEMORY] = step
        self.steps += 1
        if self.steps > MEMORY and fabs(step - self.period) <= 0.05 * self.period:
            return
        count = <int>min(self.steps, MEMORY)
        for i in range(count):
            j = i
            while j and ordered[j - 1] > self.recent[i]:
                ordered[j] = ordered[j - 1]
                j -= 1
            ordered[j] = self.recent[i]
        self.period = ordered[(count - 1) // 2]
        self.confirmed |= count == MEMORY and fabs(self.period / self.expected - 1) < 0.1
