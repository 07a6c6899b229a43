"""Text files as people, spreadsheets, instruments and terminals save them."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rbfedge.runtime import RbfEdgeError
from rbfedge.trainer import read_record
from tests.support import public

from .logs import ROWS, U, Y, assert_exact, assert_runs, lines, text

CLEAN = text("u,y", "{u},{y}")
SWAP_MARKS = str.maketrans(",.", ".,")
LABVIEW_SEGMENT = (
    "Channels\t2\t\nSamples\t60\t60\t\nDate\t2024/03/04\t2024/03/04\t\nX0\t0.0\t0.0\t\n"
    "Delta_X\t0.250000\t0.250000\t\n***End_of_Header***\t\t\t\nX_Value\tu\ty\tComment"
)
LABVIEW = f"LabVIEW Measurement\t\nWriter_Version\t2\n***End_of_Header***\t\n\n{LABVIEW_SEGMENT}"

SAME = {
    "crlf": text("u,y", "{u},{y}", "\r\n"),
    "cr": text("u,y", "{u},{y}", "\r"),
    "doubled line ends": "title\r\r\n\r\r\n" + text("u,y", "{u},{y}", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n\n" + text("u,y", "{u},{y}", "\n \n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": text("u\ty", "{u}\t{y}", "\r\n").encode("utf-16"),
    "utf-16 be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": ("Prüfstand €\n" + CLEAN).encode("cp1252"),
    "line noise first": b"\x81\xfe\x00\x9d\n" + CLEAN.encode(),
    "erased sectors": CLEAN + "\0" * 700,
    "padded with tabs": CLEAN.replace(",", "\t").replace("\t1", "\t\t1"),
    "doubled tabs": text("u\ty", "{u}\t\t{y}"),
    "spaces in aligned names": text("the pump state   u [V]   y", "run {u:8} {y:9}"),
    "json cells": json.dumps({"u": dict(enumerate(U)), "y": dict(enumerate(Y))}),
    "bars": text("| u | y |\n|---|---|", "| {u} | {y} |"),
    "aligned": text("% a test\n%     u        y", "{u:8} {y:9}"),
    "savetxt": text("# u y", "{u:.18e},{y:.18e}"),
    "spaced": text(" U , Y ", " {u} , {y} "),
    "space after comma": text("u, y", "{u}, {y}"),
    "quoted": text('"u","y"', '"{u}","{y}"'),
    "whole lines quoted": text('"u,y"', '"{u},{y}"', "\r\n"),
    "sep line": text("sep=;\nu;y", "{u};{y}"),
    "decimal commas": text("u;y", "{u};{y}").replace(".", ","),
    "decimal commas in tabs": text("u\ty", "{u}\t{y}").replace(".", ","),
    "decimal commas in quotes": text("u,y", '"{u}","{y}"').replace(".", ","),
    "thousands": text("u,y", '{u},"{y:,}"'),
    "thousands with points": text("u;y", "{u};{y:,}").translate(SWAP_MARKS),
    "thousands with spaces": text("u;y", "{u};{y:,}").replace(",", "\u202f").replace(".", ","),
    "true minus": CLEAN.replace("-", "\u2212"),
    "units in cells": text("u,y", "{u} V,{y}rpm"),
    "title and details": "Run 3, pump A\nGain,2.5\n\n" + CLEAN,
    "group names": "Drive,Plant\n" + CLEAN,
    "units row": text("u,y\nV,rpm", "{u},{y}"),
    "units in names": text("u [V],y (rpm)", "{u},{y}"),
    "trailing cells": text("u,y,,", "{u},{y},,") + ",,,\n,,,\n",
    "empty first column": text(",u,y", ",{u},{y}"),
    "pandas index": text(",u,y", "{k},{u},{y}"),
    "pandas index saved twice": text(",Unnamed: 0,u,y", "{k},{k},{u},{y}"),
    "r row names": text('"u" "y"', '"{k}" {u} {y}'),
    "text columns": text("state,u,note,y", 'run,{u},"a, b\nc",{y}'),
    "totals": text("label,u,y", "a,{u},{y}") + "Total,1.5,99999\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "messages": CLEAN.replace("\n2.0,", '\nwifi: "up\n# note, 1\n2.0,'),
    "labels": text("", "u:{u} y:{y}"),
    "teleplot": text("", ">u:{u}\n>y:{y}"),
    "arduino monitor": text("10:02:00.397 -> u,y", "10:02:00.397 -> {u},{y}", "\r\n"),
    "json": "[" + ",\n".join(lines('{{"u": {u}, "y": {y}}}')) + "]",
    "json lists": f'{{"u": {U.tolist()}, "y": {Y.tolist()}}}',
}
TIMED = {
    "labview": text(LABVIEW, "\t{u}\t{y}"),
    "labview with times": text(LABVIEW, "{t}\t{u}\t{y}").replace(".", ","),
    "rigol": text("X,u,y,Start,Increment,\nSequence,Volt,Volt,-6e-03,2.5e-01", "{k},{u},{y},"),
    "keysight": text("x-axis,u,y\nsecond,Volt,Volt", "{t:+E},{u:+E},{y:+E}"),
    "siglent": text("Record Length,120\nSource,u,y\nSecond,Volt,Volt", "{t},{u},{y}"),
    "tektronix": text("Model,MSO54\nVertical Scale,1,2\n,,\nTIME,u,y", "{t},{u},{y}"),
    "campbell": text(
        '"TOA5","a","b"\n"ms","u","y"\n"TS","V","rpm"\n"","Smp","Avg"', "{ms},{u},{y}"
    ),
    "stated rate": "# Sample rate: 4 Hz\n" + CLEAN,
    "lone cell": text("u,y,Ts", "{u},{y},").replace(",\n", ",0.25\n", 1),
    "labels after a time": text("", "{t} u={u} y={y}"),
    "json lines": text("", '{{"ms":{ms},"u":{u},"y":{y}}}'),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_numbers(read, form):
    record = read(SAME[form])
    assert_exact(record)
    assert record.sample_time is None


@pytest.mark.parametrize("form", TIMED)
def test_instruments_give_the_sample_time(read, form):
    record = read(TIMED[form])
    assert_exact(record)
    assert record.sample_time == 0.25


@pytest.mark.parametrize("form", ["units in cells", "units row", "units in names"])
def test_units_are_kept(read, form):
    record = read(SAME[form])
    assert (record.input_units, record.output_units) == (("V",), ("rpm",))


def test_settings_beside_the_samples(read):
    rows = lines(",,,{t},{u},{y}")
    rows[0] = "Record Length,1.2e2" + rows[0][1:]
    rows[1] = "Source,CH1" + rows[1][1:]
    assert_exact(read(rows, 5, 6))


def test_numbered_columns_are_no_sample(read):
    assert_exact(read(text("0,1", "{u},{y}"), 1, 2))
    assert read(text("u,y\n0,1", "{u},{y}")).y[0, 0] == 1


@pytest.mark.parametrize("mark", ".,")
def test_one_column_is_a_time_series_whose_empty_lines_are_missing(read, mark):
    rows = [line.removesuffix(".0").replace(".", mark) for line in lines("{y}")]
    rows[50] = ""
    record = read(["level", *rows])
    assert record.u.shape == (ROWS, 0)
    np.testing.assert_array_equal(record.y[:, 0], np.where(np.arange(ROWS) == 50, np.nan, Y))


@pytest.mark.parametrize(
    "bad",
    [
        *("1.5,", ",", "1.5", "nan,2", "inf,2", "ovf,2", "#DIV/0!,2", "1_0,2", "about 5,2"),
        *("1,2,3", "ERR,ERR", "0.3\x01", "1.2.3,4", "5 mV,2", "u,y"),
    ],
)
@pytest.mark.parametrize("row", [0, 50])
def test_a_bad_row_splits_the_record(read, bad, row):
    rows = lines("{u},{y}")
    rows[row] = bad
    assert_runs(read(["u,y", *rows]), *([(0, row)] if row else []), (row + 1, ROWS))


def test_a_label_without_values_is_a_missing_sample(read):
    rows = lines("run,{u},{y}")
    rows[50] = "run,,"
    assert_runs(read(["state,u,y", *rows]), (0, 50), (51, ROWS))


@pytest.mark.parametrize("separator", ", ")
def test_a_row_that_lost_a_cell_is_not_shifted(read, separator):
    rows = lines("{u},{y},7")
    rows[50] = "1200,7"
    assert_runs(read("\n".join(["u,y,z", *rows]).replace(",", separator)), (0, 50), (51, ROWS))


def test_a_header_that_moves_the_columns_is_refused(read):
    with pytest.raises(RbfEdgeError, match="another order"):
        read(CLEAN + text("y,u", "{y},{u}"))


def test_sensors_that_share_a_column_are_refused(read):
    with pytest.raises(RbfEdgeError, match="a column of its own"):
        read(text("time,sensor,value", "{k},pump,{u}\n{k},level,{y}"))


def test_a_header_printed_at_a_restart_names_the_columns(read):
    rows = lines("{u},{y}")
    assert_runs(read([*rows[:9], "u,y", *rows[9:]]), (0, 9), (9, ROWS))


def test_boot_text_splits_the_record(read):
    rows = lines("{u},{y}")
    assert_runs(read(["u,y", *rows[:9], "ets Jul 29 2019 12:21:46", *rows[9:]]), (0, 9), (9, ROWS))


def test_labview_segments_hold_no_false_samples(read):
    rows = lines("\t{u}\t{y}")
    assert_runs(read([LABVIEW, *rows[:60], LABVIEW_SEGMENT, *rows[60:]]), (0, 60), (60, ROWS))


@pytest.mark.parametrize("lost", [2, 6, 9])
def test_a_cut_last_line_is_left_out(read, lost):
    record = read(text("u,y", "{u},{y:.2f}")[:-lost])
    assert_runs(record, (0, ROWS - 1))
    assert "cut short" in record.notes[0]


def test_switches_are_ones_and_zeros(read):
    record = read(["u,y", *(f"{'ON' if u > 0 else 'off'},{u > 1}" for u in U)])
    np.testing.assert_array_equal(np.hstack([record.u, record.y]).T, [U > 0, U > 1])


def test_a_broken_exponent_among_text_is_missing(read):
    rows = lines("{u},{y}")
    assert_runs(read(["u,y", *rows[:50], "ERR,1", "1.5E 00,1", *rows[52:]]), (0, 50), (52, ROWS))


def test_an_ambiguous_comma_is_asked_about(read):
    rows = ["u\ty", *(f"{k % 3}\t1,{k + 100}" for k in range(30))]
    with pytest.raises(RbfEdgeError, match=r"'1,100'.*--decimal"):
        read(rows)
    assert read(rows, decimal="comma").y[0, 0] == 1.1
    assert read(rows, decimal="point").y[0, 0] == 1100


def test_an_ambiguous_point_between_semicolons_is_asked_about(read):
    with pytest.raises(RbfEdgeError, match=r"'1.100'.*--decimal"):
        read(["u;y", *(f"{k % 3};1.{k + 100}" for k in range(30))])


def test_a_header_narrower_than_the_rows_names_nothing(read):
    with pytest.raises(RbfEdgeError, match="no name"):
        read(text("u,y", "{u:.3f},{y:.2f}").replace(".", ","))


def test_trouble_far_into_a_file(read):
    rows = lines("{u},{y}") * 150
    rows[-ROWS + 50] = '1,2°,"3'
    record = read(["u,y", *rows])
    np.testing.assert_array_equal(np.flatnonzero(record.y[:, 0] != np.tile(Y, 150)), [17930])


QUICK = settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@QUICK
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=30),
    st.sampled_from([",.", ";,", "\t.", " ."]),
    st.sampled_from(["", "a message, with, many cells"]),
)
def test_numbers_are_correctly_rounded(read, values, marks, message):
    separator, decimal = marks
    rows = [f"0.5{separator}{value!r}".replace(".", decimal) for value in values]
    assert read([f"u{separator}y", *rows, message]).y[:, 0].tolist() == values


@QUICK
@given(st.lists(st.tuples(st.integers(0, 400), st.text('0123456789,;.:-"\n\t #eu', max_size=9))))
def test_damage_gives_a_record_or_a_message(read, edits):
    content = text("time,u,y", "{t},{u},{y}")[:400]
    for place, insert in edits:
        content = content[:place] + insert + content[place + 3 :]
    try:
        assert read(content).runs()
    except RbfEdgeError as error:
        assert error.__cause__ is None  # noqa: PT017


def test_public_forms_give_the_numbers_of_the_clean_one():
    folder = public("logs/forms")
    clean = np.loadtxt(folder / "clean.csv", delimiter=",", skiprows=1)
    for path in folder.iterdir():
        record = read_record(path)
        np.testing.assert_array_equal(np.hstack([record.u, record.y]), clean, err_msg=path.name)


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "rows", "period"),
    [
        ("arduino_motor_pulses.csv", "yr", "y", 4000, 0.1),
        ("cascaded_tanks.mat", "uEst", "yEst", 1024, 4),
        ("cascaded_tanks_two_records.csv", "uVal", "yVal", 1024, 4),
        ("heat_exchanger.dat", 2, 3, 4000, None),
        ("tclab_sine_test_5min_period.csv", "Q1", "T1,T2", 901, 1),
        ("tclab_step_test.csv", "Q1", "T1", 901, 1),
    ],
)
def test_public_logs(name, inputs, outputs, rows, period):
    record = read_record(public(f"logs/{name}"), inputs, outputs)
    assert ([len(y) for _, y in record.runs()], record.sample_time) == ([rows], period)


def test_one_quoted_column_of_decimal_commas_stays_one_column(read):
    record = read(text("", '"{y}"').replace(".", ","))
    np.testing.assert_array_equal(record.y, Y[:, None])


@pytest.mark.parametrize("cell", [b"1\xff5", b"1_5", b"ERR"])
def test_a_bad_cell_far_into_a_file_costs_only_its_row(read, cell):
    rows = b"0.5,1234.25\n-1.5,1000.75\n" * 12_000
    record = read(b"u,y\n" + rows + b"0.5," + cell + b"\n" + rows)
    assert [len(y) for _, y in record.runs()] == [24_000, 24_000]
