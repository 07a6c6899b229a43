/* Fixed-point numbers. Like every embedded compiler, this takes >> to keep the sign. */

typedef int32_t rbf_real;  /* a scaled signal or a parameter, times 2^24 */
typedef int32_t rbf_value; /* a signal on the user's scale, times 2^(that signal's bits) */

#define RBF_NO_VALUE (-2147483647 - 1) /* a missing value in the integer interface */

/* For constants only: the compiler works it out, and in float so that all compilers agree. */
#define RBF_REAL(x) ((rbf_real)((float)(x) * 16777216.0f))
#define RBF_FAR RBF_REAL(30)       /* results stop here, so that four of them can be added */
#define RBF_VALUE_FAR RBF_REAL(32) /* and values stop here, at 2^29 */
#define rbf_read(place) RBF_FROM_FLASH(dword, place)
#define rbf_read_value(place) RBF_FROM_FLASH(dword, place)

RBF_TINY int rbf_missing(const rbf_value *x) { return *x == RBF_NO_VALUE; }

/* 2^(-i/64), times 2^16. */
static const uint16_t rbf_powers[65] RBF_FLASH = {
    65535, 64830, 64131, 63440, 62757, 62081, 61412, 60751, 60096, 59449, 58809, 58175, 57548,
    56929, 56315, 55709, 55109, 54515, 53928, 53347, 52772, 52204, 51641, 51085, 50535, 49990,
    49452, 48919, 48392, 47871, 47355, 46845, 46341, 45841, 45348, 44859, 44376, 43898, 43425,
    42957, 42495, 42037, 41584, 41136, 40693, 40255, 39821, 39392, 38968, 38548, 38133, 37722,
    37316, 36914, 36516, 36123, 35733, 35349, 34968, 34591, 34219, 33850, 33485, 33125, 32768
};

/* 2^-x for 0 <= x < 16, to 2e-5. Both x and the result are times 2^16. */
RBF_INLINE uint16_t rbf_decay(uint32_t x)
{
    const uint32_t place = rbf_times_uu((uint16_t)x, 64); /* an entry, and how far past it */
    const uint16_t *entry = rbf_powers + (uint16_t)(place >> 16);
    const uint16_t above = RBF_FROM_FLASH(word, entry);
    const uint16_t fall = (uint16_t)(above - RBF_FROM_FLASH(word, entry + 1));
    const uint16_t power = (uint16_t)(above - (rbf_times_uu(fall, (uint16_t)place) >> 16));
    return (uint16_t)(power >> (uint8_t)(x >> 16));
}
