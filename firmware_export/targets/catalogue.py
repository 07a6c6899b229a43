"""The machines that a header can be built for and run on without a board."""

import shutil
from dataclasses import dataclass

from rbfedge.runtime import RbfEdgeError

__all__ = ["TARGETS", "Target", "target_named"]

KIB = 1024


@dataclass(frozen=True)
class Target:
    """A compiler, a board file in templates/boards, and an emulator.

    `flash` and `ram` are the chip's bytes, 0 for the host. A step's cost is counted in `unit`,
    and one of those takes `ticks` of the board's clock and, where that is known, `seconds`.
    `tools` is the toolchain's prefix.
    """

    name: str
    chip: str
    board: str
    packages: str
    tools: str = ""
    flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    optimise: str = "-O2"
    qemu: tuple[str, ...] = ()
    flash: int = 0
    ram: int = 0
    unit: str = ""
    ticks: float = 1.0
    seconds: float | None = None

    @property
    def compiler(self) -> str:
        """The C compiler's command."""
        return f"{self.tools}gcc" if self.tools else "cc"

    def require(self, *programs: str) -> None:
        """Refuse, naming the packages, unless the compiler, QEMU and `programs` are installed."""
        for program in (self.compiler, *self.qemu[:1], *programs):
            if shutil.which(program) is None:
                raise self.missing(program)

    def missing(self, what: str) -> RbfEdgeError:
        """The error for a part of the toolchain that is not installed."""
        return RbfEdgeError(
            f"the {self.name} target needs {what}, which is not installed; "
            f"on Debian: apt install {self.packages}"
        )


def _bare(flash_start: int, ram_start: int, ram: int) -> tuple[str, ...]:
    places = f"--defsym=flash_start={flash_start},--defsym=ram_start={ram_start}"
    return ("-nostartfiles", f"-Wl,{places},--defsym=ram_size={ram}", "-Tbare.ld")


# With -icount, each instruction takes 2^shift ns of the emulated clock, whatever the host's load.
_ARM_QEMU = ("qemu-system-arm", "-icount", "shift=10", "-M")
_ARM_SECONDS = 2**10 * 1e-9
_ARM_PACKAGES = "gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm"

TARGETS = {
    target.name: target
    for target in (
        Target("host", "this computer", "host.c", "build-essential"),
        Target(
            "cortex-m4f",
            "Cortex-M4F",
            "mps2.c",
            _ARM_PACKAGES,
            tools="arm-none-eabi-",
            flags=("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
            link_flags=_bare(0, 0x2000_0000, 4096 * KIB),
            qemu=(*_ARM_QEMU, "mps2-an386"),
            flash=4096 * KIB,
            ram=4096 * KIB,
            unit="instructions",
            ticks=25e6 * _ARM_SECONDS,
        ),
        Target(
            "cortex-m0",
            "Cortex-M0",
            "microbit.c",
            _ARM_PACKAGES,
            tools="arm-none-eabi-",
            flags=("-mcpu=cortex-m0", "-mthumb"),
            link_flags=_bare(0, 0x2000_0000, 16 * KIB),
            qemu=(*_ARM_QEMU, "microbit"),
            flash=256 * KIB,
            ram=16 * KIB,
            unit="instructions",
            ticks=16e6 * _ARM_SECONDS,
        ),
        Target(
            "rv32",
            "RV32IMAC",
            "virt.c",
            "gcc-riscv64-unknown-elf qemu-system-misc",
            tools="riscv64-unknown-elf-",
            flags=(
                *("-march=rv32imac", "-mabi=ilp32", "-misa-spec=2.2", "-ffreestanding", "-nolibc"),
                "-msmall-data-limit=0",  # or small constants would be counted as RAM
            ),
            link_flags=_bare(0x8000_0000, 0x8040_0000, 4096 * KIB),
            qemu=("qemu-system-riscv32", "-icount", "shift=0", "-M", "virt", "-bios", "none"),
            flash=4096 * KIB,
            ram=4096 * KIB,
            unit="instructions",
        ),
        Target(
            "atmega328p",
            "ATmega328P",
            "atmega328p.c",
            "gcc-avr avr-libc libsimavr-dev libelf-dev build-essential",
            tools="avr-",
            # The linker is told of more room than there is, so that we can say how much is lacking.
            flags=(
                "-mmcu=atmega328p",
                "-Wl,--defsym=__TEXT_REGION_LENGTH__=8M,--defsym=__DATA_REGION_LENGTH__=63K",
            ),
            optimise="-Os",
            flash=32 * KIB,
            ram=2 * KIB,
            unit="cycles",
            seconds=1 / 16e6,
        ),
    )
}


def target_named(name: str) -> Target:
    """The entry of TARGETS."""
    if name not in TARGETS:
        raise RbfEdgeError(f"there is no target {name!r}; choose from {', '.join(TARGETS)}")
    return TARGETS[name]
