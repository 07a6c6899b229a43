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

RBF_TINY uint32_t rbf_square(int a)
{
    uint32_t square;
    __asm__("muls %B1, %B1 \n movw %C0, r0 \n mul %A1, %A1 \n movw %A0, r0 \n"
            "fmulsu %B1, %A1 \n sbci %D0, 0 \n add %B0, r0 \n adc %C0, r1 \n clr r1 \n adc %D0, r1"
            : "=&d"(square) : "a"(a));
    return square;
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
RBF_TINY uint32_t rbf_square(int a) { return (uint32_t)((int32_t)a * a); }

RBF_TINY int16_t rbf_next(const int16_t **place)
{
    const int16_t *here = (*place)++;
    return RBF_FROM_FLASH(word, here);
}
#endif
