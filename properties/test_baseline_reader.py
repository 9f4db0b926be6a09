"""Whatever is done to a baseline file, reading it gives the same baseline or a one-line error."""

import json
import math
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from iwstats.testing import Baseline, Behaviour, Probe

from suite import SEED

FROZEN = Path(__file__).parents[1] / "tests" / "baselines" / "frozen_version_1.json"
CONTENT = FROZEN.read_bytes()

numbers = st.floats(allow_nan=False, allow_infinity=False)
inputs = numbers | st.sampled_from([math.nan, math.inf, -math.inf])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)
behaviours = st.builds(Behaviour, numbers, st.none()) | st.builds(
    Behaviour, st.none() | numbers, st.text(min_size=1)
)


@st.composite
def baselines(draw):
    rows = st.lists(st.tuples(inputs, inputs), min_size=1, max_size=4)
    probes = [
        Probe(draw(st.text()), *zip(*each, strict=True), draw(st.integers(1, 9)))
        for each in draw(st.lists(rows, min_size=1, max_size=4))
    ]
    results = tuple(draw(behaviours) for _ in probes)
    noise = tuple(abs(draw(numbers)) for _ in probes)
    dtype = draw(st.sampled_from(["float64", "float32"]))
    return Baseline(draw(st.text()), tuple(probes), results, noise, dtype)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("reader") / "baseline.json"


def assert_right_or_refused(path, content):
    path.write_bytes(content)
    try:
        result = Baseline.load(path)
    except ValueError as error:
        result = str(error)
    if isinstance(result, str):
        assert result.startswith((f"{path} is ", f"{path} has "))
        assert "\n" not in result
    else:
        assert result == Baseline.load(FROZEN)


def places(node):
    """Each container in a document, with each of its keys."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


@seed(SEED)
@given(
    baselines(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"])
)
def test_what_is_saved_reads_back(path, baseline, encoding, newline):
    path.unlink(missing_ok=True)
    baseline.save(path)
    path.write_text(path.read_text(), encoding=encoding, newline=newline)
    assert Baseline.load(path) == baseline


@seed(SEED)
@settings(max_examples=5 * settings.default.max_examples)
@given(
    st.integers(0, len(CONTENT)),
    st.integers(0, 3) | st.integers(0, len(CONTENT)),
    st.binary(max_size=4) | st.text('0123456789-.e,"[]{} ', max_size=2).map(str.encode),
)
def test_damaged_bytes_are_never_misread(path, start, length, patch):
    assert_right_or_refused(path, CONTENT[:start] + patch + CONTENT[start + length :])


@seed(SEED)
@settings(max_examples=5 * settings.default.max_examples)
@given(st.data())
def test_an_edited_value_is_never_misread(path, data):
    document = json.loads(CONTENT)
    node, key = data.draw(st.sampled_from(list(places(document))))
    if data.draw(st.booleans()):
        del node[key]
    else:
        node[key] = data.draw(values)
    assert_right_or_refused(path, json.dumps(document).encode())


@seed(SEED)
@given(st.binary() | values.map(lambda value: json.dumps(value).encode()))
def test_a_foreign_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="is not a baseline"):
        Baseline.load(path)
