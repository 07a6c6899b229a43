/* Guarded learning: it needs trusted samples and moving inputs, it is slow unless the trained
 * model has stopped fitting, and it is undone if it does harm. */

#if RBF_HAS(LEARNT)
#define RBF_AT_REST RBF_REAL(0.12) /* inputs that stray less, in deviations, teach nothing */
#define RBF_WORSE RBF_REAL(1.1)    /* an error this many times the trained model's rolls back */

/* Back to the model as trained. */
RBF_RARE void rbf_forget(rbf_state *s)
{
    for (int k = 0; k < RBF(LEARNT); k++)
        s->learnt[k] = 0;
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

/* From 0 for a plant at rest to 1 when its inputs move. A time series has its outputs instead.
 * Samples from one operating point would bend the whole model to fit that point. */
RBF_INLINE rbf_real rbf_excitation(rbf_state *s, int first)
{
    const rbf_real trust = rbf_trust(s);
    rbf_real stray = 0;
    for (int i = 0; i < RBF(EXCITERS); i++) {
        const rbf_real x = rbf_clamp(s->track.lags[rbf_head(s, i)], RBF_REAL(8));
        s->usual[i] = first ? x : rbf_follow(s->usual[i], x, RBF_FAST);
        stray = rbf_max(stray, rbf_abs(x - s->usual[i]));
    }
    s->activity = rbf_follow(s->activity, rbf_mul(trust, stray), RBF_REAL(1. / 8));
    return rbf_ramp(s->activity, RBF_AT_REST, 2 * RBF_AT_REST);
}

/* Whether the adapting model does worse than the trained one. At rest it must be far worse,
 * because one operating point says little about the others. */
RBF_INLINE int rbf_does_harm(rbf_state *s, const rbf_work *w, rbf_real excitation)
{
    const rbf_real weight = rbf_mul(rbf_trust(s), RBF_SLOW);
    int worse = 0;
    for (int r = 0; r < RBF(OUTPUTS); r++) {
        const rbf_real noise = rbf_read(RBF(noise) + r);
        const rbf_real slack = rbf_mul(RBF_REAL(2.02) - 2 * excitation, noise);
        s->adapted_error[r] = rbf_follow(s->adapted_error[r], rbf_abs(w->error[r]), weight);
        worse |= s->adapted_error[r] > rbf_mul(RBF_WORSE, s->trained_error[r]) + slack;
    }
    return worse;
}

/* One step on all that learns, with this weight from 0 to 1. */
RBF_INLINE void rbf_update(rbf_state *s, rbf_work *w, rbf_real weight)
{
    const rbf_real keep = RBF_REAL(1) - rbf_mul(weight, rbf_read(RBF(rates) + RBF_LEAK));
    const rbf_real *direction = w->psi;
    rbf_real rate;
    for (int r = 0; r < RBF(OUTPUTS); r++) {
        const rbf_real noise = rbf_read(RBF(noise) + r);
        const rbf_real misfit = rbf_ramp(s->trained_error[r], rbf_mul(rbf_read(RBF(rates) + RBF_MISFIT), noise),
                                         rbf_mul(rbf_read(RBF(rates) + RBF_FULL), noise));
        const rbf_real need = rbf_max(misfit, rbf_read(RBF(rates) + RBF_IDLE));
        w->steps[r] = rbf_mul(rbf_mul(weight, need), rbf_clamp(w->error[r], RBF_REAL(4)));
    }
#if RBF_HAS(GAINS)
    if (RBF(GAINS))
        rbf_update_gains(s, w, RBF_REAL(1));
#endif
#if RBF_HAS(SHIFTS)
    if (RBF(SHIFTS))
        rbf_update_units(s, w, rbf_read(RBF(rates) + RBF_UNIT_RATE), keep);
#endif
#if RBF_HAS(COVARIANCE)
    if (RBF(COVARIANCE)) {
        rate = 1 / rbf_update_covariance(s, w, weight);
        direction = w->direction;
    } else
#endif
        rate = rbf_div(rbf_read(RBF(rates) + RBF_WEIGHT_RATE), rbf_dot(s, w->psi, w->psi));
    for (int r = 0; r < RBF(OUTPUTS); r++)
        w->steps[r] = rbf_mul(rate, w->steps[r]);
    rbf_update_weights(s, w, direction, keep);
}

/* Learns from the sample that has just moved into the lags. Returns the drift status. */
RBF_INLINE int rbf_learn(rbf_state *s, rbf_work *w, int first)
{
    const rbf_real excitation = rbf_excitation(s, first);
    const rbf_real weight = rbf_mul(rbf_trust(s), excitation);
    int status;
    for (int r = 0; !RBF(TWINS) && r < RBF(OUTPUTS); r++) /* both models share the units */
        w->trained[r] = w->error[r] + w->steps[r];
    status = rbf_watch_drift(s, w->trained);
    if (rbf_does_harm(s, w, excitation) && s->learning) {
        rbf_forget(s);
        s->rollbacks++;
    } else if (weight > 0 && s->learning) {
        rbf_update(s, w, weight);
    }
    return status;
}
#endif
