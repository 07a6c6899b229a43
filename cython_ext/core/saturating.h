/* Fixed-point arithmetic on single values. It saturates, and multiplies 16 bits at a time. */

RBF_TINY rbf_real rbf_add(rbf_real a, rbf_real b) { return rbf_clamp(a + b, RBF_FAR); }
RBF_TINY rbf_real rbf_halve(rbf_real x, int times) { return ((x >> (times - 1)) + 1) >> 1; }

/* a times fraction / 2^16, rounded. */
RBF_TINY int32_t rbf_part(int32_t a, uint16_t fraction)
{
    const uint32_t low = rbf_times_uu((uint16_t)a, fraction) + 0x8000u;
    return rbf_times_su((int16_t)(a >> 16), fraction) + (int32_t)(low >> 16);
}

/* a b / 2^24, less the product of the upper halves. It is under 2^24 in size. */
RBF_TINY int32_t rbf_lesser_product(int32_t a, int32_t b)
{
    const int32_t middle = rbf_times_su((int16_t)(a >> 16), (uint16_t)b);
    return ((middle + 128) >> 8) + ((rbf_part(b, (uint16_t)a) + 128) >> 8);
}

RBF_SHARED rbf_real rbf_mul(rbf_real a, rbf_real b)
{
    const int32_t upper = rbf_times_ss((int16_t)(a >> 16), (int16_t)(b >> 16));
    return rbf_clamp(upper, RBF_FAR >> 8) * 256 + rbf_lesser_product(a, b);
}

/* a / b for b > 0, saturating at 1 in size. It takes a bit a turn, and so a bounded time. */
RBF_SHARED rbf_real rbf_div(rbf_real a, rbf_real b)
{
    uint32_t rest = (uint32_t)rbf_min(rbf_abs(a), b), quotient = 0;
    for (uint8_t bit = 0; bit < 24; bit++) {
        rest <<= 1;
        quotient <<= 1;
        if (rest >= (uint32_t)b) {
            rest -= (uint32_t)b;
            quotient |= 1;
        }
    }
    return a < 0 ? -(rbf_real)quotient : (rbf_real)quotient;
}

/* x times 2^shift, rounded and saturating. */
RBF_TINY rbf_real rbf_rescale(int32_t x, int shift)
{
    if (shift < 0)
        return rbf_clamp(rbf_halve(x, -shift), RBF_FAR);
    return (rbf_real)((uint32_t)rbf_clamp(x, RBF_FAR >> shift) << shift);
}

/* A signal's `scaling` holds its offset, m, 1 / m and n, where its scale is m / 2^n. */
#define RBF_SCALING 4

RBF_INLINE rbf_real rbf_scale_in(rbf_value x, rbf_value base, const rbf_value *scaling)
{
    const rbf_value apart = rbf_clamp(x, RBF_VALUE_FAR) - base - rbf_read_value(scaling);
    const int shift = (int)rbf_read_value(scaling + 3);
    return rbf_mul(rbf_rescale(apart, shift), rbf_read_value(scaling + 2));
}

RBF_TINY rbf_value rbf_scale_out(rbf_real x, rbf_value base, const rbf_value *scaling)
{
    const int shift = (int)rbf_read_value(scaling + 3);
    const rbf_value apart = rbf_rescale(rbf_mul(x, rbf_read_value(scaling + 1)), -shift);
    return rbf_clamp(apart + base + rbf_read_value(scaling), RBF_VALUE_FAR);
}
