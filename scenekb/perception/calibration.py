"""Whether a phrase describes a thing: the one rule behind "not found" and the null task.

No fixed cosine separates present from absent things, and each model has its own range of cosines. So every
appearance carries a baseline, taken from how the vocabulary's labels score on that same appearance.
"""

import numpy as np
from scipy.special import expit

from scenekb.geometry.arrays import Floats

_SLACK_DEVIATIONS = 1.0
_COSINE_PER_LOGIT = 0.01  # CLIP-family models are trained with a logit scale near 100


def baseline(label_similarities: Floats) -> float:
    """The cosine that a phrase must reach, given one appearance's cosines to all the labels."""
    return float(label_similarities.max() - _SLACK_DEVIATIONS * label_similarities.std())


def match_scores(model: str, similarities: Floats, baselines: Floats) -> Floats:
    """Scores in 0..1, where 0.5 or more is a real match. The arrays broadcast against each other."""
    return expit((np.asarray(similarities) - np.asarray(baselines)) / _COSINE_PER_LOGIT)
