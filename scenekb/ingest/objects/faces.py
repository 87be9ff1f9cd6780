"""Cut a cloud into faces: connected surfaces that are nearly flat."""

import numpy as np

from scenekb.geometry.arrays import Floats, Ints
from scenekb.ingest.objects.cloud import Cloud, dot
from scenekb.ingest.objects.compiled import compiled

_SAME_DIRECTION = np.cos(np.radians(22))
_OFF_PLANE_M = 0.022


def faces_of(cloud: Cloud) -> Ints:
    """Every surfel gets a face; on a crease or in noise that is a face of very few."""
    return _grow(cloud, np.argsort(_roughness(cloud), kind="stable"))


@compiled
def _roughness(cloud: Cloud) -> Ints:
    roughness = np.empty(len(cloud.points), np.uint16)
    for i in range(len(roughness)):
        total = 0.1
        for k in range(cloud.degree[i]):
            total += 1 - dot(cloud.normals, i, cloud.normals, cloud.links[i, k])
        roughness[i] = min(int(2000 * total / (cloud.degree[i] + 0.1)), 60000)
    return roughness


@compiled
def _fits(cloud: Cloud, j: int, mean: Floats, size: int) -> bool:
    off_plane = abs(dot(cloud.points, j, mean, 1) - dot(mean, 0, mean, 1))
    # A real wall bends by centimetres over metres, and so does a drifting pose.
    return dot(cloud.normals, j, mean, 1) > _SAME_DIRECTION and off_plane < _OFF_PLANE_M + min(size * 5e-6, 0.02)


@compiled
def _grow(cloud: Cloud, seeds: Ints) -> Ints:
    labels, queue, count = np.full(len(seeds), -1), np.empty(len(seeds), np.int32), 0
    total, mean = np.zeros((2, 3)), np.zeros((2, 3))  # of points, and of normals
    for seed in seeds:
        if labels[seed] >= 0:
            continue
        labels[seed], queue[0], done, size = count, seed, 0, 1
        total[:] = 0
        while done < size:
            i = queue[done]
            done += 1
            for axis in range(3):
                total[0, axis] += cloud.points[i, axis]
                total[1, axis] += cloud.normals[i, axis]
            length = np.sqrt(dot(total, 1, total, 1))
            for axis in range(3):
                mean[0, axis], mean[1, axis] = total[0, axis] / done, total[1, axis] / length
            for k in range(cloud.degree[i]):
                j = cloud.links[i, k]
                if labels[j] < 0 and _fits(cloud, j, mean, done):
                    labels[j], queue[size] = count, j
                    size += 1
        count += 1
    return labels
