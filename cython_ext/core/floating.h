/* Floating-point arithmetic on single values. */

#define RBF_REAL(x) ((rbf_real)(x))
#define RBF_VALUE_FAR RBF_REAL(3e38)

RBF_INLINE rbf_real rbf_add(rbf_real a, rbf_real b) { return a + b; }
RBF_INLINE rbf_real rbf_mul(rbf_real a, rbf_real b) { return a * b; }
RBF_INLINE rbf_real rbf_div(rbf_real a, rbf_real b) { return a / b; }
RBF_INLINE rbf_real rbf_halve(rbf_real x, int times) { return x / (rbf_real)(1 << times); }

/* A signal's `scaling` holds its offset, its scale and 1 / scale. */
#define RBF_SCALING 3

RBF_INLINE rbf_real rbf_scale_in(rbf_value x, rbf_value base, const rbf_value *scaling)
{
    return (x - base - rbf_read_value(scaling)) * rbf_read_value(scaling + 2);
}

RBF_INLINE rbf_value rbf_scale_out(rbf_real x, rbf_value base, const rbf_value *scaling)
{
    return x * rbf_read_value(scaling + 1) + rbf_read_value(scaling) + base;
}
