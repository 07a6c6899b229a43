/* Host-only shim: the loops over rows, for the shape that RBF_SHAPE names. See shapes.h. */
#include "double.h"
#include "shapes.h"

static void run(rbf_state *__restrict s, ptrdiff_t n, const double *u, const double *y,
                double *__restrict y_hat, unsigned char *__restrict status)
{
    for (; n > 0; n--, u += RBF(INPUTS), y += RBF(OUTPUTS), y_hat += RBF(OUTPUTS))
        *status++ = (unsigned char)rbf_step(s, u, y, y_hat);
}

static void forecast(rbf_state *__restrict s, int n, const double *u, const double *y_now,
                     double *__restrict y_hat)
{
    rbf_forecast(s, n, u, y_now, y_hat);
}

static void replay(rbf_state *__restrict s, ptrdiff_t n, const double *u, const double *y,
                   double *__restrict y_hat)
{
    RBF_WORK(w);
    for (; n > 0; n--, u += RBF(INPUTS), y += RBF(OUTPUTS), y_hat += RBF(OUTPUTS))
        rbf_advance(s, &s->track, w, u, y, y_hat);
}

static void abreast(rbf_state *__restrict s, rbf_track *__restrict tracks, int count, int n,
                    const double *u, double *__restrict y_hat)
{
    RBF_WORK(w);
    for (; n > 0; n--, u += RBF(INPUTS))
        for (int k = 0; k < count; k++)
            rbf_advance(s, tracks + k, w, u + k * RBF(INPUTS), NULL, y_hat + k * RBF(OUTPUTS));
}

/* Into the shifts, or out of them: see RBF_WHOLLY. */
static void add_centres(rbf_state *s, double sign)
{
    for (int at = 0; at < s->model.SHIFTS; at++)
        s->learnt[RBF(FIRST_SHIFT) + at] += sign * RBF(centres)[at];
}

static double descend(rbf_state *__restrict s, ptrdiff_t n, const double *v, const double *y,
                      double rate)
{
    RBF_WORK(w);
    const int moving = s->model.SHIFTS > 0 ? RBF_WHOLLY : 0;
    rbf_lane total = rbf_splat(0);
    add_centres(s, 1);
    for (; n > 0; n--, v += RBF(TAPS), y += RBF(OUTPUTS)) {
        rbf_copy(w->v, v, RBF(TAPS)); /* read forwards, unlike in a tile, rows are fetched ahead */
        rbf_network(s, w, moving);
        rbf_add_changes(s, w);
        for (int r = 0; r < RBF(OUTPUT_ROOM); r += RBF_LANES) {
            const rbf_lane error = rbf_error(s, w, rbf_load(y + r, RBF(OUTPUTS) - r), r);
            RBF_LANE(w->steps + r) = rate * error;
            total += error * error;
        }
        if (moving)
            rbf_update_units(s, w, 1, 1, RBF_WHOLLY);
        rbf_update_weights(s, w, w->psi, 1);
    }
    add_centres(s, -1);
    return rbf_sum(total);
}

const rbf_loops RBF_LOOPS = {run, forecast, replay, abreast, descend};
