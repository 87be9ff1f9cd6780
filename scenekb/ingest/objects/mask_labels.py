"""The labels that came with a region's masks."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from scenekb.ingest.segments.evidence import SEEN, Evidence, Witness
from scenekb.ingest.segments.studies import Origin

_LEAST_IOU = 0.4

Shares = dict[str, float]


def mask_labels(regions: Evidence, witnesses: Sequence[Witness]) -> list[tuple[Shares, Shares]]:
    """For each region, the recording's labels and a detector's, each with its share of the region's views."""
    masks = [mask for _, study in witnesses for mask in (None, *study.masks)]
    votes, sizes, origins = regions.votes, regions.columns.sizes.tolist(), regions.columns.origins.tolist()
    found = []
    for start, end in pairwise(votes.indptr.tolist()):
        shares: dict[int, Shares] = {origin: defaultdict(float) for origin in Origin}
        seen = total = 0.0
        for column, count in zip(votes.indices[start:end].tolist(), votes.data[start:end].tolist(), strict=True):
            if origins[column] == SEEN:
                seen, total = count, total + count
            elif (mask := masks[column]) and mask.label and count > _LEAST_IOU * (seen + sizes[column] - count):
                shares[min(mask.origin, Origin.SUPPLIED)][mask.label] += mask.quality * seen
        supplied, detected = (
            {label: min(weight / total, 1) for label, weight in shares[origin].items()}
            for origin in (Origin.SUPPLIED, Origin.DETECTED)
        )
        found.append((supplied, detected))
    return found
