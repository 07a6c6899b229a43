/* The updates that learning is made of. The guards in learn.h decide how large a step they take. */

#if RBF_HAS(LEARNT)
/* Drops all that was learnt. */
RBF_INLINE void rbf_clear(rbf_state *s)
{
    for (int k = 0; k < RBF(LEARNT); k += RBF_LANES)
        RBF_LANE(s->kept + k) = RBF_LANE(s->learnt + k) = rbf_splat(0);
}

/* What has been learnt so far is no longer provisional. */
RBF_INLINE void rbf_keep(rbf_state *s)
{
    for (int k = 0; k < RBF(LEARNT); k += RBF_LANES)
        RBF_LANE(s->kept + k) = RBF_LANE(s->learnt + k);
}

/* Output r's weights go steps[r] along `direction`, and shrink towards the trained ones. */
RBF_INLINE void rbf_update_weights(rbf_state *s, const rbf_work *w, const rbf_real *direction,
                                   rbf_real keep)
{
    for (int r = 0; r < RBF(OUTPUTS); r++)
        rbf_blend(s, s->learnt + r * RBF(REGRESSORS), keep, w->steps[r], direction);
}
#endif

#if RBF_HAS(SHIFTS)
/* Takes unit j's centre this fraction of the way to z, times its sharpness if it has several. */
RBF_TINY void rbf_move_centres(rbf_state *s, const rbf_real *z, int j, rbf_lane fraction,
                               rbf_real keep, int moved, int one_width)
{
    RBF_UNROLL
    for (rbf_place k = 0, at = j * RBF(Z); k < RBF(Z); k++, at += RBF_LANES) {
        rbf_real *shift = s->learnt + RBF(FIRST_SHIFT) + at;
        const rbf_lane step = one_width ? fraction : fraction * rbf_read_lane(RBF(sharpness) + at);
        RBF_LANE(shift) = step * rbf_from_centre(s, z[k], at, moved) + keep * RBF_LANE(shift);
    }
}

/* Gradient descent on the centres and widths (Oliveira et al., equations 10 and 11), where
 * `rate` times steps[r] is the learning rate times output r's error. */
RBF_INLINE void rbf_update_units(rbf_state *s, const rbf_work *w, rbf_real rate, rbf_real keep,
                                 int moved)
{
    const rbf_real ln2 = RBF_REAL(0.6931471805599453);
    const rbf_real *z = rbf_z(s, w);
    for (int j = 0; j < RBF(UNITS); j += RBF_LANES) {
        rbf_real *stretches = s->learnt + RBF(FIRST_STRETCH) + j;
        const rbf_lane shrink = rbf_shrink(s, j);
        const int widths = RBF(ONE_WIDTH) ? 1 : RBF(Z);
        const rbf_lane sharpness = rbf_read_lane(RBF(sharpness) + j * widths);
        rbf_lane pull = rbf_splat(RBF_REAL(-0.0));
        for (int r = 0; r < RBF(OUTPUTS); r++)
            pull += w->steps[r] * (rbf_read_lane(RBF(weights) + j * RBF(ROWS) + r * RBF_LANES) +
                                   RBF_LANE(s->learnt + r * RBF(REGRESSORS) + j));
        pull *= 2 * ln2 * rate * RBF_LANE(w->psi + j) * shrink;
        if (RBF(ONE_WIDTH))
            rbf_move_centres(s, z, j, pull * (shrink * sharpness), keep, moved, 1);
        else
            rbf_move_centres(s, z, j, pull * shrink, keep, moved, 0);
        if (RBF(STRETCHING)) /* a unit never narrows to less than a twentieth */
            RBF_LANE(stretches) = rbf_lane_max(
                keep * RBF_LANE(stretches) + pull * (ln2 * sharpness *
                    rbf_lane_min(RBF_LANE(w->distances + j), rbf_splat(200))),
                rbf_splat(RBF_REAL(-0.95)));
    }
}
#endif

#if RBF_HAS(COVARIANCE)
/* Recursive least squares that forgets towards the trained covariance, not towards infinity, so
 * that it cannot wind up. Leaves P psi in `direction`, and returns the divisor of the step.
 *
 * P is symmetric, so each row is stored only as far as the diagonal. To pass over it once a
 * sample, its rank-one update waits for the next call, in two rows kept after it. A third row adds
 * up the forgetting until there is enough to be worth a pass. */
RBF_INLINE rbf_real rbf_update_covariance(rbf_state *s, rbf_work *w, rbf_real weight)
{
    const int width = RBF(REGRESSORS), entries = RBF(COVARIANCE) - 3 * width;
    rbf_real *const left = s->covariance + entries, *const right = left + width;
    rbf_real *const owed = right + width, *const direction = w->direction;
    rbf_real *row = s->covariance, divisor;
    for (int j = 0; j < width; j += RBF_LANES)
        RBF_LANE(direction + j) = rbf_splat(0);
    for (int k = 0; k < RBF(USED_REGRESSORS); k++) {
        const rbf_real pending = left[k], regressor = w->psi[k];
        rbf_lane mirrored = rbf_splat(0), entry; /* what column k adds, from above the diagonal */
        for (int j = 0;; j += RBF_LANES) {
            RBF_LANE(row) = entry = RBF_LANE(row) - pending * RBF_LANE(right + j);
            RBF_LANE(direction + j) += regressor * entry;
            row += RBF_LANES;
            if (j + RBF_LANES > k)
                break;
            mirrored += entry * RBF_LANE(w->psi + j);
        }
        left[k] = rbf_sum(mirrored);
    }
    for (int j = 0; j < width; j += RBF_LANES)
        RBF_LANE(right + j) = RBF_LANE(direction + j) += RBF_LANE(left + j);
    divisor = RBF_REAL(1) + weight * rbf_max(rbf_dot(s, direction, w->psi), 0);
    for (int j = 0; j < width; j += RBF_LANES)
        RBF_LANE(left + j) = RBF_LANE(direction + j) * (weight / divisor);
    *owed += weight / 1024;
    if (*owed > RBF_REAL(0.0157)) { /* no round number, which sums of weights would tie with */
        for (int at = 0; at < entries; at += RBF_LANES)
            RBF_LANE(s->covariance + at) +=
                *owed * (rbf_read_lane(RBF(prior) + at) - RBF_LANE(s->covariance + at));
        *owed = 0;
    }
    return divisor;
}
#endif

#if RBF_HAS(GAINS)
/* How output r answers to gain or offset i, as a fraction of its usual answer. */
RBF_INLINE rbf_real rbf_answer(const rbf_state *s, const rbf_work *w, int r, int i)
{
    const rbf_real change = w->error[r] - w->trained[(1 + i) * RBF(OUTPUT_ROOM) + r];
    const rbf_real unit = rbf_read(RBF(gain_scales) + r * RBF(GAINS) + i);
    (void)s;
    return rbf_clamp(rbf_mul(16 * rbf_clamp(change, RBF_REAL(4)), unit), RBF_REAL(4));
}

#if RBF_HAS(TWIN_MEMORY)
/* Makes the memory what it would be had a gain always differed by `change`, as its probe shows.
 * Otherwise a slow state shows the change late, and the gain overshoots. A probe that has strayed
 * far is a poor guide, so the change, which is returned, is cut to move no value by over 1/4. */
RBF_INLINE rbf_real rbf_carry_memory(rbf_state *s, const rbf_real *probe, rbf_real change)
{
    const rbf_real most = RBF_REAL(1. / 64);
    rbf_real reach = most;
    for (int k = 0; k < RBF(MEMORY); k++)
        reach = rbf_max(reach, rbf_abs(probe[k] - s->track.memory[k]));
    change = rbf_clamp(change, rbf_div(most, reach));
    for (int k = 0; k < RBF(MEMORY); k++) {
        const rbf_real shift = rbf_mul(16 * change, probe[k] - s->track.memory[k]);
        s->track.memory[k] += shift;
        for (int twin = 1; twin < RBF(TWINS); twin++)
            rbf_twin_memory(s, twin)[k] += shift;
    }
    return change;
}
#endif

/* A normalised gradient step on the gains and offsets; steps[r] is output r's weighted error. */
RBF_INLINE void rbf_update_gains(rbf_state *s, rbf_work *w)
{
    const rbf_real rate = rbf_read(RBF(rates) + RBF_GAIN_RATE);
    rbf_real divisor = RBF_REAL(1);
    for (int i = 0; i < RBF(GAINS); i++) {
        w->gains[i] = 0;
        for (int r = 0; r < RBF(OUTPUTS); r++) {
            const rbf_real answer = rbf_answer(s, w, r, i), step = rbf_mul(rate, answer);
            const rbf_real unit = rbf_read(RBF(gain_scales) + r * RBF(GAINS) + i);
            w->gains[i] += rbf_mul(step, rbf_clamp(rbf_mul(w->steps[r], unit), RBF_REAL(1)));
            divisor += rbf_mul(step, answer);
        }
    }
    for (int i = 0; i < RBF(GAINS); i++) {
        rbf_real *gain = s->learnt + RBF(FIRST_GAIN) + i;
        /* A gain stays between 1/4 and 4, and an offset within 8 deviations of the input. */
        const rbf_real low = i % 2 ? RBF_REAL(-8) : RBF_REAL(-0.75);
        const rbf_real high = i % 2 ? RBF_REAL(8) : RBF_REAL(3);
        const rbf_real wanted = *gain + rbf_div(w->gains[i], divisor);
        rbf_real change = rbf_max(rbf_min(wanted, high), low) - *gain;
#if RBF_HAS(TWIN_MEMORY)
        change = rbf_carry_memory(s, rbf_twin_memory(s, 1 + i), change);
#endif
        *gain += change;
    }
}
#endif
