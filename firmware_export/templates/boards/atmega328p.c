/* An ATmega328P under simavr_host.c, which watches two of the spare registers. */
#include <avr/io.h>
#include <stdint.h>

#define LATCH_CYCLES GPIOR1 /* a write copies the cycle count, and reads give its four bytes */
#define WAIT_FOR_HOST GPIOR2

extern uint8_t __heap_start[];

#define BOARD_STACK_FLOOR(top) __heap_start
#define board_stack_pointer() ((uint8_t *)SP + 1)

static void board_put(char c)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = (uint8_t)c;
}

static inline __attribute__((always_inline)) uint32_t board_clock(void)
{
    union {
        uint8_t bytes[4];
        uint32_t cycles;
    } count;
    LATCH_CYCLES = 0;
    count.bytes[0] = LATCH_CYCLES, count.bytes[1] = LATCH_CYCLES;
    count.bytes[2] = LATCH_CYCLES, count.bytes[3] = LATCH_CYCLES;
    return count.cycles;
}

#include "rbfedge_harness.h"

int main(void)
{
    UCSR0A = _BV(U2X0);
    UBRR0 = 0;
    UCSR0B = _BV(RXEN0) | _BV(TXEN0);
    for (;;) {
        while (bit_is_clear(UCSR0A, RXC0))
            WAIT_FOR_HOST = 0;
        harness_take((char)UDR0);
    }
}
