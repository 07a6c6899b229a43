/* Host-only shim: doubles side by side in the widest vector that the compiler flags allow.
 *
 * An rbf_lane takes + - * / with another lane or a double. A pointer to one needs only the
 * alignment of a double. Without GNU vector extensions, or with RBF_PLAIN, a lane is one double.
 */
#ifndef RBF_LANES_H
#define RBF_LANES_H

#include <math.h>
#include <stdint.h>

#if !defined(__GNUC__) || defined(RBF_PLAIN)

#define RBF_LANES 1
#define RBF_INLINE static inline
typedef double rbf_lane;

RBF_INLINE rbf_lane rbf_splat(double x) { return x; }
RBF_INLINE double rbf_sum(rbf_lane x) { return x; }
RBF_INLINE rbf_lane rbf_lane_min(rbf_lane a, rbf_lane b) { return a < b ? a : b; }
RBF_INLINE rbf_lane rbf_lane_max(rbf_lane a, rbf_lane b) { return a > b ? a : b; }
RBF_INLINE rbf_lane rbf_decay(rbf_lane x) { return x < 200 ? exp2(-x) : exp2(-200.0); }

#else

#if defined(__AVX512F__)
#include <immintrin.h>
#define RBF_LANES 8
#define RBF_X86(op) _mm512_##op##_pd
#elif defined(__AVX2__)
#include <immintrin.h>
#define RBF_LANES 4
#define RBF_X86(op) _mm256_##op##_pd
#elif defined(__SSE2__)
#include <emmintrin.h>
#define RBF_LANES 2
#define RBF_X86(op) _mm_##op##_pd
#else
#define RBF_LANES 2
#endif

#define RBF_INLINE static inline __attribute__((always_inline))
typedef double rbf_lane __attribute__((vector_size(8 * RBF_LANES), aligned(8)));
typedef uint64_t rbf_lane_bits __attribute__((vector_size(8 * RBF_LANES)));

RBF_INLINE rbf_lane rbf_splat(double x) { return x - (rbf_lane){0}; }

/* The sum across the lanes. */
RBF_INLINE double rbf_sum(rbf_lane x)
{
#if RBF_LANES == 8
    return _mm512_reduce_add_pd(x);
#elif RBF_LANES == 4
    const __m128d half = _mm256_castpd256_pd128(x) + _mm256_extractf128_pd(x, 1);
    return half[0] + half[1];
#else
    return x[0] + x[1];
#endif
}

/* a where the mask has ones, and b where it has zeros. */
RBF_INLINE rbf_lane rbf_by_mask(rbf_lane_bits mask, rbf_lane a, rbf_lane b)
{
    return (rbf_lane)((mask & (rbf_lane_bits)a) | (~mask & (rbf_lane_bits)b));
}

/* Both give b where a is NaN. */
#ifdef RBF_X86
RBF_INLINE rbf_lane rbf_lane_min(rbf_lane a, rbf_lane b) { return RBF_X86(min)(a, b); }
RBF_INLINE rbf_lane rbf_lane_max(rbf_lane a, rbf_lane b) { return RBF_X86(max)(a, b); }
#else
RBF_INLINE rbf_lane rbf_lane_min(rbf_lane a, rbf_lane b)
{
    return rbf_by_mask((rbf_lane_bits)(a < b), a, b);
}
RBF_INLINE rbf_lane rbf_lane_max(rbf_lane a, rbf_lane b)
{
    return rbf_by_mask((rbf_lane_bits)(a > b), a, b);
}
#endif

/* 2^-x for x >= 0, to a relative 2e-14. It levels off at 2^-200, so that products of up to five
 * results stay clear of the slow subnormal range. */
RBF_INLINE rbf_lane rbf_decay(rbf_lane x)
{
    const double shift = 6755399441055744.0; /* 1.5 * 2^52: adding it rounds to an integer */
    const rbf_lane capped = rbf_lane_min(x, rbf_splat(200));
    const rbf_lane whole = shift - capped;
#if RBF_LANES == 8
    const rbf_lane f = -_mm512_reduce_pd(x, _MM_FROUND_TO_NEAREST_INT); /* the same, but sooner */
#else
    const rbf_lane f = (shift - whole) - capped; /* in [-0.5, 0.5] */
#endif
    const rbf_lane f2 = f * f, f4 = f2 * f2;
    const rbf_lane low = (1.000000000000014 + 0.6931471805599526 * f)
        + (0.24022650695631514 + 0.05550410866428854 * f) * f2;
    const rbf_lane middle = (0.009618129195951041 + 0.001333355825801874 * f)
        + (0.00015403432339553542 + 1.5252640059770786e-05 * f) * f2;
    const rbf_lane high = 1.3259945262689143e-06 + 1.0212097549811005e-07 * f;
    const rbf_lane power = low + (middle + high * f4) * f4;
    return (rbf_lane)((rbf_lane_bits)power + ((rbf_lane_bits)whole << 52));
}

#endif
#endif
