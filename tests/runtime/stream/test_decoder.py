import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfedge.runtime import RbfEdgeError
from rbfedge.runtime.stream import GAP, REBOOT, Decoder, Request, read_capture
from rbfedge.tools.plants.formats import FORMATS, frame
from tests.runtime.stream.faults import BOOT, FORMS, LOSSES, FaultyBoard
from tests.support import public

ROWS = [[0.5, 53.25], [-1.0, 52.0], [0.25, 51.5], [2.0, 50.0]]


def decode(data, wanted=("u", "y"), size=None, live=False, **request):
    decoder = Decoder(Request(wanted, **request), live=live)
    size = size or len(data) + 1
    parts = [decoder.feed(data[i : i + size]) for i in range(0, len(data), size)]
    parts = [part for part in [*parts, decoder.finish(not live)] if len(part[1])]
    counts = decoder.counts
    assert counts.lines == counts.used + counts.text + counts.damaged
    if not parts:
        return np.zeros((0, 2)), np.zeros(0), counts
    values, marks = map(np.concatenate, zip(*parts, strict=True))
    return values[:, -len(wanted) :], marks, counts


def lines(form, head=""):
    rows = (form.format(t=10 * t, u=u, y=y) for t, (u, y) in enumerate(ROWS))
    return (head + "".join(rows)).encode()


WAYS = [
    lines("{u},{y}\n"),
    lines("{t} {u}  {y}\r\n"),
    lines("({u}, {y})\r"),
    lines("{y}\t{u}\n", "Y [cm]\t U\n"),
    lines("{u},{y},\n", "\ufeffu,y,\n"),
    lines("{u},{y}\n", "pwm,rpm\n"),
    lines('"{y}","a, b","{u}"\n', 'Run 5,2026\n\n"y","note","u"\ncm,-,-\n'),
    lines("{t};{u};{y}\n", "Zeit;u;y\ns;V;V\n").replace(b".", b","),
    lines("  {u}   {y}\n", "% a title\n%  u   y\n"),
    lines("2026-03-14 10:02:{t:02},{u},{y}\n", "time,u,y\n"),
    lines("{u},{y}\n", BOOT.decode() * 3 + "u,y\n").rstrip(),
    lines("y:{y},extra:1,u:{u}\n", BOOT.decode()),
    lines("10:02:00.397 -> u = {u} y = {y}\n"),
    lines("{t} u={u} y={y}\n"),
    lines('{{"ms": {t}, "id": "a,b", "in": {{"u": {u}}}, "y": {y}}}\n{{"log":"fine"}}\n'),
    lines(">y:{t}:{y}§cm|g\n\x1b[0;32mI (12) wifi: ok\x1b[0m\n>u:{u}\n>other:3\n"),
    BOOT + b"".join(FORMATS["frames"](i, 0, "uy", row) for i, row in enumerate(ROWS)),
]


@pytest.mark.parametrize("size", [None, 1, 7])
@pytest.mark.parametrize("data", WAYS, ids=range(len(WAYS)))
def test_every_format_gives_the_same_samples_in_pieces_of_any_size(data, size):
    values, marks, _ = decode(data, size=size)
    assert values.tolist() == ROWS
    assert not marks.any()


@pytest.mark.parametrize(
    "data", [b"u,y\n1,2\n", b"u:1,y:2\n", b'{"ms":0,"u":1,"y":2}\n', b"3\n1,2\n"]
)
def test_the_first_sample_does_not_wait_for_a_second(data):
    assert Decoder(Request(("u", "y")), live=True).feed(data)[0][:, -2:].tolist() == [[1, 2]]


def test_a_port_s_first_and_last_bare_lines_may_be_cut():
    values, _, counts = decode(b"5,53\n11,2\n13,4\n15,6", live=True)
    assert (values.tolist(), counts.damaged) == ([[11, 2], [13, 4]], 2)


@pytest.mark.parametrize("size", [None, 1])
@pytest.mark.parametrize(
    ("first", "kept"),
    [("12.34", True), ("-1.5", True), ("2.34", False), (".34", False), ("34", False), ("", False)],
)
def test_a_port_s_first_line_is_kept_if_it_is_spelt_like_a_later_one(first, kept, size):
    inputs = [first, "12.5", "11.25", "-0.5", *["10.5"] * 8]
    values, _, counts = decode("".join(f"{u},1\n" for u in inputs).encode(), size=size, live=True)
    assert values[:, 0].tolist() == list(map(float, inputs[not kept :]))
    assert counts.damaged == (not kept)


@pytest.mark.parametrize("size", [None, 1])
def test_a_port_s_first_line_is_kept_if_it_starts_a_count(size):
    assert decode(lines("{t},{u},{y}\n"), size=size, live=True)[0].tolist() == ROWS


def test_a_busy_board_s_first_bare_line_is_never_kept():
    decoder = Decoder(Request(("u", "y")), live=True)
    decoder.text.mid_sample = True
    assert decoder.feed(b"5,53\n1,2\n3,4\n")[0].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("message", [b"ERR", b"Sensor timeout", b"Failed to read from DHT sensor!"])
def test_a_report_of_failure_may_stand_for_a_sample(message):
    assert decode(b"u,y\n1,2\n%b\n3,4\n" % message)[1].tolist() == [0, GAP]
    assert not decode(b"u,y\n1,2\n# %b\n3,4\n" % message)[1].any()
    assert not decode(b"ms,u,y\n0,1,2\n5,1,2\n%b\n10,3,4\n" % message)[1].any()


@pytest.mark.parametrize("form", [">u:{u}\n>error:-0.3\n>y:{y}\n", "{u},{y}\nerror = 0.3 V\n"])
def test_a_signal_named_error_is_no_failure(form):
    values, marks, _ = decode(lines(form, "u,y\n"))
    assert (values.tolist(), marks.any()) == (ROWS, False)


def test_a_file_with_a_trailing_minus_is_refused():
    with pytest.raises(RbfEdgeError, match=r"cannot be sure of the number 0\.5-"):
        decode(b"u,y\n1,2\n0.5-,3\n")


def test_a_wanted_label_may_start_with_any_character():
    data = lines("2nd:{u},°C:{y}\n")
    assert decode(data, wanted=("2nd", "°C"))[0].tolist() == ROWS


def test_a_cut_label_does_not_hide_the_time():
    data = b"s:0,u:0,y:0\n" + b"".join(b"ms:%d,u:1,y:2\n" % t for t in (10, 20, 30, 40, 60))
    assert decode(data, size=1, live=True)[1].tolist() == [0, 0, 0, 0, GAP]


def test_a_busy_board_s_sample_opens_with_its_input():
    decoder = Decoder(Request(("u", "y")), live=True)
    decoder.text.mid_sample = True
    values, _ = decoder.feed(b">y:9\n" + lines(">u:{u}\n>y:{y}\n"))
    assert values.tolist() == ROWS


def test_after_a_lost_link_neither_half_line_is_a_sample():
    decoder = Decoder(Request(("u", "y")), live=True)
    decoder.feed(b"u,y\n1,2\n3,4")
    decoder.interrupt()
    values, marks = decoder.feed(b"5,6\n7,8\n")
    assert (values.tolist(), marks.tolist()) == ([[7, 8]], [GAP])


def test_a_header_outlasts_a_lost_link_and_overrules_positions():
    decoder = Decoder(Request(("u", "y")), live=True)
    assert decoder.feed(b"0\n1,2\ny,u\n")[0].tolist() == [[1, 2]]
    decoder.interrupt()
    assert decoder.feed(b"5,6\n8,7\n")[0].tolist() == [[7, 8]]


def test_noise_shows_no_layout():
    noise = np.random.default_rng(0).choice(list(b"\xf8\x80\xe0x5\n"), 5000).astype(np.uint8)
    assert not len(Decoder(live=True).feed(noise.tobytes())[1])


def test_a_new_header_may_reorder_the_columns():
    values, marks, _ = decode(b"u,y\n1,2\ny,u\n4,3\n", size=1)
    assert (values.tolist(), marks.tolist()) == ([[1, 2], [3, 4]], [0, REBOOT])


@pytest.mark.parametrize(
    "line", [b"ab,cd", b"3", b",", b"x#@!", b"1,2,3", b"ok1,2", b"1,2 ok", b"\xff"]
)
def test_a_line_that_may_have_been_a_sample_is_a_break(line):
    assert decode(b"u,y\n1,2\n%b\n3,4\n" % line)[1].tolist() == [0, GAP]


@pytest.mark.parametrize("line", [b"# gains 1,2", b"Connected to 10.0.0.4", b"=====", b"[info] ok"])
def test_a_message_is_no_break(line):
    assert decode(b"u,y\n1,2\n%b\n3,4\n" % line)[1].tolist() == [0, 0]


@pytest.mark.parametrize("form", FORMS)
@given(seed=st.integers(0, 1000), size=st.integers(20, 3000))
def test_faults_give_no_wrong_sample_and_no_silent_shift(form, seed, size):
    board = FaultyBoard(form, seed, share=0.3)
    board.skip_to_wrap()
    values, marks, counts = decode(board.emit(100), size=size)
    u, y = values.T
    assert counts.samples == len(u) == board.intact
    assert np.all((y == u + 0.5) | np.isnan(y))
    assert np.array_equal(marks[1:] > 0, np.diff(u) != 1)
    assert sum(board.faults[kind] for kind in LOSSES) <= counts.gaps + counts.reboots


def test_no_flipped_bit_in_a_frame_goes_unseen():
    frames = [frame(k, [k, 0.0]) for k in range(65534, 65539)]
    for bit in range(8 * len(frames[2]) - 8):
        flipped = (int.from_bytes(frames[2]) ^ 256 << bit).to_bytes(len(frames[2]))
        values, marks, _ = decode(b"".join([*frames[:2], flipped, *frames[3:]]))
        assert (values[:, 0].tolist(), marks.tolist()) == (
            [65534, 65535, 65537, 65538],
            [0, 0, GAP, 0],
        )
    assert not decode(b"".join(frames))[1].any()
    assert decode(frames[0] + frames[2])[1].tolist() == [0, REBOOT]


@given(
    st.lists(st.one_of(st.binary(max_size=30), st.sampled_from(WAYS)), max_size=6), st.booleans()
)
def test_any_bytes_are_accounted_for_or_refused_in_one_line(pieces, live):
    try:
        decode(b"".join(pieces), size=50, live=live)
    except RbfEdgeError as error:
        if "\n" in str(error):
            raise


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"u,z\n1,2\n", "needs y but the source has u, z"),
        (b"u,y,y\n1,2,3\n", "2 columns are named y"),
        (b"5,2,3\n1,2,3\n7,2,3\n", "3 unnamed columns"),
        (b'u,y\n1,2\n1,"1,234"\n', "number 1,234"),
        (b"u;y\n0,5;2\n1;1.234\n", "number 1.234"),
        (b"u,y\n1,2\n(3),4\n", "number .3."),
    ],
)
def test_what_is_ambiguous_is_refused(data, message):
    with pytest.raises(RbfEdgeError, match=message):
        decode(data)


def test_columns_can_be_named_or_numbered():
    assert decode(b"a,b,c\n1,2,3\n", columns=("y", "-", "u"))[0].tolist() == [[3, 1]]
    assert decode(b"1,2,3\n", wanted=("column3", "column1"))[0].tolist() == [[3, 1]]
    with pytest.raises(RbfEdgeError, match="needs pwm, rpm"):
        decode(b"heat,temp\n1,2\n", wanted=("pwm", "rpm"))


@pytest.mark.parametrize(
    "name", ["putty.log", "teleplot.txt", "arduino_monitor.txt", "json_lines.jsonl"]
)
def test_captures_hold_the_clean_record(name):
    capture = read_capture(public(f"logs/forms/{name}").read_bytes())
    clean = np.loadtxt(public("logs/forms/clean.csv"), delimiter=",", skiprows=1)
    assert capture.names[-2:] == ("u", "y")
    assert np.array_equal(capture.values[:, -2:], clean)
