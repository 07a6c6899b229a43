/* Judges each residual against those before it. Every test is a ramp, not a threshold, so that
 * rounding cannot send two builds of one model different ways. */

#define RBF_SPIKE RBF_REAL(8)      /* an outlier is this many times the recent mean residual */
#define RBF_DRIFTED RBF_REAL(2)    /* drift is this many times the mean residual in training */
#define RBF_FAST RBF_REAL(1. / 32) /* the weights of moving means */
#define RBF_SLOW RBF_REAL(1. / 64)

/* 0 up to `low`, 1 from `high` on, and a straight line between. */
RBF_INLINE rbf_real rbf_ramp(rbf_real x, rbf_real low, rbf_real high)
{
    return x <= low ? 0 : x >= high ? RBF_REAL(1) : rbf_div(x - low, high - low);
}

/* A moving mean, after taking in x. */
RBF_INLINE rbf_real rbf_follow(rbf_real mean, rbf_real x, rbf_real weight)
{
    return mean + rbf_mul(weight, x - mean);
}

/* Raises the doubt after a spike or a missing value, for as long as the lags hold it. A lasting
 * change lifts the recent error within a few dozen samples, and so stops being a spike. */
RBF_INLINE int rbf_watch_spikes(rbf_state *s, const rbf_work *w, int status)
{
    rbf_real surprise = status & RBF_MISSING ? RBF_REAL(1) : 0;
    for (int r = 0; !(status & RBF_MISSING) && r < RBF(OUTPUTS); r++) {
        const rbf_real size = rbf_abs(w->error[r]);
        const rbf_real usual = rbf_max(s->recent_error[r], rbf_read(RBF(quiet) + r));
        const rbf_real spike = rbf_mul(RBF_SPIKE, usual);
        surprise = rbf_max(surprise, rbf_ramp(size, rbf_mul(RBF_REAL(0.75), spike), spike));
        status |= size >= spike ? RBF_OUTLIER : 0;
        s->recent_error[r] = rbf_follow(usual, rbf_min(size, spike), RBF_FAST);
    }
    s->doubt = rbf_max(s->doubt - rbf_read(RBF(rates) + RBF_RECOVERY), 2 * surprise);
    return status;
}

/* How far this sample may be believed, from 0 to 1. */
RBF_INLINE rbf_real rbf_trust(const rbf_state *s)
{
    return rbf_max(RBF_REAL(1) - s->doubt, 0);
}

/* Follows the errors of the model as trained. */
RBF_INLINE int rbf_watch_drift(rbf_state *s, const rbf_real *error)
{
    const rbf_real weight = rbf_mul(rbf_trust(s), RBF_SLOW);
    int status = 0;
    for (int r = 0; r < RBF(OUTPUTS); r++) {
        s->trained_error[r] = rbf_follow(s->trained_error[r], rbf_abs(error[r]), weight);
        if (s->trained_error[r] > rbf_mul(RBF_DRIFTED, rbf_read(RBF(quiet) + r)))
            status = RBF_DRIFT;
    }
    return status;
}
