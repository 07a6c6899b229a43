# Binds a model's sizes and tables to the step core. The including module first declares
# `rbf_real` and `rbf_value` from the header of its arithmetic.

cimport numpy as cnp
from libc.string cimport memcpy

import numpy as np

cnp.import_array()

cdef extern from "host.h" nogil:
    enum: RBF_LANES, RBF_WARMING_UP

    ctypedef struct rbf_field:
        const char *name
        const char *length
        size_t offset, item_size

    ctypedef struct rbf_model:
        int INPUTS, OUTPUTS, WARMUP, TAPS, OUTPUT_ROOM
        int LAG_ROOM, MEMORY_ROOM, SIGNAL_TAPS, SHIFTS, TWINS, LEARNT, REGRESSORS, TWIN_ROWS

    ctypedef struct rbf_track:
        rbf_real *lags
        rbf_real *memory
        rbf_value *level
        int slack, seen

    ctypedef struct rbf_work:
        rbf_real *v
        rbf_real *error
        rbf_real *psi
        rbf_real *trained

    ctypedef struct rbf_state:
        rbf_model model
        rbf_track track
        rbf_work work
        rbf_real doubt
        unsigned still, rollbacks
        int learning

    const rbf_field *rbf_fields
    void rbf_init(rbf_state *s)
    void rbf_interrupt(rbf_state *s)
    int rbf_step(rbf_state *s, const rbf_value *u, const rbf_value *y, rbf_value *y_hat)
    int rbf_forecast(
        rbf_state *s, int n, const rbf_value *future_u, const rbf_value *y_now, rbf_value *y_hat
    )

LANES = RBF_LANES

cdef enum:
    CACHE_LINE = 64


cdef class Bound:
    """The core's state, with its tables and arrays in one block of memory."""

    cdef rbf_state state
    cdef cnp.ndarray block
    cdef dict spans

    def __init__(self, sizes, tables):
        cdef const rbf_field *field = rbf_fields
        cdef char *base = <char *> &self.state
        cdef char *memory
        cdef size_t used = 0, length
        cdef list pointers = []
        self.spans = {}
        while field.name:
            name = field.name.decode()
            if not field.item_size:
                (<int *> (base + field.offset))[0] = sizes[name]
            else:
                if field.length:
                    # The spare lane lets the last band of rows start at any place.
                    length = (sizes[field.length.decode()] + RBF_LANES) * field.item_size
                elif tables[name].itemsize == field.item_size:
                    length = tables[name].nbytes
                else:
                    raise TypeError(f"the table {name} has the wrong type for this build")
                pointers.append((field.offset, name, used, length))
                used += (length + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE
            field += 1

        block = np.zeros(used + CACHE_LINE, np.uint8)
        self.block = block[CACHE_LINE - <size_t> cnp.PyArray_DATA(block) % CACHE_LINE :]
        memory = <char *> cnp.PyArray_DATA(self.block)
        for offset, name, used, length in pointers:
            (<char **> (base + <size_t> offset))[0] = memory + used
            self.spans[name] = slice(used, used + length)
            if name in tables:
                table = np.ascontiguousarray(tables[name])
                memcpy(memory + used, cnp.PyArray_DATA(table), length)
        rbf_init(&self.state)

    def _bytes(self, name):
        """A writable view of one of the state's arrays."""
        return self.block[self.spans[name]]
