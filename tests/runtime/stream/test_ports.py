import errno
from types import SimpleNamespace

import pytest
import serial

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.stream import devices, open_source
from tests.runtime.stream.rig import Cable, needs_pty


def plug(monkeypatch, *ports):
    listed = [
        SimpleNamespace(device=name, vid=0x2341, pid=0x43, serial_number=number, location=socket)
        for name, number, socket in ports
    ]
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: listed)


def test_a_missing_port_lists_those_there_are(monkeypatch, tmp_path):
    plug(monkeypatch, ("/dev/ttyACM1", "A", "1-1"))
    with pytest.raises(RbfEdgeError, match=r"no port or file .*; the ports are /dev/ttyACM1"):
        open_source(tmp_path / "ttyACM0")


def test_no_permission_names_the_cure():
    error = serial.SerialException(errno.EACCES, "could not open port")
    assert "dialout" in str(devices.explain("/dev/ttyACM0", error))


@needs_pty
def test_a_port_has_one_reader():
    with Cable() as cable:
        first = open_source(cable.name)
        with pytest.raises(RbfEdgeError, match="is busy"):
            open_source(cable.name)
        first.close()


@needs_pty
def test_a_bare_pseudo_terminal_that_hangs_up_is_the_end():
    with Cable() as cable:
        port = open_source(cable.name)
    with pytest.raises(EOFError):
        port.read()


def test_a_url_without_a_descriptor_works_both_ways():
    port = open_source("loop://")
    assert port.write(b"u:1\n")
    assert port.read() == b"u:1\n"
    port.close()


@pytest.mark.parametrize(
    ("number", "after", "found"),
    [
        ("A", [("COM3", "B", "1-1"), ("COM4", "A", "1-2")], "COM4"),
        ("A", [("COM3", "B", "1-1")], None),
        (None, [("COM3", None, "1-2"), ("COM4", None, "1-1")], "COM4"),
        (None, [("COM3", None, "1-2")], None),
    ],
)
def test_the_same_device_is_found_again_and_no_other(monkeypatch, number, after, found):
    plug(monkeypatch, ("COM3", number, "1-1"))
    identity = devices.identify("COM3")
    plug(monkeypatch, *after)
    assert devices.locate(identity) == found
