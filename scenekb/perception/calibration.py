"""Whether a phrase describes a thing: the one rule behind "not found" and the null task.

No fixed cosine separates present from absent things: each model has its own range, and each crop its own offset.
So every appearance carries a baseline, taken from how the built-in labels score on that same appearance with that
same model. Its terms are in standard deviations of those scores, which is how a new model calibrates itself.
"""

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Floats

MATCH = 0.5
LOGITS_PER_COSINE = 100.0  # CLIP-family models are trained with a scale near this

# A synonym, a part or a request scores a little below the best name.
_BELOW_BEST_LABEL = 1.5
# Of a few hundred unrelated labels, the luckiest is about this far above their mean. A blur or a scrap has no better.
_ABOVE_CHANCE = 2.9


def baseline(label_similarities: Floats) -> float:
    """The cosine that a phrase must reach, given one appearance's cosines to the built-in labels."""
    best, mean, deviation = label_similarities.max(), label_similarities.mean(), label_similarities.std()
    return float(max(best - _BELOW_BEST_LABEL * deviation, mean + _ABOVE_CHANCE * deviation))


def margin_scores(margins: Floats) -> Floats:
    """Scores in 0..1 for cosines less their baselines. `MATCH` or more is a real match."""
    return expit(np.asarray(margins) * LOGITS_PER_COSINE)
