import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference

from helpers.data.r_random import RRandom

R = reference("r-random")


def runif(stream, size):
    return stream._twister.random_raw(size) / 2**32


def fingerprint(positions):
    return {"count": len(positions), "sum": int(positions.sum(dtype=np.int64)), "first_10": positions[:10].tolist()}


@pytest.mark.parametrize("case", R["runif"])
def test_uniforms(case):
    drawn = runif(RRandom(case["seed"]), 1000)
    assert [*drawn[:5], drawn[624], drawn[999]] == pytest.approx(
        [*case["first_5"], case["draw_625"], case["draw_1000"]], abs=1e-15
    )


@pytest.mark.parametrize("case", R["sample"] + R["sample_large"])
def test_samples_and_leaves_the_stream_where_r_does(case):
    stream = RRandom(case["seed"], case["sample_kind"])
    drawn = stream.sample(case["n"], case["size"])
    assert (drawn + 1).tolist() == case["values"] if "values" in case else fingerprint(drawn) == case["positions"]
    assert runif(stream, 1)[0] == pytest.approx(case["next_runif"], abs=1e-15)


@pytest.mark.parametrize("case", [case for case in R["partition_small"] if "positions" in case])  # R refuses others
def test_small_partitions(case):
    stream = RRandom(case["seed"], case["sample_kind"])
    assert np.flatnonzero(stream.partition(np.array(case["y"], float), case["p"])).tolist() == case["positions"]
    assert runif(stream, 1)[0] == pytest.approx(case["next_runif"], abs=1e-15)


@pytest.mark.parametrize("case", R["partition_two_million"])
def test_large_partitions(case):
    i = np.arange(2_000_000)
    values = (np.searchsorted([1, 5, 6, 13, 16, 40, 49, 78, 84], (i * i % 1000003 + 7 * i) % 100, "right") + 1) / 2
    picked = RRandom(case["seed"], case["sample_kind"]).partition(values, case["p"])
    assert fingerprint(np.flatnonzero(picked)) == case["positions"]


@given(st.integers(0, 2**31 - 1), st.integers(1, 300), st.sampled_from(["Rounding", "Rejection"]))
def test_a_full_sample_is_a_permutation(seed, n, kind):
    assert sorted(RRandom(seed, kind).sample(n, n)) == list(range(n))
