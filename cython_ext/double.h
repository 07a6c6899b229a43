/* Host-only shim: the core's arithmetic as doubles in vector lanes. */
#include <stddef.h>

#include "lanes.h"

typedef double rbf_real;  /* a scaled signal or a parameter */
typedef double rbf_value; /* a signal on the user's scale */
typedef rbf_lane rbf_value_lane;

#define RBF_FAR 1e30 /* scaled signals stop here, so that nothing made from them overflows */
#define RBF_TINY RBF_INLINE
#define RBF_RARE RBF_INLINE
#define RBF_UNROLL
#define RBF_LANE(place) (*(rbf_lane *)(place))
#define rbf_read(place) (*(place))
#define rbf_read_value(place) (*(place))
#define rbf_read_lane(place) RBF_LANE(place)
#define rbf_read_value_lane(place) RBF_LANE(place)

RBF_INLINE int rbf_missing(const rbf_value *x) { return *x - *x != 0; }

#include "core/order.h"
#include "core/floating.h"
#include "across.h"

/* `to` has room up to a whole lane. */
RBF_INLINE void rbf_copy(double *to, const double *from, int count)
{
    for (int k = 0; k < count; k += RBF_LANES)
        RBF_LANE(to + k) = rbf_load(from + k, count - k);
}
