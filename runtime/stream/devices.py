"""Finding serial devices, and saying why one would not open."""

import errno
import os
from typing import TYPE_CHECKING, NamedTuple

from ..errors import RbfEdgeError

if TYPE_CHECKING:
    from serial.tools.list_ports_common import ListPortInfo

__all__ = ["Identity", "explain", "identify", "locate"]


class Identity(NamedTuple):
    """What a USB device keeps when it comes back under another name."""

    vendor: int
    product: int | None
    serial_number: str | None
    socket: str | None


def identify(name: str) -> Identity | None:
    """The identity of the port `name`, if it is on USB."""
    names = (name, os.path.realpath(name))
    return next((_identity(port) for port in _ports() if port.device in names), None)


def locate(identity: Identity) -> str | None:
    """The name that this device has now. Without a serial number, only its socket tells it."""
    found = {port.device: own for port in _ports() if (own := _identity(port))}
    same = [name for name, own in found.items() if own == identity]
    moved = [name for name, own in found.items() if own[:3] == identity[:3] and own.serial_number]
    return same[0] if same else moved[0] if len(moved) == 1 else None


def explain(name: str, error: Exception) -> RbfEdgeError:
    """The cause of a failure to open `name`, and its cure."""
    cause = error.__context__ if isinstance(error.__context__, OSError) else error
    code = getattr(cause, "errno", None)
    if "://" in name:
        return RbfEdgeError(f"cannot open {name}: {cause}; check the URL, and that its server runs")
    if code == errno.ENOENT or "FileNotFoundError" in str(error):
        ports = ", ".join(sorted(port.device for port in _ports()))
        return RbfEdgeError(
            f"there is no port or file {name}; "
            + (
                f"the ports are {ports}"
                if ports
                else "no serial port is present, so check the cable"
            )
        )
    # Windows says that access is denied when a port is in use.
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return RbfEdgeError(
            f"{name} is busy; close the serial monitor or other program that has it"
        )
    if code in (errno.EACCES, errno.EPERM):
        return RbfEdgeError(
            f"no permission to open {name}; join the group that owns it "
            "(often: sudo usermod -aG dialout $USER), then log in again"
        )
    return RbfEdgeError(f"cannot use {name} as a serial port: {error}; check the name and --baud")


def _ports() -> list[ListPortInfo]:
    from serial.tools.list_ports import comports

    return list(comports())


def _identity(port: ListPortInfo) -> Identity | None:
    if port.vid is None:
        return None
    return Identity(port.vid, port.pid, port.serial_number, port.location)
