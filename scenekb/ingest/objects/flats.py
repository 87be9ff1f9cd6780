"""Things too thin for depth to show, such as papers and posters, found by colour on the surface that carries them."""

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.objects.cloud import Cloud, components, gap2, members_of, spread, thinned, without_small
from scenekb.ingest.objects.compiled import compiled

_OTHER_COLOR = 11.0
_SHARP_STEP = 3.5  # between neighbours; shading changes more slowly than this
_FADE_STEP, _FARTHEST_SHADE = 2.0, 21.0
_FEWEST_INNER = 10


def flats_on(cloud: Cloud, hosts: Ints) -> Ints:
    """Numbers the flat things on each host surface."""
    gaps = np.zeros(len(hosts), np.float32)
    for members in members_of(hosts):
        sample = thinned(members, 400)
        offsets = cloud.colors[members] - own_color(cloud.points[sample], cloud.colors[sample])
        gaps[members] = np.sqrt(np.square(offsets) @ np.ones(3, np.float32))
    stands_out = _beyond_shading(cloud, hosts, gaps)
    # Cores only: a halo of misplaced colour round a thing that stands on the surface has none.
    cores = without_small(components(cloud, np.where(_inner(cloud, stands_out, hosts), hosts, -1)), _FEWEST_INNER)
    flats = spread(cloud, cores, stands_out, 1)
    return np.where(np.append(_sharp_share(cloud, flats, hosts) > 0.45, False)[flats], flats, -1)


def own_color(points: Floats, colors: Floats) -> Floats:
    """A surface's own colour shows all round what lies on it, so it is the most spread out, not the most common."""
    seeds = colors[:: len(colors) // 24 + 1]
    alike = (np.square(colors - seeds[:, None]).sum(2) < (0.7 * _OTHER_COLOR) ** 2).astype(np.float32)
    counts, points = alike.sum(1), points - points.mean(0)
    variance = alike @ np.square(points).sum(1) / counts - np.square(alike @ points / counts[:, None]).sum(1)
    best = (variance * np.sqrt(counts)).argmax()
    return alike[best] @ colors / counts[best]


@compiled
def _beyond_shading(cloud: Cloud, hosts: Ints, gaps: Floats) -> Bools:
    """Surfels of another colour than their host, less those that its colour fades into."""
    stands_out = gaps > _OTHER_COLOR
    stack = list(np.nonzero(stands_out & (gaps < _FARTHEST_SHADE))[0])
    while stack:
        i = stack.pop()
        fades = 0
        for k in range(cloud.degree[i]):
            j = cloud.links[i, k]
            fades += hosts[j] >= 0 and not stands_out[j] and gap2(cloud.colors, i, cloud.colors, j) < _FADE_STEP**2
        if stands_out[i] and fades >= 2:
            stands_out[i] = False
            for k in range(cloud.degree[i]):
                j = cloud.links[i, k]
                if stands_out[j] and gaps[j] < _FARTHEST_SHADE:
                    stack.append(np.int64(j))
    return stands_out


@compiled
def _inner(cloud: Cloud, chosen: Bools, hosts: Ints) -> Bools:
    inner = chosen.copy()
    for i in np.nonzero(chosen)[0]:
        others = 0
        for k in range(cloud.degree[i]):
            others += not chosen[cloud.links[i, k]] and hosts[cloud.links[i, k]] >= 0
        inner[i] = others <= 1 and cloud.degree[i] - others >= 4
    return inner


@compiled
def _sharp_share(cloud: Cloud, flats: Ints, hosts: Ints) -> Floats:
    """How much of each flat's outline on its host is a step in colour."""
    sharp, outline = np.zeros(flats.max() + 1), np.zeros(flats.max() + 1)
    for i in np.nonzero(flats >= 0)[0]:
        step, borders = 0.0, False
        for k in range(cloud.degree[i]):
            j = cloud.links[i, k]
            if hosts[j] >= 0 and flats[j] < 0:
                step, borders = max(step, gap2(cloud.colors, i, cloud.colors, j)), True
        outline[flats[i]] += borders
        sharp[flats[i]] += step > _SHARP_STEP**2
    return (sharp + 1) / (outline + 1)
