/* Runs an ELF file on a simulated 16 MHz ATmega328P, with its UART on standard input and output.
 * simavr's own command can do neither that nor tell the firmware its cycle count. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

enum { LATCH_CYCLES = 0x4a, WAIT_FOR_HOST = 0x4b }; /* GPIOR1 and GPIOR2 */
enum { MILLIVOLTS = 5000, CYCLES_BETWEEN_LOOKS = 16000 };

static FILE *to_host;
static avr_irq_t *uart;
static int uart_has_room;
static uint32_t latched;

static void on_output(avr_irq_t *irq, uint32_t byte, void *unused)
{
    fputc((int)byte, to_host);
    if (byte == '\n' || byte == 0)
        fflush(to_host);
}

static void on_room(avr_irq_t *irq, uint32_t value, void *unused) { uart_has_room = 1; }

/* Passes on one byte, if the host sends it within the time. Exits when the host has gone. */
static int receive(int milliseconds)
{
    struct pollfd host = {STDIN_FILENO, POLLIN, 0};
    uint8_t byte;
    if (!uart_has_room || poll(&host, 1, milliseconds) <= 0)
        return 0;
    if (read(STDIN_FILENO, &byte, 1) != 1)
        exit(0);
    uart_has_room = 0; /* until the UART says that it is empty again */
    avr_raise_irq(uart + UART_IRQ_INPUT, byte);
    return 1;
}

static void on_wait(avr_t *avr, avr_io_addr_t address, uint8_t value, void *unused) { receive(-1); }

static void on_latch(avr_t *avr, avr_io_addr_t address, uint8_t value, void *unused)
{
    latched = (uint32_t)avr->cycle;
}

static uint8_t on_read_latch(avr_t *avr, avr_io_addr_t address, void *unused)
{
    const uint8_t byte = (uint8_t)latched;
    latched >>= 8;
    return byte;
}

/* Firmware that never says when it waits, such as a sketch, is served from a timer. */
static avr_cycle_count_t on_timer(avr_t *avr, avr_cycle_count_t now, void *unused)
{
    return now + (receive(0) ? CYCLES_BETWEEN_LOOKS / 10 : CYCLES_BETWEEN_LOOKS);
}

int main(int argc, char **argv)
{
    static elf_firmware_t firmware;
    uint32_t quiet = 0;
    avr_t *avr;

    to_host = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO); /* the library prints its own messages */
    avr = avr_make_mcu_by_name("atmega328p");
    if (argc != 2 || !avr || elf_read_firmware(argv[1], &firmware))
        return 2;
    avr_init(avr);
    firmware.frequency = 16000000;
    firmware.vcc = firmware.avcc = firmware.aref = MILLIVOLTS;
    avr_load_firmware(avr, &firmware);

    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &quiet);
    uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
    avr_irq_register_notify(uart + UART_IRQ_OUTPUT, on_output, NULL);
    avr_irq_register_notify(uart + UART_IRQ_OUT_XON, on_room, NULL);
    avr_register_io_write(avr, WAIT_FOR_HOST, on_wait, NULL);
    avr_register_io_write(avr, LATCH_CYCLES, on_latch, NULL);
    avr_register_io_read(avr, LATCH_CYCLES, on_read_latch, NULL);
    avr_cycle_timer_register(avr, CYCLES_BETWEEN_LOOKS, on_timer, NULL);

    for (int state = cpu_Running; state != cpu_Done && state != cpu_Crashed;)
        state = avr_run(avr);
    return 1;
}
