/* Floating-point arithmetic. */

#define RBF_REAL(x) ((rbf_real)(x))
#define RBF_VALUE_FAR RBF_REAL(3e38)

#define rbf_add(a, b) ((a) + (b))
#define rbf_mul(a, b) ((a) * (b))
#define rbf_div(a, b) ((a) / (b))
#define rbf_halve(x, times) ((x) / (rbf_real)(1 << (times)))

/* A signal's `scaling` holds its offset, its scale and 1 / scale. */
#define RBF_SCALING 3

#define rbf_scale_in(x, base, scaling) \
    ((x - base - rbf_read_value_lane(scaling)) * rbf_read_value_lane(scaling + 2 * RBF_LANES))
#define rbf_scale_out(x, base, scaling) \
    (x * rbf_read_value_lane(scaling + RBF_LANES) + rbf_read_value_lane(scaling) + base)
