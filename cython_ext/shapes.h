/* Host-only shim: the commonest shapes of model, for each of which the step core is compiled again.
 *
 * A shape lists sizes that it fixes. That lets the compiler drop the absent parts and the one-trip
 * loops, as it does in an exported header. setup.py compiles shaped.h once for each shape.
 */
#define RBF_ANY(X)
#define RBF_ONE_EACH(X) \
    X(INPUTS, 1) X(OUTPUTS, 1) X(OUTPUT_ROOM, RBF_LANES) X(EXCITERS, 1) X(SHIFTS, 0)
#define RBF_NO_EXTRAS(X) X(TERMS, 0) X(PICKED, 0) X(INTEGRATORS, 0) X(LIMITED, 0)
#define RBF_UNITS_ONLY(X)                                                                      \
    RBF_NO_EXTRAS(X) X(MEMORY, 0) X(STATES, 0) X(START, 0) X(LINEAR, 0) X(LEARNT_TAPS, 0)      \
    X(PROJECTED, 0) X(Z_ROOM, 0) X(GAINS, 0) X(TWINS, 0) X(ROW_ROOM, RBF_LANES)
#define RBF_FEW_OUTPUTS(X) RBF_UNITS_ONLY(X) X(OUTPUT_ROOM, RBF_LANES) X(SHIFTS, 0)
#define RBF_PLAIN_NETWORK(X) RBF_ONE_EACH(X) RBF_UNITS_ONLY(X) X(ROWS, 1)
#define RBF_TINY_NETWORK(X) RBF_PLAIN_NETWORK(X) X(UNITS, RBF_LANES) X(REGRESSORS, RBF_LANES)
#define RBF_PROJECTING(X) /* what the default trainer most often makes */                      \
    RBF_ONE_EACH(X) RBF_NO_EXTRAS(X) X(LINEAR, 1) X(PROJECTED, 1) X(ROW_ROOM, RBF_LANES)       \
    X(Z_ROOM, RBF_LANES)
#define RBF_TINY_PROJECTING(X) RBF_PROJECTING(X) X(UNITS, RBF_LANES)
#define RBF_SMALL_PROJECTING(X) RBF_PROJECTING(X) X(UNITS, 2 * RBF_LANES)

/* The first that fits a model is used. */
#define RBF_SHAPES(SHAPE)   \
    SHAPE(TINY_NETWORK)     \
    SHAPE(PLAIN_NETWORK)    \
    SHAPE(FEW_OUTPUTS)      \
    SHAPE(TINY_PROJECTING)  \
    SHAPE(SMALL_PROJECTING) \
    SHAPE(ONE_EACH)         \
    SHAPE(ANY)

#include "host.h" /* after the shapes, since it reads the one that RBF_SHAPE names */

/* The loops over n rows, which shaped.h defines. */
typedef struct {
    /* rbf_step on each row. */
    void (*run)(rbf_state *, ptrdiff_t n, const double *u, const double *y, double *y_hat,
                unsigned char *status);
    void (*forecast)(rbf_state *, int n, const double *u, const double *y_now, double *y_hat);
    /* Steps with no guards and no learning. */
    void (*replay)(rbf_state *, ptrdiff_t n, const double *u, const double *y, double *y_hat);
    /* Free runs of n rows from `count` tracks, each a row later than the one before, of which the
     * last rows are kept. A run waits for each of its own steps, so they take turns. */
    void (*abreast)(rbf_state *, rbf_track *, int count, int n, const double *u, double *y_hat);
    /* Plain gradient steps, on taps and targets. Returns the sum of squared errors. It runs no
     * twins and looks SHIFTS up itself, so it suits a model whatever those two sizes are. */
    double (*descend)(rbf_state *, ptrdiff_t n, const double *v, const double *y, double rate);
} rbf_loops;

#define RBF_DECLARE_LOOPS(shape) extern const rbf_loops rbf_loops_##shape;
RBF_SHAPES(RBF_DECLARE_LOOPS)

#define RBF_HOLDS(size, value) && model->size == value
#define RBF_TRY_SHAPE(shape) (1 RBF_##shape(RBF_HOLDS)) ? &rbf_loops_##shape :
RBF_INLINE const rbf_loops *rbf_loops_for(const rbf_model *model)
{
    return RBF_SHAPES(RBF_TRY_SHAPE) NULL;
}
