"""Two floors of three offices each, as imports."""

from harness.floor_plans import row_of_offices, save_ros_map
from scenekb.exchange.ros_map import read_ros_map
from tests.inventory import thing

MARKUP = "<img src=x onerror=\"document.title='run'\">"
FROM_ABOVE = {"view": "plan", "camera": "7.5,3,0,15,0,1"}  # all three offices, clear of the card

THINGS = [
    thing("desk", "desk", (0.6, 2.0, 0), (1.8, 2.8, 0.75)),
    thing("mug", "mug", (0.7, 2.1, 0.75), (0.8, 2.2, 0.85)) | {"confidence": 0.3},
    thing("drill", "drill", (1.45, 2.6, 0.75), (1.7, 2.7, 0.95)) | {"confidence": 0.6},
    thing("sofa", "sofa", (5.0, 2.0, 0), (6.8, 2.8, 0.8)) | {"name": MARKUP},
    thing("mug-2", "mug", (9.0, 2.5, 0), (9.1, 2.6, 0.1)),
    thing("piano", "piano", (10.0, 2.5, 3), (11.5, 3.1, 4.2)),
    *(thing(f"b{n}", "book", (0.5 + n * 0.05, 3.5, 3), (0.53 + n * 0.05, 3.7, 3.2)) for n in range(60)),
]


def build(scene, folder):
    for floor_z in 0, 3:
        scene.import_occupancy(read_ros_map(save_ros_map(folder, row_of_offices(3)), floor_z))
    scene.import_objects(THINGS)
