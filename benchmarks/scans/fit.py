"""Fits the coefficients of the grouping and of names, and scores the grouping on rooms that were left out of the fit.

python -m benchmarks.scans.fit FOLDER [--write] [--ablate]

`--write` replaces scenekb/ingest/objects/fitted.json. `--ablate` also scores the grouping without each kind of cue.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from benchmarks.scans.cached_models import CachedModels
from benchmarks.scans.examples import example_of
from harness.scans import Room, ious, is_right, paired, rooms_in
from scenekb.ingest.objects import fitted as coefficients
from scenekb.ingest.objects.fitted import Fitted, Logistic
from scenekb.ingest.objects.merge_tree import Standing, group, levels
from scenekb.ingest.objects.naming import Namer, name_cues
from scenekb.ingest.objects.shapes import shape_of
from scenekb.ingest.objects.workspace import Workspace
from scenekb.ingest.segments.cloud import members_of
from scenekb.ingest.surfaces.surfels import chosen_from
from scenekb.ingest.tuning import GROUPING
from scenekb.settings import load_settings
from scenekb.sources.simulator import Sensor, SimulatedRecording, generate_home, plan_tour, small_kitchen

SIMULATED_SEEDS = (11, 12, None)
WEIGHTS = {"real": 2.0, "re-rendered": 0.8, "simulated": 0.4}
FIRST_GUESS = Logistic(-4.6, {"mask overlap": 6.0, "touching": 2.0, "concave": -2.0})
STRUCTURE_CUES = (
    "length",
    "large and structural",
    "looks structural",
    "usual size",
    "is ground",
    "coloured rim",
    "flush rim",
)
ABLATIONS = {
    "masks": ("mask", "outlined"),
    "embeddings": ("likeness", "structural", "usual size", "too "),
    "colour": ("colour", "hue"),
    "convexity": ("concave", "convex", "facing"),
    "the ground": ("stand", "ground"),
}


class Rows(NamedTuple):
    cues: dict
    targets: np.ndarray
    weights: np.ndarray


def regress(rows, stiffness, names=None, without=()):
    """Logistic regression on soft targets, with a ridge on the standardised weights."""
    names = [name for name in names or rows[0].cues if not any(word in name for word in without)]
    table = np.concatenate([np.column_stack([own.cues[name] for name in names]) for own in rows])
    targets, weights = np.concatenate([r.targets for r in rows]), np.concatenate([r.weights for r in rows])
    means, deviations, weights = table.mean(0), table.std(0) + 1e-9, weights / weights.sum()
    table = np.column_stack([(table - means) / deviations, np.ones(len(table))])
    ridge = np.append(np.full(len(names), stiffness), 0)

    w = np.zeros(len(ridge))
    for _ in range(12):
        chances = expit(table @ w)
        curvature = (table.T * (weights * chances * (1 - chances))) @ table + np.diag(ridge)
        w -= np.linalg.solve(curvature, table.T @ (weights * (chances - targets)) + ridge * w)
    *w, bias = w
    w = w / deviations
    return Logistic(round(float(bias - w @ means), 3), dict(zip(names, w.round(3).tolist(), strict=True)))


def undecided(example):
    return Standing(np.zeros(len(example.truth), bool), np.zeros(len(example.truth)))


def examples_from(example, same):
    """Rows for `same`, `whole` and `structure`, from the tree that `same` grows. Each pair and node counts once."""
    pairs, nodes, met = [], {}, np.zeros(0, int)
    things, totals, weight = len(example.room.boxes), example.truth.sum(0).clip(1), WEIGHTS[example.room.kind]
    for level in levels(example.patches, same, undecided(example)):
        regions, count = level.regions, len(level.labels)
        truth = sparse.csr_array((np.ones(count), (level.labels, np.arange(count)))) @ example.truth
        a, b, sizes, owners = regions.small, regions.large, regions.sizes, truth.argmax(1)
        is_pure, is_same, is_thing = truth.max(1) > sizes / 2, owners[a] == owners[b], owners < things
        # A wrong decision costs as much as the share of a true thing that it misplaces.
        shares = truth.max(1) / totals[owners] * is_thing
        costs = np.maximum.reduce([shares[a], shares[b] * sizes[a] / sizes[b] * ~is_same, sizes[a].clip(max=300) / 1e4])
        costs = costs**0.7 * np.where(is_thing[a] | is_thing[b], 1, 0.3 * (is_same & (owners[a] != things)))
        codes = (level.nodes[a] << 32) + level.nodes[b]
        kept = is_pure[a] & is_pure[b] & (costs > 0) & ~np.isin(codes, met)
        met = np.union1d(met, codes)
        pairs.append(Rows({k: v[kept] for k, v in regions.pair_cues.items()}, is_same[kept], weight * costs[kept]))
        cues, boxes = regions.thing_cues(level.logits), np.stack([regions.evidence.lows, regions.evidence.highs], 1)
        by_points = truth[:, :things] / (sizes[:, None] + totals[:things] - truth[:, :things])
        fits = np.sqrt(ious(boxes + np.array([[-0.005], [0.005]]), example.room.boxes) * by_points).max(1)
        # Real rooms have many things with no box.
        counts = np.where((owners == things) & (sizes < 1500) & (example.room.kind == "real"), 0.15, 1)
        counts *= (sizes >= GROUPING.fewest_surfels) & (truth.max(1) > 0.4 * sizes)
        structural = truth[:, things:].sum(1) / truth.sum(1).clip(1)
        table = np.column_stack(
            [*cues.values(), expit(14 * (fits - 0.55)), weight * counts, structural, counts * sizes**0.5]
        )
        nodes |= zip(level.nodes.tolist(), table, strict=True)
    *columns, is_whole, whole_weights, structural, structure_weights = np.array(list(nodes.values())).T
    cues = dict(zip(cues, columns, strict=True))
    return pairs, [Rows(cues, is_whole, whole_weights)], [Rows(cues, structural, structure_weights)]


def lessons_of(examples):
    """Rows for `same`, `whole` and `structure`. Each round learns from the mistakes of the one before."""
    same, pairs = FIRST_GUESS, []
    for _ in range(2):
        pairs += [rows for example in examples for rows in examples_from(example, same)[0]]
        same = regress(pairs, 1e-3)
    _, wholes, structures = zip(*(examples_from(example, same) for example in examples), strict=True)
    return pairs, [rows for (rows,) in wholes], [rows for (rows,) in structures]


def fit_grouping(lessons, without=()):
    names = None, None, STRUCTURE_CUES
    models = (regress(rows, 1e-3, own, without) for rows, own in zip(lessons, names, strict=True))
    return Fitted(*models, coefficients.fitted().named)


def fit_names(maps):
    """On objects that lie on a true box, or within one whose name they have: a part so named counts as half right.

    Re-rendered rooms show how sure the embedder is when it is wrong.
    """
    cues, targets, weights = [], [], []
    for room, offline in maps:
        namer, has_name = Namer(offline.models), np.array(room.labels) != "object"
        for body in (body for body in Workspace(offline.site.state).bodies.all() if body.object_id):
            label = namer.guess(body, namer.appearance(body))
            overlaps = ious(np.array([body.shape.box]), room.boxes)[0] * has_name
            is_named = np.array([is_right(label.name, true) for true in room.labels])
            if overlaps.max() >= 0.25 or overlaps[is_named].max(initial=0) > 0.02:
                cues.append(name_cues(body, label))
                targets.append(1.0 * is_named[overlaps >= 0.25].any() if overlaps.max() >= 0.25 else 0.5)
                weights.append(WEIGHTS[room.kind])
    columns = {name: np.array([own[name] for own in cues]) for name in cues[0]}
    return regress([Rows(columns, np.array(targets), np.array(weights))], 1e-2)


def overlaps_of(example, fitted):
    least = np.full(len(example.truth), GROUPING.least_chance)
    things = np.append(group(example.patches, fitted, undecided(example), least).things, -1)[example.labels]
    boxes = [shape_of(chosen_from(example.surfels, members), np.nan).box for members in members_of(things)]
    return paired(boxes, example.room.boxes)[0], len(boxes)


def folds_of(examples):
    """Each scanned place, with the lessons of all else. Two scans of one room have names that begin alike."""
    places = [example.room.name.partition("-")[0] * (example.room.kind != "simulated") for example in examples]
    return [
        (
            [example for example, own in zip(examples, places, strict=True) if own == place],
            lessons_of([example for example, own in zip(examples, places, strict=True) if own != place]),
        )
        for place in dict.fromkeys(filter(None, places))
    ]


def report_left_out(title, folds, without=()):
    results = {}
    for own, lessons in folds:
        fitted = fit_grouping(lessons, without)
        for example in own:
            for key in (example.room.kind, example.room.name):
                results.setdefault(key, []).append(overlaps_of(example, fitted))
    print(title)
    for key, own in sorted(results.items(), key=lambda item: item[0] not in WEIGHTS):
        overlaps, count = np.concatenate([overlaps for overlaps, _ in own]), sum(count for _, count in own)
        shares = " / ".join(f"{np.mean(overlaps >= least):.2f}" for least in (0.25, 0.5))
        print(f"  {key:<14} {shares}, {count / len(overlaps):.1f} objects per true box", flush=True)


def simulated(seed):
    """Without a seed, the small kitchen with a plant: it shows twin chairs, and leaves over a pot, from close by."""
    if seed is None:
        home, tour = small_kitchen()
        home = home.adding("potted plant", (-1.2, 0.3))
    else:
        tour = plan_tour(home := generate_home(seed, rooms=3), seed)
    recording = SimulatedRecording(home, tour, "none", Sensor(depth_noise=1.0, pose_noise_m=0.005))
    labels, boxes = [thing.label for thing in home.things], np.array([thing.box for thing in home.things])
    return Room(f"home-{seed or 0}", "simulated", recording, labels, boxes, {})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    models, examples, scanned = CachedModels(load_settings()), [], []
    for room in [*rooms_in(arguments.folder), *map(simulated, SIMULATED_SEEDS)]:
        examples.append(example_of(room, offline := room.mapped(models)))
        scanned += [(room, offline)] * (room.kind != "simulated")
    if arguments.write:
        fitted = fit_grouping(lessons_of(examples))._replace(named=fit_names(scanned))
        text = json.dumps({name: model._asdict() for name, model in fitted._asdict().items()}, indent=2)
        coefficients.PATH.write_text(text + "\n")
    folds = folds_of(examples)
    report_left_out("Mapped at IoU 0.25 / 0.5, each room left out of the fit", folds)
    for name, words in ABLATIONS.items() if arguments.ablate else ():
        report_left_out(f"Without {name}", folds, words)


if __name__ == "__main__":
    main()
