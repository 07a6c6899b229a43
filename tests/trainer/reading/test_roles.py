"""Choosing columns, for a new model and to match a trained one."""

import numpy as np
import pytest

from rbfedge.runtime import Model, RbfEdgeError
from rbfedge.trainer import read_record

from .logs import ROWS, assert_exact, stamped, text

MOTOR = text("Time,PWM,Speed [rpm],state", "{t},{u},{y},run")


def model(inputs="pwm", outputs="speed", **changes):
    names = {"inputs": [inputs], "outputs": [outputs]}
    return Model.from_units([[0, 0]], 1, [1], output_lags=[1], input_lags=[1], **names).replace(
        **changes
    )


@pytest.mark.parametrize(
    "roles",
    [
        (" pwm", "SPEED"),
        (["PWM"], ["speed [rpm]"]),
        (2, "3"),
        (np.int64(2), np.array([3])),
        ("pwm", None),
    ],
)
def test_columns_by_name_or_position(read, roles):
    record = read(MOTOR, *roles)
    assert_exact(record)
    assert (record.input_names, record.output_names) == (("PWM",), ("Speed",))
    assert "columns not used: state" in record.notes


def test_numbered_names_are_evident_in_any_order(read):
    record = read(text("y2,u10,other,Y1,u2", "{y},{u},1,{y},{u}"))
    assert (record.input_names, record.output_names) == (("u2", "u10"), ("Y1", "y2"))


@pytest.mark.parametrize("inputs", ["none", []])
def test_a_plain_time_series(read, inputs):
    assert read(MOTOR, inputs, "speed").u.shape == (ROWS, 0)
    assert read(text("time,level", "{t},{y}")).u.shape == (ROWS, 0)


def test_unclear_roles_list_the_columns_and_a_command(read):
    listing = r"1 Time \(time\), 2 PWM, 3 Speed, 4 state \(no signal\)"
    with pytest.raises(RbfEdgeError, match=listing + ".*train .* --inputs PWM --outputs Speed"):
        read(MOTOR)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        (("duty", "speed"), "no column 'duty'; its columns are 1 Time"),
        ((0, 3), "no column 0"),
        (("time", "speed"), "counts time"),
        (("pwm", "pwm"), "twice"),
        (("state", "speed"), "text such as 'run'"),
        (("pwm", []), "needs an output"),
    ],
)
def test_impossible_roles_are_refused(read, roles, message):
    with pytest.raises(RbfEdgeError, match=message):
        read(MOTOR, *roles)


def test_an_index_is_no_input_but_a_ramp_is(read):
    with pytest.raises(RbfEdgeError, match="counts time"):
        read(text("", "{k},{u},{y}"), 1, 3)
    assert read(text("u,y", "{k},{y}")).u[-1, 0] == ROWS - 1
    assert read(text("pwm,T", "{k},{t}"), "pwm", "T").sample_time is None


@pytest.mark.parametrize("above", ["Motor test", "rst:0x1 (RESET),boot:0x13", "Date,2024-03-04"])
def test_names_that_are_also_units(read, above):
    assert_exact(read(text(f"{above}\nvolts,rpm", "{u},{y}"), "volts", "rpm"))


def test_names_that_begin_with_digits(read):
    assert_exact(read(text("time,3.3V,5V", "{t},{u},{y}"), "3.3V", "5V"))


def test_a_slow_signal_is_no_clock(read):
    rows = [f"{np.sin(k / 3000):.6f},{k % 7}" for k in range(20_000)]
    assert len(read(rows, 1, 2)) == 20_000
    warming = [f"{k % 7},{k % 5},{20 + k**0.2:.1f}" for k in range(200)]
    assert read(["u,y,Th", *warming]).sample_time is None


def test_repeated_names_are_told_apart(read):
    content = text("Volt,Volt", "{u},{y}")
    with pytest.raises(RbfEdgeError, match="columns 1 and 2"):
        read(content, "volt", 2)
    assert read(content, 1, 2).output_names == ("column2",)
    assert_exact(read(text("T (in),T (out)", "{u},{y}"), "T (in)", "T (out)"))


@pytest.mark.parametrize(
    ("pattern", "roles", "names"),
    [("{k} {u} {y}", (2, 3), ("u", "y")), ("{y} {u}", (2, 1), ("column2", "column1"))],
)
def test_a_model_of_unnamed_columns_finds_them_again(read, pattern, roles, names):
    record = read(text("", pattern), *roles)
    assert record.input_names + record.output_names == names
    assert_exact(read(text("", pattern), model=model(*names)))


def test_a_model_finds_its_columns_in_any_order(read):
    assert_exact(read(text("SPEED,extra,pwm", "{y},1,{u}"), model=model()))


def test_other_names_must_be_matched_by_hand(read):
    content = text("duty,speed", "{u},{y}")
    with pytest.raises(RbfEdgeError, match="lacks the model's pwm"):
        read(content, model=model())
    with pytest.raises(RbfEdgeError, match="give as many"):
        read(content, "none", model=model())
    record = read(content, "duty", model=model())
    assert_exact(record)
    assert record.input_names == ("pwm",)


def test_a_model_brings_its_decimation_unless_the_file_is_decimated(read):
    assert len(read(MOTOR, model=model(sample_time=1.0, decimation=4))) == ROWS // 4
    assert_exact(read(MOTOR, model=model(sample_time=0.25, decimation=4)))


def test_another_sample_time_is_refused(read):
    slow = model(sample_time=0.5)
    with pytest.raises(RbfEdgeError, match=r"every 0.25 s but the model .* 0.5 s; add --resample"):
        read(MOTOR, model=slow)
    assert len(read(MOTOR, model=slow, resample=0.5)) == ROWS // 2
    assert_exact(read(MOTOR, model=slow, sample_time=0.5))


def test_a_model_settles_an_unknown_time_unit(read):
    record = read(stamped(20 * np.arange(ROWS)), model=model("u", "y", sample_time=0.02))
    assert record.sample_time == 0.02


def test_arguments_of_the_wrong_kind_are_refused(read):
    with pytest.raises(RbfEdgeError, match="straight to fit"):
        read_record(np.zeros((9, 2)))
    with pytest.raises(RbfEdgeError, match="load"):
        read(MOTOR, model="motor.msgpack")
