/* The harness as a program for this computer, on its standard input and output. */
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
