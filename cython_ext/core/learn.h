/* Guarded learning: it needs trusted samples and moving inputs, it is slow unless the trained
 * model has stopped fitting, and it is undone if it does harm. */

#if RBF_HAS(LEARNT)
#define RBF_TRAVEL RBF_REAL(0.3) /* an input has moved when it has gone this many deviations */
#define RBF_AT_REST 128u         /* samples without a move, after which nothing is learnt */
#define RBF_SETTLED 60000u       /* and after which nothing is left to fade */

/* Back to the model as trained. */
RBF_RARE void rbf_forget(rbf_state *s)
{
    rbf_clear(s);
    for (int r = 0; r < RBF(OUTPUTS); r++)
        s->adapted_error[r] = s->trained_error[r];
#if RBF_HAS(COVARIANCE)
    for (int k = 0; k < RBF(COVARIANCE); k++)
        s->covariance[k] = rbf_read(RBF(prior) + k);
#endif
#if RBF_HAS(TWIN_MEMORY)
    for (int k = 0; RBF(TWINS) && k < RBF(MEMORY); k++)
        s->track.memory[k] = s->twins[k];
    rbf_align_twins(s);
#endif
}

/* Takes up changes that were put into `learnt` from elsewhere. They get a head start, so that they
 * are not rolled back on the evidence of the first few samples. */
RBF_INLINE void rbf_resume(rbf_state *s)
{
    rbf_keep(s);
    for (int r = 0; r < RBF(OUTPUTS); r++)
        s->adapted_error[r] = RBF_REAL(-0.125);
}

/* Whether an input has left the place where it last stood. A time series has its outputs instead.
 * Each is smoothed and its slope limited, so that neither noise nor a glitch counts as a move. */
RBF_INLINE int rbf_has_moved(rbf_state *s, int first)
{
    int moved = 0;
    for (int i = 0; i < RBF(EXCITERS); i++) {
        rbf_real *const smooth = s->places + 2 * i, *const anchor = smooth + 1;
        const rbf_real x = s->track.lags[rbf_head(s, i)];
        if (first)
            *smooth = x;
        if (first || s->still == RBF_AT_REST / 2) /* it stands here now */
            *anchor = *smooth;
        *smooth += rbf_clamp(rbf_halve(x - *smooth, 2), RBF_REAL(1. / 8));
        if (rbf_abs(*smooth - *anchor) > RBF_TRAVEL) {
            *anchor = *smooth;
            moved = 1;
        }
    }
    return moved;
}

/* From 1 while the inputs move to 0 at rest. Samples from one operating point would bend the whole
 * model to fit that point, so a plant at rest teaches nothing, and what was learnt since the last
 * move is provisional: it fades over thousands of samples at rest. */
RBF_INLINE rbf_real rbf_excitation(rbf_state *s, int first)
{
    if (rbf_has_moved(s, first)) {
        s->still = 0;
        rbf_keep(s);
    } else if (s->still < RBF_SETTLED && ++s->still > RBF_AT_REST && s->learning) {
        for (int k = 0; k < RBF(LEARNT); k++)
            s->learnt[k] += rbf_halve(s->kept[k] - s->learnt[k], 12);
    }
    if (s->still >= RBF_AT_REST)
        return 0;
    return rbf_min((rbf_real)(RBF_AT_REST - s->still) * RBF_REAL(1. / 64), RBF_REAL(1));
}

/* Whether the adapting model's error is an eighth above the trained one's. At rest it must be far
 * worse, because one operating point says little about the others. An outlier of over half a
 * deviation that only the adapting model sees is its own doing, and is harm at once. */
RBF_INLINE int rbf_does_harm(rbf_state *s, const rbf_work *w, int outlier)
{
    rbf_lane excess = rbf_splat(0);
    for (int r = 0; r < RBF(OUTPUT_ROOM); r += RBF_LANES) {
        const rbf_lane error = RBF_LANE(w->error + r), trained = RBF_LANE(s->trained_error + r);
        const rbf_lane usual = rbf_lane_max(rbf_lane_abs(RBF_LANE(w->trained + r)), trained);
        const rbf_lane wild = rbf_lane_max(usual, rbf_splat(RBF_REAL(1. / 16)));
        const rbf_lane noise = rbf_read_lane(RBF(noise) + r);
        const rbf_lane eighth = rbf_halve(rbf_lane_abs(error), 3);
        rbf_lane adapted = RBF_LANE(s->adapted_error + r);
        if (outlier && rbf_both(rbf_less(rbf_splat(0), adapted), rbf_less(wild, eighth)))
            return 1;
        RBF_LANE(s->adapted_error + r) = adapted = rbf_follow(s, adapted, error);
        excess += adapted - trained - rbf_halve(trained, 3);
        excess = rbf_add(excess, s->still < RBF_AT_REST ? rbf_splat(0) : -2 * noise);
    }
    return rbf_total(excess, RBF(OUTPUTS)) > 0;
}

/* How much output r needs learning: in full when the trained model's error is 2.25 times what it
 * was in training, and a 64th of that while it is under 1.25 times. */
RBF_INLINE rbf_lane rbf_need(const rbf_state *s, int r)
{
    const rbf_lane noise = rbf_read_lane(RBF(noise) + r), low = noise + rbf_halve(noise, 2);
    const rbf_lane ramp = rbf_ramp(RBF_LANE(s->trained_error + r), low, low + noise);
    return rbf_lane_max(ramp, rbf_splat(RBF_REAL(1. / 64)));
}

/* One step on all that learns, with this weight from 0 to 1. Weights and units also leak towards
 * the trained ones, which keeps them bounded. */
RBF_INLINE void rbf_update(rbf_state *s, rbf_work *w, rbf_real weight)
{
    const rbf_real keep = RBF_REAL(1) - rbf_halve(weight, 11);
    const rbf_real *direction = w->psi;
    rbf_real rate;
    for (int r = 0; r < RBF(OUTPUT_ROOM); r += RBF_LANES) {
        const rbf_lane error = rbf_lane_clamp(RBF_LANE(w->error + r), rbf_splat(RBF_REAL(4)));
        RBF_LANE(w->steps + r) = rbf_mul(rbf_mul(weight, rbf_need(s, r)), error);
    }
    if (RBF(GAINS))
        rbf_update_gains(s, w);
#if RBF_HAS(SHIFTS)
    if (RBF(SHIFTS))
        rbf_update_units(s, w, rbf_read(RBF(rates) + RBF_UNIT_RATE), keep, 1);
#endif
#if RBF_HAS(COVARIANCE)
    if (RBF(COVARIANCE)) {
        rate = 1 / rbf_update_covariance(s, w, weight);
        direction = w->direction;
    } else
#endif
        rate = rbf_div(rbf_read(RBF(rates) + RBF_WEIGHT_RATE), rbf_energy(s, w->psi));
    for (int r = 0; r < RBF(OUTPUT_ROOM); r += RBF_LANES)
        RBF_LANE(w->steps + r) = rbf_mul(rate, RBF_LANE(w->steps + r));
    rbf_update_weights(s, w, direction, keep);
}

/* Learns from the sample that has just moved into the lags. Returns the drift status. */
RBF_INLINE int rbf_learn(rbf_state *s, rbf_work *w, int first, int outlier)
{
    const rbf_real weight = rbf_mul(rbf_trust(s), rbf_excitation(s, first));
    int status;
    for (int r = 0; !RBF(TWINS) && r < RBF(OUTPUT_ROOM); r += RBF_LANES) /* shared units */
        RBF_LANE(w->trained + r) = rbf_add(RBF_LANE(w->error + r), RBF_LANE(w->steps + r));
    status = rbf_watch_drift(s, w->trained);
    if (rbf_does_harm(s, w, outlier) && s->learning) {
        rbf_forget(s);
        s->rollbacks++;
    } else if (weight > 0 && s->learning) {
        rbf_update(s, w, weight);
    }
    return status;
}
#endif
