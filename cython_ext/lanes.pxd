# Vector lanes for Cython kernels: see lanes.h. Cython treats a lane as a double, and the C
# compiler supplies the vector arithmetic. Read and write one as `at(&array[i])[0]`.
# Mix in a scalar through `splat`.

cdef extern from "lanes.h" nogil:
    ctypedef double lane "rbf_lane"
    enum: LANES "RBF_LANES"
    lane splat "rbf_splat" (double x)
    double lane_sum "rbf_sum" (lane x)
    lane lane_min "rbf_lane_min" (lane a, lane b)
    lane lane_max "rbf_lane_max" (lane a, lane b)
    lane decay "rbf_decay" (lane x)  # 2^-x for x >= 0


cdef inline lane *at(const double *values) noexcept nogil:
    return <lane *> values
