import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import plain_bottleneck
from scenekb.clustering.bottleneck import NO_PAIRS, cluster
from scenekb.clustering.overlaps import overlap_batches, overlapping_pairs
from scenekb.clustering.relevance import relative_threshold_bits, task_distributions

seeds = st.integers(0, 2**32 - 1)


def partition(roots):
    return [np.flatnonzero(roots == root).tolist() for root in np.unique(roots)]


def random_pairs(random, rows, count):
    pairs = random.integers(0, rows, (count, 2))
    return pairs[pairs[:, 0] != pairs[:, 1]]


@pytest.mark.parametrize("number", range(1, 25))
def test_the_papers_rule_gives_clios_own_results(data, number):
    case = json.loads((data / "ib-cases" / f"case_{number:02}.json").read_text())
    settings, expected = case["params"], case["expected"]
    rows = task_distributions(
        np.array(case["similarity"]), settings["alpha"], settings["top_k"], settings["cumulative"]
    )
    edges = overlapping_pairs(np.reshape(case["boxes"], (-1, 2, 3)))
    assert np.allclose(rows, expected["p_y_given_x"], rtol=0, atol=1e-8)
    assert sorted(edges.tolist()) == case["edges"]
    assert relative_threshold_bits(rows, 1 / len(rows)) == pytest.approx(expected["information"], abs=1e-8)
    assert partition(cluster(rows, edges, relative_threshold_bits(rows, settings["delta"]))) == expected["partition"]


@given(seeds, st.integers(1, 30), st.sampled_from([0.0, 0.05, 0.5, 3.0]))
def test_equals_the_plain_algorithm(seed, count, max_loss_bits):
    random = np.random.default_rng(seed)
    rows = task_distributions(random.random((count, 3)), 0.7, top_k=3)
    edges = random_pairs(random, count, 2 * count)
    assert partition(cluster(rows, edges, max_loss_bits)) == plain_bottleneck.cluster(
        rows, edges.tolist(), max_loss_bits
    )


@given(seeds, st.integers(2, 30))
def test_equals_the_plain_algorithm_with_pairs_kept_apart(seed, count):
    random = np.random.default_rng(seed)
    rows = random.dirichlet(np.ones(3), count)
    edges, apart = random_pairs(random, count, 2 * count), random_pairs(random, count, count // 2)
    expected = plain_bottleneck.cluster(rows, edges.tolist(), 1.0, apart.tolist())
    assert partition(cluster(rows, edges, 1.0, apart)) == expected


def test_a_pair_stays_apart_through_what_lies_between():
    chain = np.array([[0, 1], [1, 2], [2, 3]])
    roots = cluster(np.full((4, 2), 0.5), chain, 1.0, np.array([[3, 0]]))
    assert partition(roots) == [[0, 1, 2], [3]]


@given(seeds, st.integers(2, 30))
def test_a_toll_lies_between_no_bar_and_a_full_one(seed, count):
    random = np.random.default_rng(seed)
    rows = random.dirichlet(np.ones(3), count)
    edges, apart = random_pairs(random, count, 2 * count), random_pairs(random, count, count // 2)
    free, dear = (cluster(rows, edges, 1.0, apart, np.full(len(apart), toll_bits)) for toll_bits in (0.0, 1.1))
    assert free.tolist() == cluster(rows, edges, 1.0).tolist()
    assert dear.tolist() == cluster(rows, edges, 1.0, apart).tolist()


def test_a_small_toll_stops_only_a_merge_that_loses_something_too():
    rows, pairs = np.array([[0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [0.7, 0.3]]), np.array([[0, 1], [2, 3]])
    assert partition(cluster(rows, pairs, 0.1)) == [[0, 1], [2, 3]]
    assert partition(cluster(rows, pairs, 0.1, pairs, np.full(2, 0.08))) == [[0, 1], [2], [3]]


def test_without_edges_nothing_merges():
    assert cluster(np.full((3, 2), 0.5), NO_PAIRS, 1.0).tolist() == [0, 1, 2]
    assert cluster(np.empty((0, 2)), NO_PAIRS, 1.0).tolist() == []


def test_the_null_task_competes_for_the_top_places():
    rows = task_distributions(np.array([[0.2, 0.4], [0.75, 0.1], [0.6, 0.9], [0.5, -1]]), 0.5)
    assert np.allclose(rows, [[1, 0, 0], [0.25, 0.75, 0], [0, 0.25, 0.75], [1 / 3, 2 / 3, 0]])


@given(seeds, st.integers(0, 70))
def test_overlapping_pairs_equal_a_test_of_every_pair(seed, count):
    # Whole numbers, so that many boxes only touch, coincide or have no extent.
    boxes = np.random.default_rng(seed).integers(0, [[[9]], [[3]]], (2, count, 3)).cumsum(0).transpose(1, 0, 2)
    assert sorted(map(tuple, overlapping_pairs(boxes).tolist())) == plain_bottleneck.overlapping_pairs(boxes)


def test_batches_never_split_a_query():
    batches = list(overlap_batches(np.zeros((300, 2, 3)), np.zeros((300, 2, 3))))
    assert len(batches) > 1
    assert [count for batch in batches for count in np.unique(batch[:, 0], return_counts=True)[1]] == [300] * 300
