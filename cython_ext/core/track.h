/* One sample through the model: scaling in and out, warming up, and moving the lags on. */

#if RBF_HAS(MEMORY)
#define RBF_MEMORY_OF(track) ((track)->memory)
#else
#define RBF_MEMORY_OF(track) ((track)->lags) /* never read */
#endif

/* Where signal i's newest value stands in the lags. Signals are the inputs, then the outputs. */
RBF_TINY int rbf_head(const rbf_state *s, int i)
{
    (void)s;
    return rbf_read_index(RBF(heads) + i);
}

/* What output r is measured from: its last value if it integrates, or else 0. */
RBF_INLINE rbf_value_lane rbf_base(const rbf_state *s, const rbf_track *t, int r)
{
    (void)s, (void)t, (void)r;
    if (RBF(INTEGRATORS))
        return rbf_load(t->level + r, RBF(OUTPUTS) - r);
    return rbf_splat(0);
}

#if RBF_HAS(INTEGRATORS)
RBF_INLINE void rbf_set_base(const rbf_state *s, rbf_track *t, int r, rbf_value y)
{
    (void)s;
    if (rbf_read_index(RBF(integrating) + r))
        t->level[r] = rbf_clamp(y, RBF_VALUE_FAR);
}
#endif

/* Signal i on the model's scale, measured from `base`. */
RBF_INLINE rbf_lane rbf_scaled(const rbf_state *s, int i, rbf_value_lane x, rbf_value_lane base)
{
    const rbf_value *scaling = RBF(scaling) + RBF_SCALING * i * RBF_LANES;
    (void)s;
    return rbf_lane_clamp(rbf_scale_in(x, base, scaling), rbf_splat(RBF_FAR));
}

/* Whether x is outside the range that signal i had in training. */
RBF_INLINE int rbf_outside(const rbf_state *s, int i, rbf_value_lane x)
{
    const rbf_value *range = RBF(ranges) + 2 * i * RBF_LANES;
    (void)s;
    return rbf_beyond(x, rbf_read_value_lane(range), rbf_read_value_lane(range + RBF_LANES));
}

/* Output r's prediction on the user's scale. Clipping it to its limits also changes its row. */
RBF_INLINE rbf_value_lane rbf_prediction(const rbf_state *s, const rbf_track *t, rbf_work *w, int r)
{
    const rbf_value_lane base = rbf_base(s, t, r);
    const rbf_value *scaling = RBF(scaling) + RBF_SCALING * (RBF(INPUTS) + r) * RBF_LANES;
    const rbf_value_lane y = rbf_scale_out(RBF_LANE(w->rows + r), base, scaling);
    if (RBF(LIMITED)) {
        const rbf_value_lane low = rbf_read_value_lane(RBF(limits) + 2 * r);
        const rbf_value_lane high = rbf_read_value_lane(RBF(limits) + 2 * r + RBF_LANES);
        const int clipped = rbf_beyond(y, low, high);
        if (clipped) {
            const rbf_value_lane limit = rbf_pick(rbf_less(y, low), low, high);
            const rbf_lane row = rbf_scaled(s, RBF(INPUTS) + r, limit, base);
            RBF_LANE(w->rows + r) = rbf_merge(clipped, row, RBF_LANE(w->rows + r));
            return rbf_merge(clipped, limit, y);
        }
    }
    return y;
}

/* Starts a track as if every signal had always stood at its first value. */
RBF_RARE void rbf_prime(const rbf_state *s, rbf_track *t, const rbf_value *y)
{
    for (int r = 0; r < RBF(OUTPUTS); r++) {
        const int known = y && !rbf_missing(y + r), i = RBF(INPUTS) + r;
        if (RBF(INTEGRATORS))
            rbf_set_base(s, t, r, known ? y[r] : 0);
        t->lags[rbf_head(s, i)] =
            known ? rbf_first(rbf_scaled(s, i, rbf_splat(y[r]), rbf_base(s, t, r))) : 0;
    }
    for (int i = 0; i < RBF(INPUTS) + RBF(OUTPUTS); i++)
        for (int k = rbf_head(s, i) + 1; k < rbf_head(s, i + 1); k++)
            t->lags[k] = t->lags[rbf_head(s, i)];
    for (int k = 0; k < RBF(MEMORY); k++)
        t->memory[k] = 0;
}

/* Takes u(t) into the lags; without it the input is held. Returns the status so far. */
RBF_INLINE int rbf_take(const rbf_state *s, rbf_track *t, const rbf_value *u, const rbf_value *y)
{
    int status = t->seen < RBF(WARMUP) ? RBF_WARMING_UP : 0;
    for (int i = 0; u && i < RBF(INPUTS); i++) {
        if (rbf_missing(u + i)) {
            status |= RBF_MISSING;
        } else {
            status |= rbf_for_first(rbf_outside(s, i, rbf_splat(u[i]))) ? RBF_OUT_OF_RANGE : 0;
            t->lags[rbf_head(s, i)] = rbf_first(rbf_scaled(s, i, rbf_splat(u[i]), rbf_splat(0)));
        }
    }
    for (int r = 0; y && r < RBF(OUTPUT_ROOM); r += RBF_LANES) {
        const rbf_value_lane value = rbf_load(y + r, RBF(OUTPUTS) - r);
        const int missing = rbf_lane_missing(y + r, RBF(OUTPUTS) - r);
        const int outside = rbf_outside(s, RBF(INPUTS) + r, value);
        status |= missing ? RBF_MISSING : 0;
        status |= rbf_unless(missing, outside) ? RBF_OUT_OF_RANGE : 0;
    }
    if (t->seen == 0)
        rbf_prime(s, t, y);
    return status;
}

/* Output r on the model's scale. The prediction bridges one that is absent or missing. */
RBF_INLINE rbf_lane rbf_measured(const rbf_state *s, const rbf_track *t, const rbf_work *w,
                                 const rbf_value *y, int r)
{
    const rbf_lane bridge = rbf_lane_clamp(RBF_LANE(w->rows + r), rbf_splat(RBF_FAR));
    if (y) {
        const int missing = rbf_lane_missing(y + r, RBF(OUTPUTS) - r);
        const rbf_value_lane value = rbf_load(y + r, RBF(OUTPUTS) - r), base = rbf_base(s, t, r);
        return rbf_pick(missing, bridge, rbf_scaled(s, RBF(INPUTS) + r, value, base));
    }
    return bridge;
}

/* Output r's residual, before its clamp. */
RBF_TINY rbf_lane rbf_error(const rbf_state *s, const rbf_work *w, rbf_lane measured, int r)
{
    (void)s;
    return rbf_leading(measured - RBF_LANE(w->rows + r), RBF(OUTPUTS) - r);
}

/* Predicts y(t), and only then compares the prediction with y. */
RBF_INLINE void rbf_look(const rbf_state *s, const rbf_track *t, rbf_work *w, const rbf_value *y,
                         rbf_value *y_hat)
{
#if RBF_HAS(LANES)
    /* If v ends with the memory as it lies, and is not read once that moves on, they overlap. */
    if (RBF(MEMORY) && RBF(MEMORY_IN_ORDER) && RBF_NEVER(SHIFTS))
        w->v = t->memory - RBF(SIGNAL_TAPS);
#endif
    rbf_gather(s, w, t->lags, RBF_MEMORY_OF(t));
    if (RBF(GAINS))
        rbf_apply_gains(s, w, s->learnt + RBF(FIRST_GAIN));
    rbf_network(s, w, RBF(SHIFTS) > 0);
    if (RBF(LEARNT))
        rbf_add_changes(s, w);

    for (int r = 0; r < RBF(OUTPUT_ROOM); r += RBF_LANES) {
        rbf_store(y_hat + r, RBF(OUTPUTS) - r, rbf_prediction(s, t, w, r));
        RBF_LANE(w->measured + r) = rbf_measured(s, t, w, y, r);
        RBF_LANE(w->error + r) = rbf_error(s, w, RBF_LANE(w->measured + r), r);
    }
}

/* Moves every value one place back. The caller then writes each signal's newest. */
RBF_INLINE void rbf_shift(rbf_real *values, int count)
{
    rbf_real carried = values[0];
    RBF_UNROLL
    for (int k = 1; k < count; k++) {
        const rbf_real next = values[k];
        values[k] = carried;
        carried = next;
    }
}

#if RBF_HAS(MEMORY)
/* Stores one model's clamped residuals (none unless `warm`) and its next hidden state. */
RBF_INLINE void rbf_remember(const rbf_state *s, rbf_real *memory, const rbf_real *rows,
                             const rbf_real *error, int warm)
{
    const int past = RBF(MEMORY) - RBF(STATES);
    (void)s;
    if (RBF(RESIDUAL_LAGS)) {
        rbf_shift(memory, past);
        for (int r = 0; r < RBF(OUTPUTS); r++)
            memory[r * RBF(RESIDUAL_LAGS)] =
                warm ? rbf_clamp(error[r], rbf_read(RBF(bounds) + r)) : 0;
    }
    for (int k = 0; k < RBF(STATES); k++)
        memory[past + k] = rows[RBF(OUTPUTS) + k];
}
#endif

#if RBF_HAS(START)
/* Works the hidden state out from the first samples, with gains fitted for each of them. */
RBF_RARE void rbf_correct_state(const rbf_state *s, const rbf_track *t, rbf_work *w)
{
    const int columns = 1 + RBF(INPUTS) + 2 * RBF(OUTPUTS);
    w->factors[0] = RBF_REAL(1);
    for (int i = 0; i < RBF(INPUTS); i++)
        w->factors[1 + i] = t->lags[rbf_head(s, i)];
    for (int r = 0; r < RBF(OUTPUTS); r++) {
        w->factors[1 + RBF(INPUTS) + r] = w->measured[r];
        w->factors[1 + RBF(INPUTS) + RBF(OUTPUTS) + r] = w->error[r];
    }
    rbf_affine(w->rows + RBF(OUTPUTS), RBF(start) + t->seen * RBF(START_STRIDE), w->factors,
               RBF(STATES), columns);
}
#endif

/* Ends the sample: moves the lags and the memory on. */
RBF_INLINE void rbf_move_on(const rbf_state *s, rbf_track *t, rbf_work *w, const rbf_value *y,
                            const rbf_value *y_hat)
{
    int counts = t->seen <= RBF(WARMUP);
    (void)y, (void)y_hat;
    if (RBF(START) && y && t->seen < RBF(START))
        rbf_correct_state(s, t, w);
    if (RBF(MEMORY))
        rbf_remember(s, t->memory, w->rows, w->error, y && t->seen >= RBF(WARMUP));
#if RBF_HAS(LANES)
    rbf_slide(s, t);
#else
    rbf_shift(t->lags, RBF(LAGS));
#endif
    for (int i = 0; i < RBF(INPUTS); i++) /* the input stays until a new one comes */
        t->lags[rbf_head(s, i)] = t->lags[rbf_head(s, i) + 1];
    for (int r = 0; r < RBF(OUTPUTS); r++)
        t->lags[rbf_head(s, RBF(INPUTS) + r)] = w->measured[r];
    for (int r = 0; RBF(INTEGRATORS) && r < RBF(OUTPUTS); r++) {
        const int known = y && !rbf_missing(y + r);
        rbf_set_base(s, t, r, known ? y[r] : y_hat[r]);
        if (y && !known && t->seen == 0) /* a level cannot be guessed: wait for one */
            counts = 0;
    }
    t->seen += counts;
}

/* One sample without learning. Returns its status. */
RBF_INLINE int rbf_advance(const rbf_state *s, rbf_track *t, rbf_work *w, const rbf_value *u,
                           const rbf_value *y, rbf_value *y_hat)
{
    const int status = rbf_take(s, t, u, y);
    rbf_look(s, t, w, y, y_hat);
    rbf_move_on(s, t, w, y, y_hat);
    return status;
}
