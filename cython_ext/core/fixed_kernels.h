/* The loops over units and matrices in fixed point. The matrices carry the feedback, so they keep
 * 32 bits; the units make do with 16. The exporter's choice of scales rules out overflow. */

#if RBF_HAS(MATRICES)
/* out += matrix x, for a matrix stored row by row, times 2^RBF(MATRIX_BITS). */
RBF_RARE void rbf_affine(const rbf_state *s, rbf_real *out, const rbf_real *matrix,
                         const rbf_real *x, int rows, int columns)
{
    (void)s;
    for (int r = 0; r < rows; r++) {
        int64_t sum = (int64_t)1 << (RBF(MATRIX_BITS) - 1);
        for (int k = 0; k < columns; k++, matrix++)
            sum += (int64_t)rbf_read(matrix) * x[k];
        sum = (sum >> RBF(MATRIX_BITS)) + out[r];
        out[r] = sum > RBF_FAR ? RBF_FAR : sum < -RBF_FAR ? -RBF_FAR : (rbf_real)sum;
    }
}
#endif

#if RBF_HAS(UNITS)
#define RBF_OUT_OF_REACH 0x100000u /* a distance of 16, from where phi rounds to 0 */

/* Unit j's distance from z, times 2^16. Its one width is stored as m and n, where
 * log2(e) / width^2 is m / 2^n. */
RBF_INLINE uint32_t rbf_round_distance(const rbf_state *s, const int16_t *z, int j)
{
    const int16_t *centre = RBF(centres) + j * RBF(Z);
    const uint16_t *sharpness = RBF(sharpness) + 2 * j;
    uint32_t sum = 0;
    uint16_t m;
    (void)s;
    RBF_UNROLL
    for (int k = 0; k < RBF(Z); k++) {
        const int gap = z[k] - RBF_FROM_FLASH(word, centre + k);
        sum += rbf_square(gap);
    }
    m = RBF_FROM_FLASH(word, sharpness);
    sum = rbf_times_uu((uint16_t)(sum >> 16), m) + (rbf_times_uu((uint16_t)sum, m) >> 16);
    return sum >> (uint8_t)RBF_FROM_FLASH(word, sharpness + 1);
}

/* The same for a width per tap. Each (z - centre) / width is stored as a straight line in z, so
 * a very wide unit may have its centre far outside the range of z. */
RBF_INLINE uint32_t rbf_oval_distance(const rbf_state *s, const int16_t *z, int j)
{
    const int16_t *slope = RBF(slopes) + j * RBF(Z);
    const int32_t *intercept = RBF(intercepts) + j * RBF(Z);
    uint32_t sum = 0;
    (void)s;
    RBF_UNROLL
    for (int k = 0; k < RBF(Z); k++) {
        const int32_t line = rbf_times_ss(z[k], RBF_FROM_FLASH(word, slope + k));
        const int32_t gap = (line + RBF_FROM_FLASH(dword, intercept + k)) >> RBF(SLOPE_BITS);
        if (gap != (int16_t)gap || sum >= RBF_OUT_OF_REACH << 10)
            return RBF_OUT_OF_REACH;
        sum += rbf_square((int)gap);
    }
    return sum >> 10;
}

/* rows += W phi(z). Each row of weights has a scale of its own, and its sum starts from less its
 * usual value, which the bias makes up for. */
RBF_INLINE void rbf_add_units(const rbf_state *s, rbf_work *w, const rbf_real *z, int moved)
{
    const int16_t *weight = RBF(weights);
    (void)s, (void)moved;
    for (int k = 0; k < RBF(Z); k++)
        w->narrow[k] = (int16_t)rbf_clamp(((z[k] >> (RBF(Z_SHIFT) - 1)) + 1) >> 1, RBF(Z_REACH));
    for (int r = 0; r < RBF(ROWS); r++)
        w->sums[r] = rbf_read(RBF(row_scaling) + 2 * r);
    for (int j = 0; j < RBF(UNITS); j++) {
        uint32_t distance;
        uint16_t phi;
        if (RBF(ONE_WIDTH))
            distance = rbf_round_distance(s, w->narrow, j);
        else
            distance = rbf_oval_distance(s, w->narrow, j);
        phi = distance < RBF_OUT_OF_REACH ? rbf_decay(distance) : 0;
#if RBF_HAS(LEARNT)
        w->psi[j] = (rbf_real)phi << 8;
#endif
        for (int r = 0; r < RBF(ROWS); r++, weight++)
            w->sums[r] += rbf_times_su(RBF_FROM_FLASH(word, weight), phi) >> 8;
    }
    for (int r = 0; r < RBF(ROWS); r++) {
        const int shift = (int)rbf_read(RBF(row_scaling) + 2 * r + 1);
        w->rows[r] = rbf_add(w->rows[r], rbf_rescale(w->sums[r], shift));
    }
}
#endif

#if RBF_HAS(LEARNT)
/* a . psi. The units' part of psi has only 16 bits, which halves the work. */
RBF_RARE rbf_real rbf_dot(const rbf_state *s, const rbf_real *a, const rbf_real *psi)
{
    rbf_real sum = 0;
    (void)s;
    for (int j = 0; j < RBF(UNITS); j++, a++, psi++)
        sum = rbf_clamp(sum + rbf_part(*a, (uint16_t)(*psi >> 8)), 2 * RBF_FAR);
    for (int k = 0; k <= RBF(LEARNT_TAPS); k++)
        sum = rbf_clamp(sum + rbf_mul(a[k], psi[k]), 2 * RBF_FAR);
    return sum;
}

/* psi . psi, to the 16 bits that a step size needs. */
RBF_INLINE rbf_real rbf_energy(const rbf_state *s, const rbf_real *psi)
{
    int32_t units = 0;
    rbf_real sum;
    (void)s;
    for (int j = 0; j < RBF(UNITS); j++, psi++)
        units += (uint16_t)(rbf_times_uu((uint16_t)(*psi >> 8), (uint16_t)(*psi >> 8)) >> 16);
    sum = rbf_min(units, RBF_FAR >> 6) * 256 + RBF_REAL(1);
    for (int k = 1; k <= RBF(LEARNT_TAPS); k++)
        sum = rbf_min(sum, 3 * RBF_FAR) + rbf_mul(psi[k], psi[k]);
    return sum;
}

/* a = keep a + step psi, for keep within 1/256 of 1. */
RBF_INLINE void rbf_blend(const rbf_state *s, rbf_real *a, rbf_real keep, rbf_real step,
                          const rbf_real *psi)
{
    const uint16_t leak = (uint16_t)rbf_min(RBF_REAL(1) - keep, 0xFFFF);
    (void)s;
    for (int j = 0; j <= RBF(UNITS) + RBF(LEARNT_TAPS); j++) {
        const rbf_real gain =
            j < RBF(UNITS) ? rbf_part(step, (uint16_t)(psi[j] >> 8)) : rbf_mul(step, psi[j]);
        a[j] = rbf_add(a[j], gain - ((rbf_part(a[j], leak) + 128) >> 8));
    }
}
#endif
