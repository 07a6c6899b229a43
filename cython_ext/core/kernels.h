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
RBF_INLINE rbf_lane rbf_from_centre(const rbf_state *s, rbf_real z, rbf_place at, int moved)
{
    rbf_lane gap = z - rbf_read_lane(RBF(centres) + at);
    (void)s, (void)moved;
#if RBF_HAS(HOST)
    if (moved == RBF_WHOLLY)
        gap = rbf_splat(z);
#endif
#if RBF_HAS(SHIFTS)
    if (moved)
        gap -= RBF_LANE(s->learnt + RBF(FIRST_SHIFT) + at);
#endif
    return gap;
}

#if RBF_HAS(SHIFTS)
/* Unit j's width as trained, over its width as learnt. */
RBF_INLINE rbf_lane rbf_shrink(const rbf_state *s, int j)
{
    return RBF_REAL(1) / (RBF_REAL(1) + RBF_LANE(s->learnt + RBF(FIRST_STRETCH) + j));
}
#endif

/* One term of a distance. A unit of one width has its sharpness applied to their sum instead. */
RBF_TINY rbf_lane rbf_square(const rbf_state *s, rbf_real z, rbf_place at, int moved, int one_width)
{
    const rbf_lane gap = rbf_from_centre(s, z, at, moved);
    if (one_width)
        return gap * gap;
    return gap * rbf_read_lane(RBF(sharpness) + at) * gap;
}

/* phi_j from the sum of its terms. Sharpness is log2(e) / width^2, so phi = 2^-distance. */
RBF_TINY rbf_lane rbf_activation(const rbf_state *s, rbf_work *w, rbf_lane distance, int j,
                                 int moved)
{
    rbf_lane phi;
    (void)s, (void)w, (void)j, (void)moved;
    if (RBF(ONE_WIDTH))
        distance *= rbf_read_lane(RBF(sharpness) + j);
#if RBF_HAS(SHIFTS)
    if (moved) {
        const rbf_lane shrink = rbf_shrink(s, j);
        distance *= shrink * shrink;
        RBF_LANE(w->distances + j) = distance;
    }
#endif
    phi = rbf_decay(distance);
#if RBF_HAS(LEARNT)
    RBF_LANE(w->psi + j) = phi;
#endif
    return phi;
}

#if RBF_HAS(LANES)
#include "tiles.h"
#else
/* rows += W phi(z). */
RBF_INLINE void rbf_add_units(const rbf_state *s, rbf_work *w, const rbf_real *z, int moved)
{
    const rbf_real *weight = RBF(weights);
    for (int r = 0; r < RBF(ROWS); r++)
        w->sums[r] = 0;
    for (int j = 0, at = 0; j < RBF(UNITS); j++) {
        rbf_real distance = RBF_REAL(-0.0), phi; /* adding to -0 takes no instruction */
        RBF_UNROLL
        for (int k = 0; k < RBF(Z); k++, at++)
            distance += rbf_square(s, z[k], at, moved, RBF(ONE_WIDTH));
        phi = rbf_activation(s, w, distance, j, moved);
        for (int r = 0; r < RBF(ROWS); r++, weight++)
            w->sums[r] += rbf_read(weight) * phi;
    }
    for (int r = 0; r < RBF(ROWS); r++)
        w->rows[r] += w->sums[r];
}
#endif
#endif

#if RBF_HAS(LEARNT)
/* a . b, over vectors laid out like psi. */
RBF_INLINE rbf_real rbf_dot(const rbf_state *s, const rbf_real *a, const rbf_real *b)
{
    rbf_lane sum = rbf_splat(0);
    (void)s;
    for (int j = 0; j < RBF(REGRESSORS); j += RBF_LANES)
        sum += RBF_LANE(a + j) * RBF_LANE(b + j);
    return rbf_sum(sum);
}

RBF_INLINE rbf_real rbf_energy(const rbf_state *s, const rbf_real *psi)
{
    return rbf_dot(s, psi, psi);
}

/* a = keep a + step b, over vectors laid out like psi. */
RBF_INLINE void rbf_blend(const rbf_state *s, rbf_real *a, rbf_real keep, rbf_real step,
                          const rbf_real *b)
{
    (void)s;
    for (int j = 0; j < RBF(REGRESSORS); j += RBF_LANES)
        RBF_LANE(a + j) = keep * RBF_LANE(a + j) + step * RBF_LANE(b + j);
}
#endif
