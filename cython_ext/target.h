/* Host-only shim: the firmware's own arithmetic, so that export can measure it with no compiler. */
#include "core/firmware.h"

#define RBF_INLINE static inline
#include "core/bits.h"

/* A lane is one value. firmware_export/pasting.py writes these out in the header. */
#define RBF_LANES 1
#define RBF_LANE(place) (*(place))
#define rbf_lane rbf_real
#define rbf_lane_min rbf_min
#define rbf_lane_max rbf_max
#define rbf_read_lane rbf_read
#define rbf_splat(x) (x)
#define rbf_sum(x) (x)

#include "core/single.h"
#include "core/floating.h"
