/* Host-only shim: the firmware's own arithmetic, so that export can measure it with no compiler. */
#include "core/firmware.h"

#define RBF_INLINE static inline
#define RBF_RARE static inline
#include "core/bits.h"

#define RBF_LANES 1
#define rbf_read_lane rbf_read
#define rbf_read_value_lane rbf_read_value
#include "across.h"

#ifdef RBF_FIXED
#include "core/products.h"
#include "core/fixed.h"
#include "core/order.h"
#include "core/saturating.h"

#define RBF_KERNELS "core/fixed_kernels.h"
#define RBF_KERNEL_SIZES(X) X(STEEPNESS) X(Z_FRACTION) X(Z_REACH) X(SLOPE_BITS) X(NARROW) X(HEADROOM)
#define RBF_KERNEL_TABLES(X) \
    X(int16_t, round_units) X(int16_t, weights) X(int32_t, row_shifts) \
    X(int16_t, slopes) X(int32_t, intercepts) X(int32_t, wide_units)
#define RBF_KERNEL_ARRAYS(X) X(work.narrow, NARROW)
#define RBF_LACKS_SHIFTS 1
#define RBF_LACKS_COVARIANCE 1
#else
#include "core/single.h"
#include "core/order.h"
#include "core/floating.h"
#endif
