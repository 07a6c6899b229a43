/* Host-only shim: the step core compiled again for the commonest shapes of model.
 *
 * A shape lists sizes that it fixes. Storing those values, which the state already holds, lets the
 * compiler drop the absent parts and the one-trip loops, as it does in an exported header.
 */
#define RBF_ANY(X)
#define RBF_ONE_EACH(X) X(INPUTS, 1) X(OUTPUTS, 1) X(EXCITERS, 1) X(SHIFTS, 0)
#define RBF_UNITS_ONLY(X)                                                                     \
    X(MEMORY, 0) X(STATES, 0) X(START, 0) X(TERMS, 0) X(LINEAR, 0) X(LEARNT_TAPS, 0)          \
    X(PROJECTED, 0) X(PICKED, 0) X(Z_ROOM, 0) X(INTEGRATORS, 0) X(LIMITED, 0) X(GAINS, 0)     \
    X(SHIFTS, 0) X(TWINS, 0)
#define RBF_PLAIN_NETWORK(X) RBF_ONE_EACH(X) RBF_UNITS_ONLY(X) X(ROWS, 1) X(ROW_ROOM, RBF_LANES)
#define RBF_TINY_NETWORK(X) RBF_PLAIN_NETWORK(X) X(UNITS, RBF_LANES) X(REGRESSORS, 2 * RBF_LANES)

/* The first that fits a model is used. */
#define RBF_SHAPES(X) X(TINY_NETWORK) X(PLAIN_NETWORK) X(UNITS_ONLY) X(ONE_EACH) X(ANY)

typedef struct {
    int (*step)(rbf_state *, const double *u, const double *y, double *y_hat);
    int (*forecast)(rbf_state *, int n, const double *u, const double *y_now, double *y_hat);
    /* Steps through n rows with no guards and no learning. */
    void (*replay)(rbf_state *, ptrdiff_t n, const double *u, const double *y, double *y_hat);
} rbf_shape;

#define RBF_FIX(size, value) RBF(size) = value;
#define RBF_HOLDS(size, value) && RBF(size) == value

#define RBF_DEFINE_SHAPE(name)                                                                \
    static int rbf_step_##name(rbf_state *s, const double *u, const double *y, double *y_hat) \
    {                                                                                         \
        RBF_##name(RBF_FIX) return rbf_step(s, u, y, y_hat);                                  \
    }                                                                                         \
    static int rbf_forecast_##name(rbf_state *s, int n, const double *u, const double *y,     \
                                   double *y_hat)                                             \
    {                                                                                         \
        RBF_##name(RBF_FIX) return rbf_forecast(s, n, u, y, y_hat);                           \
    }                                                                                         \
    static void rbf_replay_##name(rbf_state *s, ptrdiff_t n, const double *u, const double *y, \
                                  double *y_hat)                                              \
    {                                                                                         \
        RBF_##name(RBF_FIX) RBF_FIX(LEARNT, 0) RBF_FIX(GAINS, 0)                              \
        for (; n > 0; n--, u += RBF(INPUTS), y += RBF(OUTPUTS), y_hat += RBF(OUTPUTS))        \
            rbf_advance(s, &s->track, &s->work, u, y, y_hat);                                 \
    }                                                                                         \
    static const rbf_shape rbf_shape_##name = {rbf_step_##name, rbf_forecast_##name,          \
                                               rbf_replay_##name};
RBF_SHAPES(RBF_DEFINE_SHAPE)

#define RBF_TRY_SHAPE(name) (1 RBF_##name(RBF_HOLDS)) ? &rbf_shape_##name :
static const rbf_shape *rbf_shape_of(const rbf_state *s) { return RBF_SHAPES(RBF_TRY_SHAPE) NULL; }
