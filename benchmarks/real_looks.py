"""Any number of appearances that are distributed like real ones, from a folder of photographs of rooms.

The seeds are the embedder's own vectors for windows of those photographs, without the ones that show only wall, floor
or ceiling. An appearance is a seed plus a share of the difference between two others. So it has the real vectors' gap
to the texts and their spectrum, and no two are the same.
"""

import hashlib

import cv2
import numpy as np

from scenekb.perception.calibration import baseline

PHOTOS, WINDOWS = 60, 50
VARIETY = 0.3  # gives a thing a cosine of about 0.96 to its seed


class RealLooks:
    def __init__(self, folder, models, cache):
        self._vocabulary = vocabulary = models.vocabulary
        name = hashlib.sha256(f"{folder.resolve()} {models.embedder_name}".encode()).hexdigest()[:16]
        if not (path := cache / f"benchmark-seeds-{name}.npy").exists():
            np.save(path, _seeds(folder, models.embedder))
        seeds = np.load(path)
        labels = [vocabulary.label(vocabulary.appearance([seed])) for seed in seeds]
        self.seeds = seeds[[not label.is_structure for label in labels]]
        self.labels = np.array([label.name for label in labels if not label.is_structure])
        self.confidences = np.array([label.confidence for label in labels if not label.is_structure])
        _, kinds, counts = np.unique(self.labels, return_inverse=True, return_counts=True)
        self._shares = counts[kinds] ** -0.5 / (counts**0.5).sum()  # what fills many photographs is not as numerous

    def draw(self, count, random):
        """Labels, confidences, embeddings and baselines."""
        own = random.choice(len(self.seeds), count, p=self._shares)
        one, other = random.integers(len(self.seeds), size=(2, count))
        embeddings = self.seeds[own] + np.float32(VARIETY) * (self.seeds[one] - self.seeds[other])
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        baselines = np.array([baseline(row) for row in embeddings @ self._vocabulary.built_in.vectors.T])
        return self.labels[own].tolist(), self.confidences[own] * random.uniform(0.8, 1, count), embeddings, baselines


def _seeds(folder, embedder):
    paths, random, seeds = sorted(folder.rglob("*.jpg")), np.random.default_rng(0), []
    for number in np.linspace(0, len(paths) - 1, PHOTOS).astype(int):
        grid = embedder.describe(cv2.imread(str(paths[number]), cv2.IMREAD_COLOR_RGB))
        sizes = random.integers(2, 8, (WINDOWS, 2))
        corners = random.integers(0, grid.shape[:2] - sizes + 1)
        means = [grid[y : y + h, x : x + w].mean((0, 1)) for (y, x), (h, w) in zip(corners, sizes, strict=True)]
        seeds.append(embedder.embed_descriptors(np.array(means)))
    return np.concatenate(seeds).astype(np.float32)
