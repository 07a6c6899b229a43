/* Judges each residual against those before it. Every test is a ramp, not a threshold, so that
 * rounding cannot send two builds of one model different ways. */

/* 0 up to `low`, 1 from `high` on, and a straight line between. */
RBF_INLINE rbf_real rbf_ramp(rbf_real x, rbf_real low, rbf_real high)
{
    return x <= low ? 0 : x >= high ? RBF_REAL(1) : rbf_div(x - low, high - low);
}

/* An outlier is 8 times the recent mean residual. After one, or a missing value, doubt lasts as
 * long as the lags hold it. A lasting change lifts the recent mean, and so stops being a spike. */
RBF_INLINE int rbf_watch_spikes(rbf_state *s, const rbf_work *w, int status)
{
    rbf_real surprise = status & RBF_MISSING ? RBF_REAL(1) : 0;
    for (int r = 0; !(status & RBF_MISSING) && r < RBF(OUTPUTS); r++) {
        const rbf_real size = rbf_abs(w->error[r]);
        const rbf_real usual = rbf_max(s->recent_error[r], rbf_read(RBF(quiet) + r));
        const rbf_real spike = 8 * rbf_min(usual, RBF_FAR / 8);
        surprise = rbf_max(surprise, rbf_ramp(size, spike - rbf_halve(spike, 2), spike));
        status |= size >= spike ? RBF_OUTLIER : 0;
        s->recent_error[r] = usual + rbf_halve(rbf_min(size, spike) - usual, 5);
    }
    s->doubt = rbf_max(s->doubt - rbf_read(RBF(rates) + RBF_RECOVERY), 2 * surprise);
    return status;
}

/* How far this sample may be believed, from 0 to 1. */
RBF_INLINE rbf_real rbf_trust(const rbf_state *s)
{
    return rbf_max(RBF_REAL(1) - s->doubt, 0);
}

/* The mean size of about the last 64 trusted errors, after taking in this one. */
RBF_INLINE rbf_real rbf_follow(const rbf_state *s, rbf_real mean, rbf_real error)
{
    const rbf_real change = rbf_halve(rbf_abs(error) - mean, 6);
    return mean + (s->doubt > 0 ? rbf_mul(rbf_trust(s), change) : change);
}

/* Follows the errors of the model as trained. Drift is twice the quiet level of training. */
RBF_INLINE int rbf_watch_drift(rbf_state *s, const rbf_real *error)
{
    int status = 0;
    for (int r = 0; r < RBF(OUTPUTS); r++) {
        s->trained_error[r] = rbf_follow(s, s->trained_error[r], error[r]);
        if (s->trained_error[r] > 2 * rbf_read(RBF(quiet) + r))
            status = RBF_DRIFT;
    }
    return status;
}
