/* Host-only shim: the step core with sizes and tables that are bound at run time.
 *
 * In the core, RBF(NAME) is a size, RBF(name) a constant table, and RBF_HAS(NAME) says whether a
 * part is present. runtime/layout.py computes them all. An exported header has them as constants
 * and drops the absent parts; here they are fields, and every part is compiled in.
 * Include an arithmetic (such as double.h) first.
 */
#ifndef RBF_HOST_H
#define RBF_HOST_H

#include <stddef.h>

#ifndef RBF_KERNELS /* fixed point brings its own */
#define RBF_KERNELS "core/kernels.h"
#define RBF_KERNEL_SIZES(X)
#define RBF_KERNEL_TABLES(X) X(rbf_real, centres) X(rbf_real, sharpness) X(rbf_real, weights)
#define RBF_KERNEL_ARRAYS(X) \
    X(work.distances, UNITS) X(work.direction, REGRESSORS) X(covariance, COVARIANCE)
#define RBF_LACKS_NARROW 1
#endif

#define RBF_SIZES(X)                                                                           \
    X(INPUTS) X(OUTPUTS) X(STATES) X(ROWS) X(ROW_ROOM) X(WARMUP) X(LAGS) X(RESIDUAL_LAGS)      \
    X(MEMORY) X(TAPS) X(OUTPUT_TAPS) X(SIGNAL_TAPS) X(Z) X(Z_ROOM) X(PROJECTED) X(PICKED)      \
    X(UNITS) X(ONE_WIDTH) X(LINEAR) X(TERMS) X(FACTORS) X(START) X(START_STRIDE)               \
    X(INTEGRATORS) X(LIMITED) X(LEARNT) X(LEARNT_TAPS) X(REGRESSORS) X(EXCITERS) X(GAINS)      \
    X(FIRST_GAIN) X(SHIFTS) X(FIRST_SHIFT) X(STRETCHING) X(FIRST_STRETCH) X(TWINS)             \
    X(TWIN_ROWS) X(TWIN_MEMORY) X(COVARIANCE) X(PLACES) X(OUTPUT_ROOM) X(LAG_ROOM)             \
    X(MEMORY_ROOM) X(MEMORY_IN_ORDER) X(USED_REGRESSORS) RBF_KERNEL_SIZES(X)

#define RBF_TABLES(X)                                                                          \
    X(rbf_index, heads) X(rbf_index, sources) X(rbf_index, tap_inputs) X(rbf_index, subset)    \
    X(rbf_index, terms) X(rbf_index, integrating) X(rbf_value, scaling) X(rbf_value, ranges)   \
    X(rbf_value, limits) X(rbf_real, bias) X(rbf_real, linear) X(rbf_real, projection)         \
    RBF_KERNEL_TABLES(X) X(rbf_real, term_weights)                                             \
    X(rbf_real, start) X(rbf_real, bounds) X(rbf_real, noise) X(rbf_real, quiet)               \
    X(rbf_real, rates) X(rbf_real, gain_scales) X(rbf_real, prior)

/* Every RBF_ARRAY of the state, with its length, but for those that RBF_WORK and rbf_init place. */
#define RBF_ARRAYS(X)                                                                          \
    X(track.lags, LAG_ROOM) X(track.memory_room, MEMORY_ROOM) X(track.level, OUTPUTS)          \
    X(spare.lags, LAG_ROOM) X(spare.memory_room, MEMORY_ROOM) X(spare.level, OUTPUTS)          \
    X(work.v, TAPS) X(work.z, Z_ROOM) X(work.error, OUTPUTS) X(work.sums, ROWS)                \
    X(work.factors, FACTORS) X(work.psi, REGRESSORS) X(work.steps, OUTPUTS)                    \
    X(work.trained, TWIN_ROWS) X(work.gains, GAINS) X(work.measured, OUTPUTS)                  \
    X(recent_error, OUTPUTS) X(trained_error, OUTPUTS) X(kept, LEARNT)                         \
    X(learnt, LEARNT) X(adapted_error, OUTPUTS) X(places, PLACES)  X(twins, TWIN_MEMORY)       \
    RBF_KERNEL_ARRAYS(X)

typedef int32_t rbf_index;
typedef ptrdiff_t rbf_place; /* in a table; as wide as a pointer, it needs no widening in a loop */

#define RBF_SIZE_MEMBER(name) int name;
#define RBF_TABLE_MEMBER(type, name) const type *name;
typedef struct {
    RBF_SIZES(RBF_SIZE_MEMBER)
    RBF_TABLES(RBF_TABLE_MEMBER)
} rbf_model;

#ifdef RBF_SHAPE /* this copy of the core has some sizes fixed: see shapes.h */
#define RBF_MARK(size, value) .size = 1,
#define RBF_FIX(size, value) .size = value,
static const rbf_model rbf_is_fixed = {.bias = NULL, RBF_SHAPE(RBF_MARK)};
static const rbf_model rbf_fixed = {.bias = NULL, RBF_SHAPE(RBF_FIX)};
#define RBF(name) (rbf_is_fixed.name ? rbf_fixed.name : s->model.name)
#define RBF_IS(size, value) (rbf_is_fixed.size && rbf_fixed.size == (value))
#else
#define RBF(name) (s->model.name)
#define RBF_IS(size, value) 0
#endif
#define RBF_NEVER(size) RBF_IS(size, 0)

/* Where nothing reads the taps but units that stay put, they read the lags and v is never made. */
#define RBF_IN_PLACE                                                                           \
    (RBF_NEVER(MEMORY) && RBF_NEVER(LINEAR) && RBF_NEVER(TERMS) && RBF_NEVER(Z_ROOM) &&        \
     RBF_NEVER(GAINS) && RBF_NEVER(SHIFTS))

#define RBF_HAS(name) (!RBF_LACKS_##name) /* an undefined name is 0 in #if */
#define RBF_ARRAY(type, name, length) type *name
#define RBF_TRACK_COPY(t) rbf_track *const t = rbf_copy_track(s, (rbf_track *)&s->spare)
#define RBF_PUBLIC RBF_INLINE
#define RBF_WHOLLY 2 /* as `moved`: the shifts hold the whole centres, which saves reading those */
#define rbf_read_index(place) (*(place))

/* The rows are on the stack, so that the compiler can keep them in registers. It does that best for
 * a single band in a variable of its own, and where a shape allows it the errors get one too. */
#define RBF_MOST_SIGNALS 64 /* inputs, outputs or hidden states, as in runtime/model.py */
typedef rbf_lane rbf_band;  /* it keeps its width after one_lane.h */
#define RBF_WORK(w)                                                                            \
    rbf_band bands[2 * RBF_MOST_SIGNALS / RBF_LANES + 1], first_rows;                          \
    rbf_band measured = {0}, error = {0}, steps = {0};                                         \
    rbf_work work = s->work, *const w = &work;                                                 \
    w->rows = (rbf_real *)bands;                                                               \
    if (RBF_IS(ROW_ROOM, RBF_LANES) && RBF_NEVER(START))                                       \
        w->rows = (rbf_real *)&first_rows;                                                     \
    if (RBF_IS(OUTPUT_ROOM, RBF_LANES)) {                                                      \
        w->measured = (rbf_real *)&measured;                                                   \
        w->error = (rbf_real *)&error, w->steps = (rbf_real *)&steps;                          \
    }                                                                                          \
    w->in_place = 0

#include "core/state.h"

RBF_INLINE rbf_track *rbf_copy_track(const rbf_state *s, rbf_track *to)
{
    for (int k = 0; k < RBF(LAGS); k++)
        to->lags[k] = s->track.lags[k];
    for (int k = 0; k < RBF(MEMORY); k++)
        to->memory[k] = s->track.memory[k];
    for (int r = 0; RBF(INTEGRATORS) && r < RBF(OUTPUTS); r++)
        to->level[r] = s->track.level[r];
    to->seen = s->track.seen;
    return to;
}

#if RBF_HAS(LANES)
/* rbf_shift with no copying: the lags start one place earlier, until their room runs out. */
RBF_INLINE void rbf_slide(const rbf_state *s, rbf_track *t)
{
    if (!t->slack) {
        t->slack = RBF(LAG_ROOM) - RBF(LAGS);
        for (int k = 0; k < RBF(LAGS); k++)
            t->lags[t->slack + k] = t->lags[k];
        t->lags += t->slack;
    }
    t->lags--, t->slack--;
}
#endif

#include RBF_KERNELS
#include "core/network.h"
#include "core/update.h"

/* Up to here lanes hold units, and from here on outputs. A single output is quicker without. */
#define RBF_ONE_IS_OUTPUTS 1
#define RBF_ONE_OUTPUT(size, value) || (RBF_ONE_IS_##size && value == 1)
#ifdef RBF_SHAPE
#if 0 RBF_SHAPE(RBF_ONE_OUTPUT)
#include "one_lane.h"
#endif
#endif
#include "core/track.h"
#include "core/watch.h"
#include "core/twins.h"
#include "core/learn.h"
#include "core/step.h"

/* Where each size, table and array lies in the state, for binding.pxi. */
typedef struct {
    const char *name, *length;
    size_t offset, item_size;
} rbf_field;

#define RBF_SIZE_FIELD(name) {#name, 0, offsetof(rbf_state, model.name), 0},
#define RBF_TABLE_FIELD(type, name) {#name, 0, offsetof(rbf_state, model.name), sizeof(type)},
#define RBF_ARRAY_FIELD(name, length) \
    {#name, #length, offsetof(rbf_state, name), sizeof(*((rbf_state *)0)->name)},
static const rbf_field rbf_fields[] = {
    RBF_SIZES(RBF_SIZE_FIELD) RBF_TABLES(RBF_TABLE_FIELD) RBF_ARRAYS(RBF_ARRAY_FIELD){0, 0, 0, 0}};

#endif
