/* Floating-point arithmetic on single values. */

#define RBF_REAL(x) ((rbf_real)(x))

RBF_INLINE rbf_real rbf_mul(rbf_real a, rbf_real b) { return a * b; }
RBF_INLINE rbf_real rbf_div(rbf_real a, rbf_real b) { return a / b; }
RBF_INLINE rbf_real rbf_min(rbf_real a, rbf_real b) { return a < b ? a : b; }
RBF_INLINE rbf_real rbf_max(rbf_real a, rbf_real b) { return a > b ? a : b; }
RBF_INLINE rbf_real rbf_abs(rbf_real x) { return rbf_max(x, -x); }

/* `scaling` holds a signal's offset, its scale and 1 / scale. */
RBF_INLINE rbf_real rbf_scale_in(rbf_value x, rbf_value base, const rbf_value *scaling)
{
    return (x - base - rbf_read_value(scaling)) * rbf_read_value(scaling + 2);
}

RBF_INLINE rbf_value rbf_scale_out(rbf_real x, rbf_value base, const rbf_value *scaling)
{
    return x * rbf_read_value(scaling + 1) + rbf_read_value(scaling) + base;
}
