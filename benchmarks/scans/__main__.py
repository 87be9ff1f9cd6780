"""How many true boxes are mapped, and how well they are named.

python -m benchmarks.scans FOLDER [--only NAME...] [--pictures FOLDER]

FOLDER has a JSON file of true boxes for each scan. Model outputs are cached, so a second run tries a change to the
grouping in seconds. `--pictures` writes, for each miss, its true box in green and the objects there in red.
"""

import argparse
from collections import defaultdict
from itertools import combinations, product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.scans.cached_models import CachedModels
from harness.scans import ious, paired, rooms_in, tally
from scenekb.geometry.poses import invert, transform
from scenekb.settings import load_settings


def line(title, counts):
    return f"{title:<14}" + "  ".join(f"{key} {a / max(b, 1):.2f} ({a:.0f}/{b:.0f})" for key, (a, b) in counts.items())


def pixels_of(box, keyframe):
    camera_T_map = keyframe.frame.color_T_depth @ invert(keyframe.map_T_camera)
    return keyframe.frame.color_camera.project(transform(camera_T_map, np.array(list(product(*np.array(box).T)))))


def draw_misses(room, offline, folder):
    objects = list(offline.site.state.objects.values())
    boxes = np.array([thing.box for thing in objects])
    for index in np.flatnonzero(paired(boxes, room.boxes)[0] < 0.25):
        true = room.boxes[index]

        def shown_area(keyframe, true=true):
            camera, pixels = keyframe.frame.color_camera, np.nan_to_num(pixels_of(true, keyframe), nan=-1)
            inside = pixels[((pixels >= 0) & (pixels < (camera.width, camera.height))).all(1)]
            return len(inside), np.ptp(inside, axis=0).prod() if len(inside) else 0

        keyframe = max(offline.keyframes.values(), key=shown_area)
        image, overlaps = keyframe.frame.color[..., ::-1].copy(), ious(boxes, true[None])[:, 0]
        near = [(objects[i].label, boxes[i], (0, 0, 255)) for i in np.argsort(-overlaps)[:3] if overlaps[i] > 0]
        for label, box, color in [*near, (room.labels[index], true, (0, 255, 0))]:
            if np.isfinite(corners := pixels_of(box, keyframe)).all():
                corners = corners.astype(int).tolist()
                for a, b in ((a, b) for a, b in combinations(range(8), 2) if a ^ b in (1, 2, 4)):
                    cv2.line(image, corners[a], corners[b], color, 2)
                cv2.putText(image, label, corners[7], cv2.FONT_HERSHEY_SIMPLEX, 0.7, color, 2)
        cv2.imwrite(str(folder / f"{room.name}-{index}.png"), image)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=())
    parser.add_argument("--pictures", type=Path)
    arguments = parser.parse_args()
    models, pooled = CachedModels(load_settings()), defaultdict(lambda: defaultdict(int))
    for room in rooms_in(arguments.folder, arguments.only):
        offline = room.mapped(models)
        counts = tally(room, list(offline.site.state.objects.values()))
        print(line(room.name, counts), flush=True)
        for key, pair in counts.items():
            pooled[room.kind][key] += pair
        if arguments.pictures:
            arguments.pictures.mkdir(parents=True, exist_ok=True)
            draw_misses(room, offline, arguments.pictures)
    for kind, counts in pooled.items():
        print(line(kind, counts))


if __name__ == "__main__":
    main()
