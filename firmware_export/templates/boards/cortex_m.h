/* Reset and sleep on any Cortex-M. */
#include "bare.h"

#define CPACR REGISTER(0xe000ed88)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define NVIC_CLEAR REGISTER(0xe000e280)

void board_reset(void)
{
#ifdef __ARM_FP
    CPACR |= 15u << 20; /* the floating-point unit is off after a reset */
#endif
    __asm__ volatile("dsb; isb; cpsid i" ::: "memory");
    board_main();
}

__attribute__((section(".start"))) const uintptr_t board_vectors[] = {
    (uintptr_t)stack_top, (uintptr_t)board_reset, (uintptr_t)board_fault, (uintptr_t)board_fault};

/* Sleeps until `*flags & mask`. A pending interrupt wakes the core even while it is masked. */
static void board_wait(volatile uint32_t *flags, uint32_t mask, int interrupt)
{
    NVIC_ENABLE = NVIC_CLEAR = 1u << interrupt;
    while (!(*flags & mask))
        __asm__ volatile("wfi");
}
