/* Copies between a float and its bits, which no compiler flag can optimise into anything else. */
#ifdef __GNUC__
#define RBF_COPY __builtin_memcpy
#else
#include <string.h>
#define RBF_COPY memcpy
#endif

/* Whether *x is neither NaN nor infinite. Under -ffast-math a comparison would not tell. */
RBF_TINY int rbf_finite(const float *x)
{
    uint32_t bits;
    RBF_COPY(&bits, x, sizeof bits);
    return bits << 1 < 0xFF000000u;
}
