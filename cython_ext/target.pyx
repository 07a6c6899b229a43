"""The step core in a firmware's arithmetic. It is built once for float and once for fixed point."""

cdef extern from "target.h" nogil:
    # Only pointers to these are handled here, so their true types do not matter.
    ctypedef int rbf_real
    ctypedef int rbf_value

include "binding.pxi"


cdef class Target(Bound):
    """A bound model. It trusts its caller for C-ordered arrays of the right type and shape."""

    def run(self, cnp.ndarray u, cnp.ndarray y):
        """Step through all rows. Returns the predictions and the statuses."""
        predicted, status = np.empty_like(y), np.empty(len(y), np.uint8)
        cdef unsigned char[::1] flags = status
        cdef rbf_value *inputs = values(u)
        cdef rbf_value *outputs = values(y)
        cdef rbf_value *out = values(predicted)
        cdef Py_ssize_t t, n_u = self.state.model.INPUTS, n_y = self.state.model.OUTPUTS
        with nogil:
            for t in range(flags.shape[0]):
                flags[t] = rbf_step(&self.state, inputs + t * n_u, outputs + t * n_y, out + t * n_y)
        return predicted, status

    def forecast(self, cnp.ndarray u):
        """The free run over all rows of `u`."""
        predicted = np.empty((len(u), self.state.model.OUTPUTS), u.dtype)
        rbf_forecast(&self.state, len(u), values(u), NULL, values(predicted))
        return predicted


cdef rbf_value *values(cnp.ndarray array) noexcept:
    return <rbf_value *> cnp.PyArray_DATA(array)
