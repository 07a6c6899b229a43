/* Judges each residual against those before it. Every test is a ramp, not a threshold, so that
 * rounding cannot send two builds of one model different ways. */

/* 0 up to `low`, 1 from `high` on, and a straight line between. */
RBF_INLINE rbf_lane rbf_ramp(rbf_lane x, rbf_lane low, rbf_lane high)
{
    const int rising = rbf_less(low, x), full = rbf_at_least(x, high);
    const rbf_lane zero = rbf_splat(0), one = rbf_splat(RBF_REAL(1));
    return rbf_pick(rising, (rbf_pick(full, one, rbf_div(x - low, high - low))), zero);
}

/* An outlier is 8 times the recent mean residual. After one, or a missing value, doubt lasts as
 * long as the lags hold it. A lasting change lifts the recent mean, and so stops being a spike. */
RBF_INLINE int rbf_watch_spikes(rbf_state *s, const rbf_work *w, int status)
{
    rbf_real surprise = status & RBF_MISSING ? RBF_REAL(1) : 0;
    for (int r = 0; !(status & RBF_MISSING) && r < RBF(OUTPUT_ROOM); r += RBF_LANES) {
        const rbf_lane size = rbf_lane_abs(RBF_LANE(w->error + r));
        const rbf_lane quiet = rbf_read_lane(RBF(quiet) + r);
        const rbf_lane usual = rbf_lane_max(RBF_LANE(s->recent_error + r), quiet);
        const rbf_lane spike = 8 * rbf_lane_min(usual, rbf_splat(RBF_FAR / 8));
        const rbf_lane ramp = rbf_ramp(size, spike - rbf_halve(spike, 2), spike);
        surprise = rbf_max(surprise, rbf_largest(ramp, RBF(OUTPUTS) - r));
        status |= rbf_at_least(size, spike) ? RBF_OUTLIER : 0;
        RBF_LANE(s->recent_error + r) = usual + rbf_halve(rbf_lane_min(size, spike) - usual, 5);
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
RBF_INLINE rbf_lane rbf_follow(const rbf_state *s, rbf_lane mean, rbf_lane error)
{
    const rbf_lane change = rbf_halve(rbf_lane_abs(error) - mean, 6);
    return mean + (s->doubt > 0 ? rbf_mul(rbf_trust(s), change) : change);
}

/* Follows the errors of the model as trained. Drift is twice the quiet level of training. */
RBF_INLINE int rbf_watch_drift(rbf_state *s, const rbf_real *error)
{
    int status = 0;
    for (int r = 0; r < RBF(OUTPUT_ROOM); r += RBF_LANES) {
        const rbf_lane mean = rbf_follow(s, RBF_LANE(s->trained_error + r), RBF_LANE(error + r));
        RBF_LANE(s->trained_error + r) = mean;
        if (rbf_less(2 * rbf_read_lane(RBF(quiet) + r), mean))
            status = RBF_DRIFT;
    }
    return status;
}
