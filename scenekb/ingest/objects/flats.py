"""Things too thin for depth to show, such as papers and posters, found by colour on the surface that carries them."""

import numpy as np

from scenekb.geometry.arrays import Bools, Floats, Ints
from scenekb.ingest.objects.cloud import SURFEL_M2, Cloud, components, gap2, members_of, spread, thinned, without_small
from scenekb.ingest.objects.compiled import compiled

_OTHER_COLOR = 11.0
_SHARP_STEP = 3.5  # between neighbours; shading changes more slowly than this
_FADE_STEP, _FARTHEST_SHADE = 3.0, 25.0
_FEWEST_INNER = 10
_LARGEST_LYING_M2 = 0.25  # more than that is the surface itself, under a litter of papers


def flats_on(cloud: Cloud, hosts: Ints, is_wall: Bools) -> Ints:
    """Numbers the flat things on each host surface."""
    gaps, paint = np.zeros(len(hosts), np.float32), paint_of(cloud, is_wall)
    for members in members_of(hosts):
        sample = thinned(members, 400)
        color = own_color(cloud.points[sample], cloud.colors[sample])
        if is_wall[members[0]] and (painted := _gaps(cloud.colors[sample], paint) < _OTHER_COLOR).mean() > 0.12:
            color = cloud.colors[sample[painted]].mean(0)
        gaps[members] = _gaps(cloud.colors[members], color)
    stands_out = _beyond_shading(cloud, hosts, gaps)
    # Cores only: a halo of misplaced colour round a thing that stands on the surface has none.
    cores = without_small(components(cloud, np.where(_inner(cloud, stands_out, hosts), hosts, -1)), _FEWEST_INNER)
    flats = spread(cloud, cores, stands_out, 1)
    too_large = np.bincount(flats + 1, ~is_wall)[1:] * SURFEL_M2 > _LARGEST_LYING_M2
    return np.where(np.append((_sharp_share(cloud, flats, hosts) > 0.45) & ~too_large, False)[flats], flats, -1)


def paint_of(cloud: Cloud, is_wall: Bools) -> Floats:
    """The colour that most walls share; NaN if there are none."""
    sample = thinned(np.flatnonzero(is_wall), 1000)
    return own_color(cloud.points[sample], cloud.colors[sample]) if len(sample) else np.full(3, np.nan, np.float32)


def _gaps(colors: Floats, color: Floats) -> Floats:
    return np.sqrt(np.square(colors - color) @ np.ones(3, np.float32))


def own_color(points: Floats, colors: Floats) -> Floats:
    """A surface's own colour shows all round what lies on it, so it is the most spread out, not the most common."""
    seeds = colors[:: len(colors) // 24 + 1]
    alike = (np.square(colors - seeds[:, None]).sum(2) < (0.7 * _OTHER_COLOR) ** 2).astype(np.float32)
    counts, points = alike.sum(1), points - points.mean(0)
    variance = alike @ np.square(points).sum(1) / counts - np.square(alike @ points / counts[:, None]).sum(1)
    best = (variance * np.sqrt(counts)).argmax()
    return alike[best] @ colors / counts[best]


@compiled
def _calm(cloud: Cloud, hosts: Ints) -> Bools:
    """Surfels with no edge in colour anywhere round them."""
    calm = hosts >= 0
    for i in np.nonzero(calm)[0]:
        for k in range(cloud.degree[i]):
            j = cloud.links[i, k]
            calm[i] &= hosts[j] < 0 or gap2(cloud.colors, i, cloud.colors, j) < _FADE_STEP**2
    return calm


def _beyond_shading(cloud: Cloud, hosts: Ints, gaps: Floats) -> Bools:
    """Surfels of another colour than their host, less those that its colour fades into."""
    stands_out = gaps > _OTHER_COLOR
    areas = components(cloud, np.where(_calm(cloud, hosts) & (gaps < _FARTHEST_SHADE), hosts, -1)) + 1
    is_shade = np.bincount(areas, gaps < 0.8 * _OTHER_COLOR) > 0.15 * np.bincount(areas)
    return stands_out & ~(is_shade[areas] & (areas > 0))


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
