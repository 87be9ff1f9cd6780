"""p(y|x): how a primitive's relevance is spread over the tasks. Outcome 0 is the null task."""

import numpy as np
from scipy.special import entr

from scenekb.geometry.arrays import Floats


def task_distributions(scores: Floats, null_score: float, top_k: int = 2, cumulative: bool = True) -> Floats:
    """Rows n x (1 + tasks) from scores n x tasks. The null task competes for the top k, and takes all if it wins."""
    outcomes = np.column_stack([np.full(len(scores), null_score), np.maximum(scores, 0)])
    top_k = min(top_k, outcomes.shape[1])
    rows, weighted = np.arange(len(scores)), np.zeros_like(outcomes)
    is_null = scores.max(1, initial=-np.inf) < null_score
    for rank in range(top_k):
        # The null task loses ties, so a score that equals the threshold is a match here as it is everywhere.
        best = outcomes[:, 1:].argmax(1) + 1
        best[outcomes[rows, best] < outcomes[:, 0]] = 0
        weighted[rows, best] = outcomes[rows, best] * (top_k - rank if cumulative else 1)
        outcomes[rows, best] = -1
    weighted[is_null] = np.eye(1, outcomes.shape[1])
    return weighted / weighted.sum(1, keepdims=True)


def relative_threshold_bits(distributions: Floats, delta: float) -> float:
    """Clio's threshold, a share of a whole-map normaliser, as the absolute loss that it comes to on this map."""
    count, outcomes = distributions.shape
    return float(delta * (count * np.log(outcomes) - entr(distributions).sum()) / np.log(2))
