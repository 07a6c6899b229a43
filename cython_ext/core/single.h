/* Single-precision arithmetic. */

typedef float rbf_real;  /* a scaled signal or a parameter */
typedef float rbf_value; /* a signal on the user's scale */

#define RBF_FAR 1e15f /* scaled signals stop here, so that their products cannot overflow */
#define rbf_read(place) RBF_FROM_FLASH(float, place)
#define rbf_read_value(place) RBF_FROM_FLASH(float, place)

RBF_TINY int rbf_missing(const rbf_value *x) { return !rbf_finite(x); }

/* Entry i holds the bits of 2^(-i/32), plus i << 18. */
static const uint32_t rbf_powers[32] RBF_FLASH = {
    0x3F800000, 0x3F7E83B3, 0x3F7D257D, 0x3F7BE4BA, 0x3F7AC0C7, 0x3F79B907, 0x3F78CCDF, 0x3F77FBB8,
    0x3F7744FD, 0x3F76A81E, 0x3F76248C, 0x3F75B9BE, 0x3F75672A, 0x3F752C4D, 0x3F7508A4, 0x3F74FBAF,
    0x3F7504F3, 0x3F7523F6, 0x3F75583F, 0x3F75A15B, 0x3F75FED7, 0x3F767043, 0x3F76F532, 0x3F778D3A,
    0x3F7837F0, 0x3F78F4F0, 0x3F79C3D3, 0x3F7AA43A, 0x3F7B95C2, 0x3F7C980F, 0x3F7DAAC3, 0x3F7ECD87,
};

/* 2^-x for x >= 0, to a relative 2e-7. Taking n << 18 from entry n % 32 leaves 2^(-n/32). */
RBF_INLINE float rbf_decay(float x)
{
    float power = 0;
    if (x < 40) {
        const uint32_t n = (uint32_t)(x * 32);
        const float rest = x - (float)n * 0.03125f;
        const uint32_t bits = RBF_FROM_FLASH(dword, rbf_powers + (n & 31)) - (n << 18);
        RBF_COPY(&power, &bits, sizeof power);
        power += power * rest * (0.23782637f * rest - 0.69312403f);
    }
    return power;
}
