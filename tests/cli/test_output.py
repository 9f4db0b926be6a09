import dataclasses
import json
import os

import numpy as np
import pytest

from iwstats.cli.output import table, to_json
from iwstats.files import write_whole


def test_json_is_strict():
    point = dataclasses.make_dataclass("Point", ["x"])(np.array([1.5, np.inf, -np.inf, np.nan]))
    parsed = json.loads(to_json({1: (point, np.int64(2))}), parse_constant=pytest.fail)
    assert parsed == {"1": [{"x": [1.5, "inf", "-inf", "nan"]}, 2]}


def test_a_table_lines_up():
    assert table([("a", "b"), ("long", 1 / 3)]) == "a     b\nlong  0.333333"


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(ValueError, match="cannot write"):
        write_whole(tmp_path / "folder", b"text")
    write_whole(tmp_path / "file", b"text")
    assert sorted(os.listdir(tmp_path)) == ["file", "folder"]
    assert (tmp_path / "file").read_bytes() == b"text"
