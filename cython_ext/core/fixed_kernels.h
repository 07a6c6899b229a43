/* The loops over units and matrices in fixed point. The matrices carry the feedback, so they keep
 * 32 bits. The units have 16 where that is enough. The exporter's scales rule out overflow. */

#if RBF_HAS(MATRICES)
/* out += matrix x. A row is stored as n and then its entries times 2^(32 - n), where n is just
 * enough to keep the sum of the products' upper halves inside 32 bits. */
RBF_SHARED void rbf_affine(rbf_real *out, const rbf_real *matrix, const rbf_real *x, int rows,
                           int columns)
{
    for (int r = 0; r < rows; r++) {
        const int n = (int)rbf_read(matrix);
        int32_t upper = 0, lower = 0; /* in steps of 2^32 and of 2^24 */
        for (int k = 0; k < columns; k++) {
            const int32_t entry = rbf_read(matrix + 1 + k);
            if (entry) {
                upper += rbf_times_ss((int16_t)(entry >> 16), (int16_t)(x[k] >> 16));
                lower += rbf_lesser_product(entry, x[k]);
            }
        }
        upper = rbf_rescale(upper + (lower >> 8), n);
        out[r] = rbf_add(out[r], upper + rbf_halve((lower & 0xFF) << n, 8));
        matrix += 1 + columns;
    }
}
#endif

#if RBF_HAS(UNITS)
#define RBF_OUT_OF_REACH 0x100000u /* a distance of 16, from where phi rounds to 0 */

/* Unit j's distance from z, times 2^16. A unit of one width is stored as its centre and then m and
 * n, where log2(e) / width^2 is m / 2^n. */
RBF_INLINE uint32_t rbf_round_distance(const rbf_state *s, const int16_t *z, int j)
{
    const int16_t *unit = RBF(round_units) + j * (RBF(Z) + 2);
    const uint32_t sum = rbf_squared_gaps(z, &unit, (uint8_t)RBF(Z));
    const uint16_t m = (uint16_t)rbf_next(&unit);
    const uint32_t high = rbf_times_uu((uint16_t)(sum >> 16), m);
    (void)s;
    return (high + (rbf_times_uu((uint16_t)sum, m) >> 16)) >> (uint8_t)rbf_next(&unit);
}

/* Unit j's distance from z, times 2^16. Each (z - centre) / width is stored as a straight line in
 * z, so a very wide unit may have its centre far outside the range of z. */
RBF_INLINE uint32_t rbf_oval_distance(const rbf_state *s, const int16_t *z, int j)
{
    const int16_t *slope = RBF(slopes) + j * RBF(Z);
    const int32_t *intercept = RBF(intercepts) + j * RBF(Z);
    uint32_t sum = 0;
    (void)s;
    RBF_UNROLL
    for (int k = 0; k < RBF(Z); k++) {
        const int32_t line = rbf_times_ss(z[k], rbf_next(&slope));
        const int32_t gap = (line + RBF_FROM_FLASH(dword, intercept + k)) >> RBF(SLOPE_BITS);
        if (gap != (int16_t)gap || sum >= RBF_OUT_OF_REACH << 10)
            return RBF_OUT_OF_REACH;
        sum += (uint32_t)rbf_times_ss((int16_t)gap, (int16_t)gap);
    }
    return sum >> 10;
}

/* rows += W phi(z) in 16 bits. Each row of weights has a scale of its own. */
RBF_KERNEL void rbf_add_narrow_units(const rbf_state *s, rbf_work *w, const rbf_real *z)
{
    const int16_t *weight = RBF(weights);
    (void)s;
    RBF_UNROLL
    for (int k = 0; k < RBF(NARROW); k++)
        w->narrow[k] = (int16_t)rbf_clamp(rbf_part(z[k], (uint16_t)RBF(Z_FRACTION)), RBF(Z_REACH));
    for (int r = 0; r < RBF(ROWS); r++)
        w->sums[r] = 0;
    for (int j = 0; j < RBF(UNITS); j++) {
        uint32_t distance;
        uint16_t phi;
        if (RBF(ONE_WIDTH))
            distance = rbf_round_distance(s, w->narrow, j);
        else
            distance = rbf_oval_distance(s, w->narrow, j);
        phi = distance < RBF_OUT_OF_REACH ? rbf_decay(distance) : 0;
#if RBF_HAS(LEARNT)
        w->psi[j] = phi;
#endif
        for (int r = 0; r < RBF(ROWS); r++)
            w->sums[r] += rbf_times_su(rbf_next(&weight), phi) >> 8;
    }
    for (int r = 0; r < RBF(ROWS); r++) {
        const int shift = (int)rbf_read(RBF(row_shifts) + r);
        w->rows[r] = rbf_add(w->rows[r], rbf_rescale(w->sums[r], shift));
    }
}

/* 2^-x for 0 <= x <= RBF_FAR, to 2e-7. */
RBF_INLINE rbf_real rbf_wide_decay(rbf_real x)
{
    const rbf_real f = x & 0xFFFFFF;
    rbf_real power = rbf_mul(f, rbf_mul(f, -15886) + 154504) - 927748;
    power = rbf_mul(f, rbf_mul(f, rbf_mul(f, power) + 4029534) - 11629012) + 16777215;
    return rbf_halve(2 * power, (int)(x >> 24) + 1);
}

/* rows += W phi(z) in 32 bits. For each of z a unit has a point, a slope and a value there, of the
 * line sqrt(log2(e)) (z - centre) / width. Its weights follow. */
RBF_KERNEL void rbf_add_wide_units(const rbf_state *s, rbf_work *w, const rbf_real *z)
{
    const rbf_real *unit = RBF(wide_units);
    (void)s;
    for (int j = 0; j < RBF(UNITS); j++) {
        rbf_real distance = 0, phi;
        for (int k = 0; k < RBF(Z); k++, unit += 3) {
            const rbf_real rise = rbf_mul(z[k] - rbf_read(unit), rbf_read(unit + 1));
            const rbf_real gap = rbf_rescale(rise, RBF(STEEPNESS)) + rbf_read(unit + 2);
            distance = rbf_add(distance, rbf_mul(gap, gap));
        }
        phi = rbf_wide_decay(rbf_max(distance, 0));
#if RBF_HAS(LEARNT)
        w->psi[j] = rbf_min(phi >> 8, 0xFFFF);
#endif
        for (int r = 0; r < RBF(ROWS); r++, unit++)
            if (rbf_read(unit))
                w->rows[r] = rbf_add(w->rows[r], rbf_mul(rbf_read(unit), phi));
    }
}

/* Ends the sum of the rows. Where large parts of it cancel, all were stored too small by
 * 2^RBF(HEADROOM), so that none saturates on the way. */
RBF_INLINE void rbf_add_units(const rbf_state *s, rbf_work *w, const rbf_real *z, int moved)
{
    (void)s, (void)moved;
    if (RBF(NARROW))
        rbf_add_narrow_units(s, w, z);
    else
        rbf_add_wide_units(s, w, z);
    for (int r = 0; RBF(HEADROOM) && r < RBF(ROWS); r++)
        w->rows[r] = rbf_rescale(w->rows[r], RBF(HEADROOM));
}
#endif

#if RBF_HAS(LEARNT)
/* a . psi. The units' part of psi is times 2^16, which halves the work. */
RBF_KERNEL rbf_real rbf_dot(const rbf_state *s, const rbf_real *a, const rbf_real *psi)
{
    rbf_real sum = 0;
    (void)s;
    for (int j = 0; j < RBF(UNITS); j++, a++, psi++)
        sum = rbf_clamp(sum + rbf_part(*a, (uint16_t)*psi), 2 * RBF_FAR);
    sum = rbf_clamp(sum + a[0], 2 * RBF_FAR);
    for (int k = 0; k < RBF(LEARNT_TAPS); k++)
        sum = rbf_clamp(sum + rbf_mul(a[1 + k], psi[1 + k]), 2 * RBF_FAR);
    return sum;
}

/* psi . psi, to the 1% that a step size needs. */
RBF_KERNEL rbf_real rbf_energy(const rbf_state *s, const rbf_real *psi)
{
    int32_t sum = 0;
    (void)s;
    for (int j = 0; j < RBF(UNITS); j++, psi++) {
        const uint8_t phi = (uint8_t)((uint16_t)*psi >> 8);
        sum += (uint16_t)((unsigned)phi * phi + phi);
    }
    sum = rbf_min(sum, 3 * RBF_FAR >> 8) * 256 + RBF_REAL(1);
    for (int k = 0; k < RBF(LEARNT_TAPS); k++)
        sum = rbf_min(sum, 3 * RBF_FAR) + rbf_mul(psi[1 + k], psi[1 + k]);
    return sum;
}

/* rbf_part to 1%, from the two highest bytes of a that are in use. */
RBF_TINY int32_t rbf_rough_part(int32_t a, uint16_t fraction)
{
    if (a < -0x800000 || a >= 0x800000)
        return rbf_times_su((int16_t)(a >> 16), fraction);
    if (a != (int16_t)a)
        return rbf_times_su((int16_t)(a >> 8), fraction) >> 8;
    return rbf_times_su((int16_t)a, fraction) >> 16;
}

/* a = keep a + step psi, for keep within 1/256 of 1. */
RBF_KERNEL void rbf_blend(const rbf_state *s, rbf_real *a, rbf_real keep, rbf_real step,
                          const rbf_real *psi)
{
    (void)s;
    for (int j = 0; j < RBF(UNITS); j++, a++, psi++) {
        const uint16_t leak = (uint16_t)(RBF_REAL(1) - keep);
        const rbf_real kept = *a - (rbf_times_su((int16_t)((*a + 0x8000) >> 16), leak) >> 8);
        *a = rbf_add(kept, rbf_rough_part(step, (uint16_t)*psi));
    }
    for (int k = 0; k <= RBF(LEARNT_TAPS); k++)
        a[k] = rbf_add(rbf_mul(keep, a[k]), rbf_mul(step, psi[k]));
}
#endif
