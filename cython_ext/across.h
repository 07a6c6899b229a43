/* Host-only shim: tests, partial loads and sums across lanes, for work on several outputs at once.
 *
 * Where the core works on "output r" in lanes, the host takes outputs r, r + 1 and so on. Lanes
 * past the last output have no error, and runtime/layout.py gives them tables that trip no guard.
 *
 * A test gives an int with a bit for each lane, so it is true if it holds in any. A `count` is how
 * many values are left, which may be more than the lanes take.
 */
#if RBF_LANES == 1
#define RBF_LACKS_LANES 1
#include "one_lane.h"
#else

#define RBF_LIKELY(test) __builtin_expect_with_probability(test, 1, 1)
#define rbf_abs __builtin_fabs /* one instruction, where core/order.h takes two */
#define RBF_EACH_LANE(i) _Pragma("GCC unroll 8") for (int i = 0; i < RBF_LANES; i++)

#if RBF_LANES == 8
#define RBF_TEST(a, op, code, b) _mm512_cmp_pd_mask(a, b, code)
#elif defined(RBF_X86)
#define RBF_TEST(a, op, code, b) RBF_X86(movemask)((rbf_lane)(a op b))
#else
#define RBF_TEST(a, op, code, b) (int)(((a op b)[0] & 1) | ((a op b)[1] & 2))
#endif

RBF_INLINE int rbf_less(rbf_lane a, rbf_lane b) { return RBF_TEST(a, <, _CMP_LT_OQ, b); }
RBF_INLINE int rbf_at_least(rbf_lane a, rbf_lane b) { return RBF_TEST(a, >=, _CMP_GE_OQ, b); }
RBF_INLINE int rbf_differs(rbf_lane a, rbf_lane b) { return RBF_TEST(a, !=, _CMP_NEQ_UQ, b); }

RBF_INLINE int rbf_beyond(rbf_lane x, rbf_lane low, rbf_lane high)
{
    return rbf_less(x, low) | rbf_less(high, x);
}

RBF_INLINE int rbf_both(int a, int b) { return a & b; }
RBF_INLINE int rbf_unless(int a, int b) { return ~a & b; }
RBF_INLINE int rbf_for_first(int test) { return test & 1; }

/* The test that holds in the first `count` lanes. */
RBF_INLINE int rbf_used(int count) { return (1 << (count < RBF_LANES ? count : RBF_LANES)) - 1; }

/* a where the test holds, and b elsewhere. The core calls it only if the test holds somewhere. */
RBF_INLINE rbf_lane rbf_merge(int test, rbf_lane a, rbf_lane b)
{
#if RBF_LANES == 8
    return _mm512_mask_blend_pd((__mmask8)test, b, a);
#else
    rbf_lane_bits mask = {0};
    RBF_EACH_LANE(i) mask[i] = -(uint64_t)(test >> i & 1);
    return rbf_by_mask(mask, a, b);
#endif
}

/* The same, but a is only worked out, and waited for, if the test holds somewhere. */
#define rbf_pick(test, a, b) ((test) ? rbf_merge(test, a, b) : (b))

RBF_INLINE double rbf_first(rbf_lane x) { return x[0]; }

/* x with zeros after its first `count` lanes. */
RBF_INLINE rbf_lane rbf_leading(rbf_lane x, int count)
{
    return count < RBF_LANES ? rbf_merge(rbf_used(count), x, rbf_splat(0)) : x;
}

/* These two are for lanes that hold zeros after the first `count`, and the second for x >= 0. */
RBF_INLINE double rbf_total(rbf_lane x, int count) { return count == 1 ? x[0] : rbf_sum(x); }

RBF_INLINE double rbf_largest(rbf_lane x, int count)
{
    double largest = x[0];
    if (count > 1 && rbf_less(rbf_splat(largest), x))
        RBF_EACH_LANE(i) largest = x[i] > largest ? x[i] : largest;
    return largest;
}

/* It reads no more than `count` values. Spare lanes get zero, or a copy of the first. */
RBF_INLINE rbf_lane rbf_load(const double *place, int count)
{
    if (count >= RBF_LANES)
        return RBF_LANE(place);
#if RBF_LANES == 8
    if (count > 1)
        return _mm512_maskz_loadu_pd((__mmask8)rbf_used(count), place);
#elif RBF_LANES == 4
    if (count > 1)
        return (rbf_lane){place[0], place[1], count > 2 ? place[2] : 0};
#endif
    return rbf_splat(*place);
}

RBF_INLINE void rbf_store(double *place, int count, rbf_lane x)
{
    if (count >= RBF_LANES) {
        RBF_LANE(place) = x;
        return;
    }
    RBF_EACH_LANE(i) {
        place[i] = x[i];
        if (i + 1 >= count)
            return;
    }
}

RBF_INLINE int rbf_lane_missing(const double *place, int count)
{
    const rbf_lane x = rbf_load(place, count);
    return count == 1 ? rbf_missing(place) : rbf_differs(x - x, rbf_splat(0));
}

RBF_INLINE rbf_lane rbf_lane_abs(rbf_lane x) { return (rbf_lane)((rbf_lane_bits)x & INT64_MAX); }

/* It seldom has anything to do, and behind a test nothing waits for it. */
RBF_INLINE rbf_lane rbf_lane_clamp(rbf_lane x, rbf_lane bound)
{
    if (RBF_LIKELY(rbf_less(rbf_lane_abs(x), bound) == rbf_used(RBF_LANES)))
        return x;
    return rbf_lane_max(rbf_lane_min(x, bound), -bound);
}

/* a0 + a1, b0 + b1, a2 + a3, b2 + b3, and so on. */
RBF_INLINE rbf_lane rbf_fold_lanes(rbf_lane a, rbf_lane b)
{
#ifdef RBF_X86
    return RBF_X86(unpacklo)(a, b) + RBF_X86(unpackhi)(a, b);
#else
    return (rbf_lane){a[0], b[0]} + (rbf_lane){a[1], b[1]};
#endif
}

/* The sum across x[i] in lane i: far cheaper than rbf_sum on each. From `count` on, x is zero. */
RBF_INLINE rbf_lane rbf_sums(const rbf_lane *x, int count)
{
    const rbf_lane first = rbf_fold_lanes(x[0], x[1]);
#if RBF_LANES == 8
#define RBF_FOLD_PAIRS(a, b) (_mm512_shuffle_f64x2(a, b, 0x88) + _mm512_shuffle_f64x2(a, b, 0xDD))
    const rbf_lane low = RBF_FOLD_PAIRS(first, rbf_fold_lanes(x[2], x[3]));
    rbf_lane high = rbf_splat(0);
    if (count > 4)
        high = RBF_FOLD_PAIRS(rbf_fold_lanes(x[4], x[5]), rbf_fold_lanes(x[6], x[7]));
    return RBF_FOLD_PAIRS(low, high);
#elif RBF_LANES == 4
    const rbf_lane second = rbf_fold_lanes(x[2], x[3]);
    (void)count;
    return _mm256_permute2f128_pd(first, second, 0x21) + _mm256_blend_pd(first, second, 0xC);
#else
    (void)count;
    return first;
#endif
}

/* rbf_dots for up to `most` rows, which is a constant. */
RBF_INLINE rbf_lane rbf_some_dots(const double *matrix, ptrdiff_t down, ptrdiff_t along,
                                  const double *x, int length, int count, int most)
{
    rbf_lane sums[RBF_LANES];
    int j = 0;
    RBF_EACH_LANE(i) sums[i] = rbf_splat(-0.0);
    _Pragma("GCC unroll 4")
    do {
        RBF_EACH_LANE(i) {
            if (i == most || (i > 1 && i >= count))
                break;
            sums[i] += RBF_LANE(matrix + i * down) * RBF_LANE(x + j);
        }
        matrix += along;
    } while ((j += RBF_LANES) < length);
    return most == 1 ? (rbf_lane){rbf_sum(sums[0])} : rbf_sums(sums, most);
}

/* x . row i in lane i, for `count` rows of a matrix. The next row's lanes lie `down` places on, and
 * a row's next lanes lie `along` places on. */
RBF_INLINE rbf_lane rbf_dots(const double *matrix, int down, int along, const double *x, int length,
                             int count)
{
    if (count == 1)
        return rbf_some_dots(matrix, down, along, x, length, 1, 1);
    if (count <= 4 || RBF_LANES <= 4)
        return rbf_some_dots(matrix, down, along, x, length, count, 4);
    return rbf_some_dots(matrix, down, along, x, length, count, 8);
}

#define rbf_lane_dot(s, a, b, count) \
    rbf_dots(a, RBF(REGRESSORS), RBF_LANES, b, RBF(REGRESSORS), count)

#endif
