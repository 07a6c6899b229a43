/* Host-only shim: the loop over units of core/kernels.h, in the order that suits a large CPU.
 *
 * A band is the units in one set of lanes. A tile is up to 4 bands, whose sums are independent and
 * so overlap in time. z is read last to first, because it starts with the newest output, which is
 * all that a free run has to wait for.
 */
#define RBF_TILE 4
#define RBF_EACH_BAND(b) _Pragma("GCC unroll 4") for (int b = 0; b < bands; b++)

/* The sum of the terms of the distance, for each band from unit j on. */
RBF_INLINE void rbf_sum_squares(const rbf_state *s, const rbf_work *w, const rbf_real *z, int j,
                                int bands, int moved, int one_width, rbf_lane *sums)
{
    const rbf_place first = j * RBF(Z), band = RBF(Z) * RBF_LANES;
    rbf_place k = RBF(Z) - 1;
    rbf_lane others[RBF_TILE];
#define RBF_TERM(k, b)                                                                         \
    rbf_square(s, z[w->in_place ? RBF(sources)[k] : (k)], first + (b) * band + (k) * RBF_LANES, \
               moved, one_width)
    RBF_EACH_BAND(b) sums[b] = others[b] = rbf_splat(0);
    if (bands < RBF_TILE && k > 4) { /* too few sums to keep the CPU busy, so each is split */
        for (; k > 1; k -= 2)
            RBF_EACH_BAND(b) others[b] += RBF_TERM(k, b), sums[b] += RBF_TERM(k - 1, b);
        RBF_EACH_BAND(b) sums[b] += others[b];
    }
    for (; k > 0; k--)
        RBF_EACH_BAND(b) sums[b] += RBF_TERM(k, b);
    RBF_EACH_BAND(b) sums[b] += RBF_TERM(0, b);
}

RBF_INLINE void rbf_add_tile(const rbf_state *s, rbf_work *w, const rbf_real *z, int moved, int j,
                             int bands)
{
    rbf_lane sums[RBF_TILE], phi[RBF_TILE];
    if (!RBF(ONE_WIDTH)) /* the usual cases each get a loop with no test inside */
        rbf_sum_squares(s, w, z, j, bands, moved, 0, sums);
    else if (moved == RBF_WHOLLY)
        rbf_sum_squares(s, w, z, j, bands, RBF_WHOLLY, 1, sums);
    else if (moved)
        rbf_sum_squares(s, w, z, j, bands, 1, 1, sums);
    else
        rbf_sum_squares(s, w, z, j, bands, 0, 1, sums);
    RBF_EACH_BAND(b) phi[b] = rbf_activation(s, w, sums[b], j + b * RBF_LANES, moved);
    for (int r = 0; r < RBF(ROW_ROOM); r += RBF_LANES) {
        const rbf_real *weights = RBF(weights) + j * RBF(ROWS) + r * RBF_LANES;
        RBF_LANE(w->rows + r) += rbf_dots(weights, RBF_LANES, RBF(ROWS) * RBF_LANES,
                                          (rbf_real *)phi, bands * RBF_LANES, RBF(ROWS) - r);
    }
}

/* rows += W phi(z). */
RBF_INLINE void rbf_add_units(const rbf_state *s, rbf_work *w, const rbf_real *z, int moved)
{
    int j = 0;
    for (; j + RBF_TILE * RBF_LANES <= RBF(UNITS); j += RBF_TILE * RBF_LANES)
        rbf_add_tile(s, w, z, moved, j, RBF_TILE);
    if (RBF(UNITS) & 2 * RBF_LANES)
        rbf_add_tile(s, w, z, moved, j, 2);
    if (RBF(UNITS) & RBF_LANES)
        rbf_add_tile(s, w, z, moved, RBF(UNITS) - RBF_LANES, 1);
}
