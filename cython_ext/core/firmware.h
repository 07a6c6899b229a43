#include <stdint.h>

/* Constant tables stay in flash, which on AVR takes instructions of its own to read. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define RBF_FLASH PROGMEM
#define RBF_FROM_FLASH(kind, place) \
    (__builtin_constant_p((int32_t)*(place)) ? *(place) \
                                             : (__typeof__(+*(place)))pgm_read_##kind(place))
#else
#define RBF_FLASH
#define RBF_FROM_FLASH(kind, place) (*(place))
#endif

/* Where -Os and -O2 would otherwise choose badly between a call and a copy. */
#ifdef __GNUC__
#define RBF_TINY static inline __attribute__((always_inline))
#define RBF_SHARED static __attribute__((noinline, unused))
#else
#define RBF_TINY static inline
#define RBF_SHARED static inline
#endif

#ifdef __AVR__ /* a loop in a large stack frame is slow there */
#define RBF_KERNEL RBF_SHARED
#else
#define RBF_KERNEL static inline
#endif

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define RBF_UNROLL _Pragma("GCC unroll 8")
#else
#define RBF_UNROLL
#endif
