/* The loops over units and matrices in floating point, RBF_LANES values at a time. */

#if RBF_HAS(MATRICES)
/* out += matrix x, for a matrix stored row by row in bands of RBF_LANES rows. */
RBF_INLINE void rbf_affine(rbf_real *out, const rbf_real *matrix, const rbf_real *x, int rows,
                           int columns)
{
    for (int r = 0; r < rows; r += RBF_LANES) {
        rbf_lane sum = RBF_LANE(out + r);
        for (int k = 0; k < columns; k++, matrix += RBF_LANES)
            sum += rbf_read_lane(matrix) * x[k];
        RBF_LANE(out + r) = sum;
    }
}
#endif

#if RBF_HAS(UNITS)
/* z_k - c_jk, for the units in the lanes that start at place `at` of the centres. */
RBF_INLINE rbf_lane rbf_from_centre(const rbf_state *s, rbf_real z, int at, int moved)
{
    rbf_lane gap = z - rbf_read_lane(RBF(centres) + at);
    (void)s, (void)moved;
#if RBF_HAS(SHIFTS)
    if (moved)
        gap -= RBF_LANE(s->learnt + RBF(FIRST_SHIFT) + at);
#endif
    return gap;
}

/* rows += W phi(z). Widths are stored as sharpness = log2(e) / width^2, so phi = 2^-distance. */
RBF_INLINE void rbf_add_units(const rbf_state *s, rbf_work *w, const rbf_real *z, int moved)
{
    const rbf_real *weight = RBF(weights);
    for (int r = 0; r < RBF(ROWS); r++)
        w->sums[r] = rbf_splat(0);
    for (int j = 0, at = 0; j < RBF(UNITS); j += RBF_LANES) {
        rbf_lane distance = rbf_splat(RBF_REAL(-0.0)), phi; /* adding to -0 takes no instruction */
        if (RBF(ONE_WIDTH)) {
            RBF_UNROLL
            for (int k = 0; k < RBF(Z); k++, at += RBF_LANES) {
                const rbf_lane gap = rbf_from_centre(s, z[k], at, moved);
                distance += gap * gap;
            }
            distance *= rbf_read_lane(RBF(sharpness) + j);
        } else {
            RBF_UNROLL
            for (int k = 0; k < RBF(Z); k++, at += RBF_LANES) {
                const rbf_lane gap = rbf_from_centre(s, z[k], at, moved);
                distance += gap * rbf_read_lane(RBF(sharpness) + at) * gap;
            }
        }
#if RBF_HAS(SHIFTS)
        if (moved) {
            const rbf_lane stretch = RBF_REAL(1) + RBF_LANE(s->learnt + RBF(FIRST_STRETCH) + j);
            distance /= stretch * stretch;
            RBF_LANE(w->distances + j) = distance;
        }
#endif
        phi = rbf_decay(distance);
#if RBF_HAS(LEARNT)
        RBF_LANE(w->psi + j) = phi;
#endif
        for (int r = 0; r < RBF(ROWS); r++, weight += RBF_LANES)
            w->sums[r] += rbf_read_lane(weight) * phi;
    }
    for (int r = 0; r < RBF(ROWS); r++)
        w->rows[r] += rbf_sum(w->sums[r]);
}
#endif

#if RBF_HAS(LEARNT)
/* a . b, over vectors laid out like psi. */
RBF_INLINE rbf_real rbf_dot(const rbf_state *s, const rbf_real *a, const rbf_real *b)
{
    rbf_lane lanes = rbf_splat(0);
    rbf_real rest = 0;
    int j = 0;
    (void)s;
    for (; j < RBF(UNITS); j += RBF_LANES)
        lanes += RBF_LANE(a + j) * RBF_LANE(b + j);
    for (; j <= RBF(UNITS) + RBF(LEARNT_TAPS); j++)
        rest += a[j] * b[j];
    return rbf_sum(lanes) + rest;
}

RBF_INLINE rbf_real rbf_energy(const rbf_state *s, const rbf_real *psi)
{
    return rbf_dot(s, psi, psi);
}

/* a = keep a + step b, over vectors laid out like psi. */
RBF_INLINE void rbf_blend(const rbf_state *s, rbf_real *a, rbf_real keep, rbf_real step,
                          const rbf_real *b)
{
    int j = 0;
    (void)s;
    for (; j < RBF(UNITS); j += RBF_LANES)
        RBF_LANE(a + j) = keep * RBF_LANE(a + j) + step * RBF_LANE(b + j);
    for (; j <= RBF(UNITS) + RBF(LEARNT_TAPS); j++)
        a[j] = keep * a[j] + step * b[j];
}
#endif
