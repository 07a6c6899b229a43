"""Asks the CPU, and through it the operating system, which vector instructions may run."""

cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define cpu_has(feature) __builtin_cpu_supports(feature)
    #else
    #define cpu_has(feature) 0
    #endif
    #define HAS_AVX2 (cpu_has("avx2") && cpu_has("fma"))
    #define HAS_AVX512 (cpu_has("avx512f") && cpu_has("avx512dq") && cpu_has("avx512vl"))
    """
    bint HAS_AVX2, HAS_AVX512


def instruction_sets():
    """The builds that this CPU can run, widest first."""
    if HAS_AVX2 and HAS_AVX512:
        return ["avx512", "avx2", "base"]
    return ["avx2", "base"] if HAS_AVX2 else ["base"]
