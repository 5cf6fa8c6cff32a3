import numpy as np
import pandas as pd
import pytest

import helpers as h

TRAIN = pd.DataFrame({"user": list("aabbc"), "item": [1, 2, 1, 3, 4], "rating": [1, 3, 3, 5, 3]})
TEST = pd.DataFrame({"user": list("aabb"), "item": [4, 9, 2, 4], "rating": [5, 3, 4, 1]})
LISTS = pd.DataFrame({"user": list("aab"), "rank": [1, 2, 1], "item": [3, 4, 4]})


@pytest.mark.parametrize("first_rank", [0, 1])
def test_metrics_on_a_case_worked_by_hand(first_rank):
    found = h.evaluate_lists(LISTS.assign(rank=LISTS["rank"] - 1 + first_rank)[::-1], TRAIN, TEST)
    second, exposure = 1 / np.log2(3), np.array([0, 0, 1, 2])
    gini = np.abs(exposure[:, None] - exposure).mean() / (2 * exposure.mean())
    assert list(found) == pytest.approx([second / (1 + second) / 2, 0.25, 0.5, np.log2(3), 0.5, gini])
    assert not h.evaluate_lists(LISTS[:0], TRAIN, TEST).any()


def test_a_thumb_down_is_no_hit_even_where_most_thumbs_are_down():
    train, test = TRAIN.assign(rating=[0, 0, 0, 1, 1]), TEST.assign(rating=[1, 0, 1, 0])
    assert h.evaluate_lists(LISTS, train, test, per_user=True)["hits"].to_dict() == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    ("change", "message"),
    [({"rank": 1}, "twice"), ({"item": 4}, "twice"), ({"rank": -1}, "whole"), ({"item": 77}, "not in the training")],
)
def test_what_is_not_a_list_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        h.evaluate_lists(LISTS.assign(**change), TRAIN, TEST)
