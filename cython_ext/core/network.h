/* The model's equations: from the lags to [y_hat(t), s(t+1)], on scaled signals. */

/* v(t), from the past of the signals and from one model's own memory. */
RBF_INLINE void rbf_gather(const rbf_state *s, rbf_work *w, const rbf_real *lags,
                           const rbf_real *memory)
{
    int k = 0;
    (void)s, (void)memory;
#if RBF_HAS(LANES)
    if (RBF_IN_PLACE) {
        w->v = (rbf_real *)lags, w->in_place = 1;
        return;
    }
#endif
    RBF_UNROLL
    for (; k < RBF(SIGNAL_TAPS); k++)
        w->v[k] = lags[rbf_read_index(RBF(sources) + k)];
#if RBF_HAS(LANES)
    if (w->v + k == memory) /* see rbf_look */
        return;
#endif
    for (; RBF(MEMORY) && k < RBF(TAPS); k++)
        w->v[k] = memory[rbf_read_index(RBF(sources) + k)];
}

#if RBF_HAS(GAINS)
/* Applies the changes of gain and offset, a pair for each input, to the input taps. */
RBF_INLINE void rbf_apply_gains(const rbf_state *s, rbf_work *w, const rbf_real *gains)
{
    (void)s;
    for (int k = RBF(OUTPUT_TAPS); k < RBF(SIGNAL_TAPS); k++) {
        const rbf_real *pair = gains + 2 * rbf_read_index(RBF(tap_inputs) + (k - RBF(OUTPUT_TAPS)));
        w->v[k] = rbf_clamp(w->v[k] + rbf_mul(pair[0], w->v[k]) + pair[1], RBF_FAR);
    }
}
#endif

#if RBF_HAS(UNITS)
/* What the units read, once rbf_project has made it. */
RBF_INLINE const rbf_real *rbf_z(const rbf_state *s, const rbf_work *w)
{
    (void)s;
    if (RBF(Z_ROOM))
        return w->z;
    return w->v;
}

/* z = P v, or some of v. */
RBF_INLINE const rbf_real *rbf_project(const rbf_state *s, rbf_work *w)
{
    (void)s;
    if (RBF(PROJECTED)) {
        for (int k = 0; k < RBF(Z_ROOM); k += RBF_LANES)
            RBF_LANE(w->z + k) = rbf_splat(0);
        rbf_affine(w->z, RBF(projection), w->v, RBF(Z_ROOM), RBF(TAPS));
    }
    if (RBF(PICKED))
        for (int k = 0; k < RBF(Z); k++)
            w->z[k] = w->v[rbf_read_index(RBF(subset) + k)];
    return rbf_z(s, w);
}
#endif

#if RBF_HAS(TERMS)
/* rows += G p(v). Each term is stored as its degree and then the places of its factors. */
RBF_INLINE void rbf_add_terms(const rbf_state *s, rbf_work *w)
{
    const rbf_index *term = RBF(terms);
    (void)s;
    for (int i = 0; i < RBF(TERMS); i++) {
        int degree = rbf_read_index(term++);
        rbf_real product = w->v[rbf_read_index(term++)];
        while (--degree > 0)
            product = rbf_clamp(rbf_mul(product, w->v[rbf_read_index(term++)]), RBF_FAR);
        w->factors[i] = product;
    }
    rbf_affine(w->rows, RBF(term_weights), w->factors, RBF(ROWS), RBF(TERMS));
}
#endif

/* rows = b + A v + G p(v) + W phi, with the centres and widths as learnt if `moved`. */
RBF_INLINE void rbf_network(const rbf_state *s, rbf_work *w, int moved)
{
    (void)s, (void)moved;
    for (int r = 0; r < RBF(ROW_ROOM); r += RBF_LANES)
        RBF_LANE(w->rows + r) = rbf_read_lane(RBF(bias) + r);
    if (RBF(LINEAR))
        rbf_affine(w->rows, RBF(linear), w->v, RBF(ROW_ROOM), RBF(TAPS));
    if (RBF(TERMS))
        rbf_add_terms(s, w);
    if (RBF(UNITS))
        rbf_add_units(s, w, rbf_project(s, w), moved);
}

#if RBF_HAS(LEARNT)
/* After rbf_network, adds what the learnt changes to the weights give each output, and leaves that
 * in `steps`. Leaves the regressors in psi. */
RBF_INLINE void rbf_add_changes(const rbf_state *s, rbf_work *w)
{
    RBF_LANE(w->psi + RBF(UNITS)) = rbf_leading(rbf_splat(RBF_REAL(1)), 1);
    for (int k = 0; k < RBF(LEARNT_TAPS); k++)
        w->psi[RBF(UNITS) + 1 + k] = w->v[RBF(OUTPUT_TAPS) + k];
    for (int r = 0; r < RBF(OUTPUT_ROOM); r += RBF_LANES) {
        const rbf_real *changes = s->learnt + r * RBF(REGRESSORS);
        RBF_LANE(w->steps + r) = rbf_lane_dot(s, changes, w->psi, RBF(OUTPUTS) - r);
        RBF_LANE(w->rows + r) = rbf_add(RBF_LANE(w->rows + r), RBF_LANE(w->steps + r));
    }
}
#endif
