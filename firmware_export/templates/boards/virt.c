/* QEMU's generic RISC-V board. The clock is the count of instructions retired. */
#include <stddef.h>

#include "bare.h"

#define UART(offset) (*(volatile uint8_t *)(0x10000000 + (offset)))
#define UART_DATA UART(0)
#define UART_INTERRUPTS UART(1)
#define UART_STATE UART(5)
#define PLIC_PRIORITY(source) REGISTER(0x0c000000 + 4 * (source))
#define PLIC_ENABLE REGISTER(0x0c002000)
#define PLIC_CLAIM REGISTER(0x0c200004)

enum { RECEIVED = 1, SENT = 32, UART_INTERRUPT = 10, EXTERNAL_INTERRUPTS = 1 << 11 };

__attribute__((naked, section(".start"))) void board_reset(void)
{
    __asm__("la sp, stack_top; j board_main");
}

static void board_setup(void)
{
    UART_INTERRUPTS = RECEIVED;
    PLIC_PRIORITY(UART_INTERRUPT) = 1;
    PLIC_ENABLE = 1u << UART_INTERRUPT;
    __asm__ volatile("csrw mtvec, %0; csrw mie, %1" : : "r"(board_fault), "r"(EXTERNAL_INTERRUPTS));
}

static char board_get(void)
{
    while (!(UART_STATE & RECEIVED)) {
        __asm__ volatile("wfi");
        PLIC_CLAIM = PLIC_CLAIM; /* reading claims the interrupt, and writing it back ends it */
    }
    return (char)UART_DATA;
}

static void board_put(char c)
{
    while (!(UART_STATE & SENT)) {}
    UART_DATA = (uint8_t)c;
}

static uint32_t board_clock(void)
{
    uint32_t count;
    __asm__ volatile("csrr %0, minstret" : "=r"(count));
    return count;
}

/* The compiler calls these three for copies and fills, and its package has no C library. */

void *memmove(void *to, const void *from, size_t size)
{
    volatile uint8_t *out = to;
    const uint8_t *in = from;
    for (size_t i = 0; i < size; i++) {
        const size_t k = out < in ? i : size - 1 - i;
        out[k] = in[k];
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t size) __attribute__((alias("memmove")));

void *memset(void *to, int byte, size_t size)
{
    while (size--)
        ((volatile uint8_t *)to)[size] = (uint8_t)byte;
    return to;
}
