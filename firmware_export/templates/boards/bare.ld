/* Code at flash_start, data and stack at ram_start. The build defines both, and ram_size. */
ENTRY(board_reset)
SECTIONS
{
    .text flash_start : { KEEP(*(.start)) *(.text*) *(.rodata* .srodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    data_load = ALIGN(8);
    . = ram_start;
    .data : AT(data_load) { data_start = .; *(.data* .sdata*) data_end = .; }
    .bss : { *(.bss* .sbss*) bss_end = .; }
    stack_top = ram_start + ram_size;
}
