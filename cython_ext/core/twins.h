/* Twins run beside the adapting model, on the same lags but each with its own memory. The first
 * is the model as trained. Each of the rest, the probes, has one input gain or offset nudged, which
 * shows how that parameter acts on the output, through the hidden state too. */

#if RBF_HAS(TWINS)
#define RBF_NUDGE RBF_REAL(1. / 16)

/* Runs the twins on this sample and leaves their errors in `trained`. It uses the work space, so
 * it comes before the adapting model's turn. */
RBF_INLINE void rbf_run_twins(rbf_state *s, rbf_work *w, const rbf_value *y)
{
    for (int twin = 0; twin < RBF(TWINS); twin++) {
        rbf_real *error = w->trained + twin * RBF(OUTPUT_ROOM);
        rbf_gather(s, w, s->track.lags, rbf_twin_memory(s, twin));
        if (RBF(GAINS) && twin > 0) {
            for (int i = 0; i < RBF(GAINS); i++)
                w->gains[i] = s->learnt[RBF(FIRST_GAIN) + i] + (i == twin - 1 ? RBF_NUDGE : 0);
            rbf_apply_gains(s, w, w->gains);
        }
        rbf_network(s, w, RBF(SHIFTS) > 0 && twin > 0);
        if (RBF(GAINS) && twin > 0)
            rbf_add_changes(s, w);
        for (int r = 0; r < RBF(OUTPUT_ROOM); r += RBF_LANES) {
            rbf_prediction(s, &s->track, w, r);
            RBF_LANE(error + r) = rbf_error(s, w, rbf_measured(s, &s->track, w, y, r), r);
        }
#if RBF_HAS(TWIN_MEMORY)
        rbf_remember(s, rbf_twin_memory(s, twin), w->rows, error, 1);
#endif
    }
}

/* Gives every twin the adapting model's memory. */
RBF_RARE void rbf_align_twins(rbf_state *s)
{
    (void)s;
#if RBF_HAS(TWIN_MEMORY)
    for (int twin = 0; twin < RBF(TWINS); twin++)
        for (int k = 0; k < RBF(MEMORY); k++)
            rbf_twin_memory(s, twin)[k] = s->track.memory[k];
#endif
}
#endif
