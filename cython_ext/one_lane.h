/* Host-only shim: from here on a lane is one value, whatever it was before.
 *
 * Tables keep their layout, so RBF_LANES stays as it is. firmware_export/pasting.py writes these
 * out in a header.
 */
#undef RBF_LANE
#undef rbf_pick
#undef rbf_lane_dot

#define rbf_lane rbf_real
#define rbf_value_lane rbf_value
#define RBF_LANE(place) (*(place))
#define rbf_splat(x) (x)
#define rbf_sum(x) (x)
#define rbf_less(a, b) ((a) < (b))
#define rbf_at_least(a, b) ((a) >= (b))
#define rbf_beyond(x, low, high) ((x) < (low) || (x) > (high))
#define rbf_both(a, b) ((a) && (b))
#define rbf_unless(a, b) (!(a) && (b))
#define rbf_for_first(test) (test)
#define rbf_merge(test, a, b) (a)
#define rbf_pick(test, a, b) ((test) ? (a) : (b))
#define rbf_first(x) (x)
#define rbf_leading(x, count) (x)
#define rbf_total(x, count) (x)
#define rbf_largest(x, count) (x)
#define rbf_load(place, count) (*(place))
#define rbf_store(place, count, x) (*(place) = (x))
#define rbf_lane_missing(place, count) rbf_missing(place)
#define rbf_lane_dot(s, a, b, count) rbf_dot(s, a, b)
#define rbf_lane_min rbf_min
#define rbf_lane_max rbf_max
#define rbf_lane_abs rbf_abs
#if RBF_LANES == 1
#define rbf_lane_clamp rbf_clamp
#else /* behind a test, as in across.h */
#define rbf_lane_clamp(x, bound) (RBF_LIKELY(rbf_abs(x) < (bound)) ? (x) : rbf_clamp(x, bound))
#endif
