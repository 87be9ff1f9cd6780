"""Which perceived objects look like a description."""

import numpy as np

from scenekb.graphstore.reader import MapReader
from scenekb.perception.calibration import match_scores
from scenekb.perception.models import Models


def match_appearances(reader: MapReader, models: Models, text: str) -> dict[str, float]:
    hits = reader.nearest("object", models.embedder.embed_texts([text])[0], models.embedder_name, 1000)
    scores = match_scores(reader.model, np.array([h.similarity for h in hits]), np.array([h.baseline for h in hits]))
    return {hit.id: float(score) for hit, score in zip(hits, scores, strict=True) if score >= 0.5}
