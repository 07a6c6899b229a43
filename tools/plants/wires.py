"""The board's end of a simulated serial link: a pseudo-terminal, or a socket on this machine."""

import contextlib
import io
import os
import select
import socket
import time
from abc import ABC, abstractmethod

from rbfedge.runtime.stream.sources import TICK

__all__ = ["PseudoTerminal", "Socket", "Wire"]


class Wire(ABC):
    """A host opens `name`. `receive` and `send` never block, and raise OSError once it has left."""

    name: str

    @abstractmethod
    def accept(self) -> bool:
        """Wait a moment for a host, and say whether one is there."""

    @abstractmethod
    def fileno(self) -> int:
        """What `select` waits on."""

    @abstractmethod
    def receive(self) -> bytes:
        """What the host sent; nothing if it has left."""

    @abstractmethod
    def send(self, data: bytes) -> int:
        """The number of bytes that found room."""

    @abstractmethod
    def unread(self) -> bool:
        """Whether closing now would lose bytes that were sent."""

    @abstractmethod
    def forget(self) -> None:
        """The host has left. Drop what it did not read, as a real port does."""

    @abstractmethod
    def close(self) -> None:
        """Hang up."""


class PseudoTerminal(Wire):
    """Behaves as a real port does for pyserial, but has no baud rate."""

    def __init__(self) -> None:
        import tty

        self._master, slave = os.openpty()
        self.name = os.ttyname(slave)
        tty.setraw(slave)  # or the terminal would echo the board's lines back to it
        os.close(slave)
        os.set_blocking(self._master, False)

    def accept(self) -> bool:
        time.sleep(TICK / 5)
        poll = select.poll()
        poll.register(self._master, select.POLLHUP)
        return not poll.poll(0)

    def fileno(self) -> int:
        return self._master

    def receive(self) -> bytes:
        return os.read(self._master, 4096)

    def send(self, data: bytes) -> int:
        return os.write(self._master, data)

    def unread(self) -> bool:
        with self._host_end() as slave:
            return bool(select.select([slave], [], [], TICK / 5)[0])

    def forget(self) -> None:
        import termios

        with self._host_end() as slave:
            termios.tcflush(slave, termios.TCIFLUSH)

    def close(self) -> None:
        os.close(self._master)

    def _host_end(self) -> io.FileIO:
        return io.FileIO(os.open(self.name, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK))


class Socket(Wire):
    """A `socket://` URL that only this machine can reach."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(TICK)
        self._host = self._listener  # until a host comes
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def accept(self) -> bool:
        with contextlib.suppress(TimeoutError):
            self._host = self._listener.accept()[0]
            self._host.setblocking(False)
            self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return True
        return False

    def fileno(self) -> int:
        return self._host.fileno()

    def receive(self) -> bytes:
        return self._host.recv(4096)

    def send(self, data: bytes) -> int:
        return self._host.send(data)

    def unread(self) -> bool:
        return False

    def forget(self) -> None:
        self._host.close()

    def close(self) -> None:
        self._host.close()
        self._listener.close()
