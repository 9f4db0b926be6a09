import numpy as np
import pytest

from iwstats import Problem
from iwstats.testing import Budget


def test_the_shares_add_up_to_the_rate_and_then_run_out():
    budget = Budget(false_alarm=1e-4, checks=4, miss=1e-3)
    shares = [budget(i) for i in range(4)]
    assert sum(share["false_alarm"] for share in shares) == pytest.approx(1e-4)
    assert {share["miss"] for share in shares} == {1e-3}
    with pytest.raises(ValueError, match="4 checks are spent"):
        budget(5)


def test_the_seed_comes_from_the_whole_example_and_the_budgets_own():
    budget, long = Budget(rng=1), np.zeros(5000)
    changed = np.where(np.arange(5000) == 2500, 1e-12, long)
    examples = [
        (Problem.paper(), 8),
        (Problem.paper(), 9),
        (Problem.paper(theta=1), 8),
        (long,),
        (changed,),
    ]
    seeds = [budget(*example)["rng"] for example in examples]
    assert len(set(seeds)) == 5
    assert Budget(rng=1)(Problem.paper(), 8)["rng"] == seeds[0]
    assert Budget()(Problem.paper(), 8)["rng"] != Budget()(Problem.paper(), 8)["rng"]
