/* Answers `rbfedge verify` on standard input and output. For a board, make these three use its
 * UART and its microsecond timer. */
#include <stdint.h>
#include <stdio.h>

static void board_put(char c)
{
    putchar(c);
    if (c == '\n')
        fflush(stdout);
}

static uint32_t board_clock(void) { return 0; }

#include "rbfedge_harness.h"

int main(void)
{
    for (int c; (c = getchar()) != EOF;)
        harness_take((char)c);
    return 0;
}
