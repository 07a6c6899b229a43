/* Arm's MPS2 board with a Cortex-M4F. The timer counts down at 25 MHz. */
#include "cortex_m.h"

#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR REGISTER(0x4000400c)
#define UART_DIVIDER REGISTER(0x40004010)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)

enum { SENDING = 1, RECEIVED = 2, UART_INTERRUPT = 0 };
enum { SEND_ON = 1, RECEIVE_ON = 2, RECEIVE_INTERRUPT_ON = 8 };

static void board_setup(void)
{
    UART_DIVIDER = 16;
    UART_CONTROL = SEND_ON | RECEIVE_ON | RECEIVE_INTERRUPT_ON;
    TIMER_RELOAD = UINT32_MAX;
    TIMER_CONTROL = 1;
}

static char board_get(void)
{
    board_wait(&UART_STATE, RECEIVED, UART_INTERRUPT);
    UART_CLEAR = RECEIVED;
    return (char)UART_DATA;
}

static void board_put(char c)
{
    while (UART_STATE & SENDING) {}
    UART_DATA = (uint8_t)c;
}

static uint32_t board_clock(void) { return ~TIMER_VALUE; }
