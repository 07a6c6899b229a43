/* Products of 16 by 16 bits, unsigned (u) or signed (s), and walking along a table. avr-gcc takes
 * up to three times as long over these unless it is told the instructions. */
#if defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__)
RBF_TINY uint32_t rbf_times_uu(uint16_t a, uint16_t b)
{
    uint32_t product;
    __asm__("mul %A1, %A2 \n movw %A0, r0 \n mul %B1, %B2 \n movw %C0, r0 \n"
            "mul %A1, %B2 \n add %B0, r0 \n adc %C0, r1 \n clr r1 \n adc %D0, r1 \n"
            "mul %B1, %A2 \n add %B0, r0 \n adc %C0, r1 \n clr r1 \n adc %D0, r1"
            : "=&r"(product) : "r"(a), "r"(b));
    return product;
}

/* As unsigned, a negative a is 2^16 too large. This takes the excess from its product with b. */
RBF_TINY int32_t rbf_heed_sign(int32_t product, int16_t a, uint16_t b)
{
    __asm__("sbrc %B1, 7 \n sub %C0, %A2 \n sbrc %B1, 7 \n sbc %D0, %B2"
            : "+&r"(product) : "r"(a), "r"(b));
    return product;
}

RBF_TINY int32_t rbf_times_su(int16_t a, uint16_t b)
{
    return rbf_heed_sign((int32_t)rbf_times_uu((uint16_t)a, b), a, b);
}

RBF_TINY int32_t rbf_times_ss(int16_t a, int16_t b)
{
    return rbf_heed_sign(rbf_times_su(a, (uint16_t)b), b, (uint16_t)a);
}

RBF_TINY uint32_t rbf_squared_gaps(const int16_t *z, const int16_t **centre, uint8_t count)
{
    uint32_t sum = 0;
    int16_t gap;
    __asm__("1: ld %A1, X+ \n ld %B1, X+ \n"
            "lpm r0, Z+ \n sub %A1, r0 \n lpm r0, Z+ \n sbc %B1, r0 \n"
            "muls %B1, %B1 \n add %C0, r0 \n adc %D0, r1 \n"
            "mul %A1, %A1 \n add %A0, r0 \n adc %B0, r1 \n adc %C0, %5 \n adc %D0, %5 \n"
            "fmulsu %B1, %A1 \n sbc %D0, %5 \n add %B0, r0 \n adc %C0, r1 \n adc %D0, %5 \n"
            "dec %4 \n brne 1b \n clr r1"
            : "+&r"(sum), "=&a"(gap), "+&x"(z), "+&z"(*centre), "+&r"(count)
            : "r"((uint8_t)0) : "memory");
    return sum;
}

RBF_TINY int16_t rbf_next(const int16_t **place)
{
    int16_t word;
    __asm__("lpm %A0, Z+ \n lpm %B0, Z+" : "=r"(word), "+z"(*place));
    return word;
}
#else
RBF_TINY uint32_t rbf_times_uu(uint16_t a, uint16_t b) { return (uint32_t)a * b; }
RBF_TINY int32_t rbf_times_su(int16_t a, uint16_t b) { return (int32_t)a * (int32_t)b; }
RBF_TINY int32_t rbf_times_ss(int16_t a, int16_t b) { return (int32_t)a * b; }

RBF_TINY int16_t rbf_next(const int16_t **place)
{
    const int16_t *here = (*place)++;
    return RBF_FROM_FLASH(word, here);
}

/* |z - centre|^2, for 1 or more values. It leaves `centre` just past them. */
RBF_TINY uint32_t rbf_squared_gaps(const int16_t *z, const int16_t **centre, uint8_t count)
{
    uint32_t sum = 0;
    RBF_UNROLL
    for (int k = 0; k < count; k++) {
        const int32_t gap = z[k] - rbf_next(centre);
        sum += (uint32_t)(gap * gap);
    }
    return sum;
}
#endif
