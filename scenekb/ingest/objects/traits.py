"""What a patch's embedding says about the thing that it is part of, without naming that thing."""

import numpy as np
from scipy.special import softmax

from scenekb.ingest.objects.sizes import size_prior
from scenekb.ingest.segments.evidence import (
    GROUND,
    LOOKED,
    MOST_SIZE,
    ON_GROUND,
    STRUCTURE_LOOK,
    STUDIED,
    USUAL_SIZE,
    Evidence,
)
from scenekb.ingest.segments.ground import ground_z
from scenekb.perception.calibration import LOGITS_PER_COSINE
from scenekb.perception.models import Models

_NO_GROUND_M = 1.0  # ground that is out of sight is taken to be this far below everything


def with_traits(patches: Evidence, models: Models) -> Evidence:
    """Fills the last columns of the sums, and turns the descriptors into likenesses to the built-in labels."""
    sums, seen = patches.sums.copy(), np.flatnonzero(patches.sums[:, STUDIED] > 0)
    under_z = np.nan_to_num(ground_z(patches), nan=patches.lows[:, 2].min() - _NO_GROUND_M)
    sums[:, GROUND] = patches.sizes * under_z
    sums[:, ON_GROUND] = patches.sizes * np.exp(-(((patches.centers[:, 2] - under_z).clip(0) / 0.05) ** 2))
    if not len(seen):
        return patches._replace(sums=sums, looks=np.zeros((len(sums), 1), np.float32))
    reference, sizes = models.vocabulary.built_in, patches.sizes[seen]
    cosines = models.embedder.embed_descriptors(patches.looks[seen] / sums[seen, STUDIED, None]) @ reference.vectors.T
    logits, things = LOGITS_PER_COSINE * cosines, ~reference.is_structure
    sums[seen, LOOKED] = sizes
    sums[seen, STRUCTURE_LOOK] = sizes * softmax(logits, 1)[:, ~things].sum(1)
    log_sizes = np.log(size_prior(reference.names).usual_and_most_m[things])
    sums[seen[:, None], [USUAL_SIZE, MOST_SIZE]] = sizes[:, None] * (softmax(logits[:, things], 1) @ log_sizes)
    likenesses = np.zeros((len(sums), len(things)), np.float32)
    cosines -= cosines.mean(1, keepdims=True)
    likenesses[seen] = cosines * (sizes / np.linalg.norm(cosines, axis=1))[:, None]
    return patches._replace(sums=sums, looks=likenesses)
