/* What the 32-bit boards share: start-up without a C library, and the main loop. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

extern uint8_t data_load[], data_start[], data_end[], bss_end[], stack_top[]; /* from bare.ld */

static void board_setup(void);
static char board_get(void);
static void board_put(char c);
static uint32_t board_clock(void);

static inline __attribute__((always_inline)) uint8_t *board_stack_pointer(void)
{
    uint8_t *pointer;
#ifdef __riscv
    __asm__ volatile("mv %0, sp" : "=r"(pointer));
#else
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
#endif
    return pointer;
}

/* Painting all of a large memory at every step would be slow, so the build says what is ample. */
extern uint8_t stack_room[];
#define STACK_ROOM ((intptr_t)stack_room)
#define BOARD_STACK_FLOOR(top) ((top) - bss_end > STACK_ROOM ? (top) - STACK_ROOM : bss_end)

#include "rbfedge_harness.h"

__attribute__((noinline)) void board_main(void)
{
    for (volatile uint8_t *at = data_start; at < bss_end; at++)
        *at = at < data_end ? data_load[at - data_start] : 0;
    board_setup();
    for (;;)
        harness_take(board_get());
}

__attribute__((aligned(4))) void board_fault(void)
{
    harness_line line = harness_open('!');
    harness_close(&line);
    for (;;)
        __asm__ volatile("wfi");
}
