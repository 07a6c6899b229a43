/* The functions to call. Arrays hold one value per signal, on the user's scale. */

/* Refills the lags from the next sample on, as after a gap in the data. What was learnt stays. */
RBF_PUBLIC void rbf_interrupt(rbf_state *s)
{
    s->track.seen = 0;
    s->doubt = 0;
}

/* Call once before anything else, and again to go back to the model as trained. */
RBF_PUBLIC void rbf_init(rbf_state *s)
{
#if RBF_HAS(HOST)
    s->track.memory = s->track.memory_room + RBF(SIGNAL_TAPS);
    s->spare.memory = s->spare.memory_room + RBF(SIGNAL_TAPS);
#endif
    for (int k = 0; k < RBF(LAGS); k++)
        s->track.lags[k] = 0;
    for (int k = 0; k < RBF(MEMORY); k++)
        s->track.memory[k] = 0;
    for (int r = 0; r < RBF(OUTPUTS); r++) {
        s->recent_error[r] = s->trained_error[r] = rbf_read(RBF(noise) + r);
#if RBF_HAS(INTEGRATORS)
        s->track.level[r] = 0;
#endif
    }
    for (int k = 0; k < RBF(TWIN_MEMORY); k++)
        s->twins[k] = 0;
#if RBF_HAS(LEARNT)
    for (int k = 0; k < RBF(PLACES); k++)
        s->places[k] = 0;
    rbf_forget(s);
    s->still = RBF_SETTLED;
    s->rollbacks = 0;
    s->learning = 1;
#endif
    rbf_interrupt(s);
}

/* Call once a sample. Writes to y_hat the prediction of y, made without seeing it, then learns and
 * moves the lags on. y_hat must not be y. Returns the status. */
RBF_PUBLIC int rbf_step(rbf_state *s, const rbf_value *u, const rbf_value *y, rbf_value *y_hat)
{
    RBF_WORK(w);
    const int seen = s->track.seen;
    int status = rbf_take(s, &s->track, u, y) | (y ? 0 : RBF_MISSING);
    if (RBF(TWINS) && seen >= RBF(WARMUP)) {
        if (seen == RBF(WARMUP))
            rbf_align_twins(s);
        rbf_run_twins(s, w, y);
    }
    rbf_look(s, &s->track, w, y, y_hat);
    rbf_move_on(s, &s->track, w, y, y_hat);
    if (seen < RBF(WARMUP))
        return status;
    status = rbf_watch_spikes(s, w, status);
    if (RBF(LEARNT))
        return status | rbf_learn(s, w, seen == RBF(WARMUP), status & RBF_OUTLIER);
    return status | rbf_watch_drift(s, w->error);
}

/* Writes n rows of predictions to y_hat and changes nothing. Row 0 belongs to the sample that the
 * next step will take. future_u has n rows, or is null to hold the last input. y_now is that
 * sample's output if it is already measured, or null. Returns the status of row 0. */
RBF_PUBLIC int rbf_forecast(const rbf_state *s, int n, const rbf_value *future_u,
                            const rbf_value *y_now, rbf_value *y_hat)
{
    RBF_WORK(w);
    RBF_TRACK_COPY(t);
    int status = 0;
    for (int row = 0; row < n; row++, y_now = 0, y_hat += RBF(OUTPUTS)) {
        const int taken = rbf_advance(s, t, w, future_u, y_now, y_hat);
        status = row ? status : taken;
        future_u = future_u ? future_u + RBF(INPUTS) : 0;
    }
    return status;
}

/* The prediction that the next step will make, before its output is measured. Changes nothing. */
RBF_PUBLIC int rbf_predict(const rbf_state *s, const rbf_value *u, rbf_value *y_hat)
{
    return rbf_forecast(s, 1, u, 0, y_hat);
}
