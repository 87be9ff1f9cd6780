"""The objects' prisms as a 3D file, coloured by label."""

from typing import Any

import numpy as np
import shapely
import trimesh

from scenekb.errors import InvalidInput
from scenekb.exchange.colors import label_color

_GLTF_R_MAP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # glTF has Y up
_SLIVER_M = 0.001


def to_glb(graph: dict[str, Any]) -> bytes:
    """A named node for each object. Its vertices are about its own centre, since they are only float32."""
    scene, nodes = trimesh.Scene(), []
    for thing in _objects(graph):
        vertices, faces, colors = _prism(thing)
        centre, name = vertices.mean(0), f"{thing['label']} ({thing['id']})"
        scene.geometry[name] = trimesh.Trimesh(
            (vertices - centre) @ _GLTF_R_MAP.T, faces, vertex_colors=colors, process=False
        )
        placing = trimesh.transformations.translation_matrix(_GLTF_R_MAP @ centre)
        nodes.append((scene.graph.base_frame, name, {"geometry": name, "matrix": placing}))
    scene.graph.from_edgelist(nodes)
    return bytes(scene.export(file_type="glb"))


def to_ply(graph: dict[str, Any]) -> bytes:
    """One mesh in the map frame."""
    vertices, faces, colors = zip(*map(_prism, _objects(graph)), strict=True)
    all_vertices, all_faces = trimesh.util.append_faces(vertices, faces)
    mesh = trimesh.Trimesh(all_vertices, all_faces, vertex_colors=np.concatenate(colors), process=False)
    return bytes(trimesh.exchange.ply.export_ply(mesh))


def _objects(graph: dict[str, Any]) -> list[dict[str, Any]]:
    if not graph["objects"]:
        raise InvalidInput(f"Map {graph['map']!r} has no objects to draw. Ingest or import some first.")
    return list(graph["objects"])


def _prism(thing: dict[str, Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices, faces wound outwards, and the vertices' colours."""
    prism = thing["prism"]
    footprint = shapely.remove_repeated_points(shapely.Polygon(prism["footprint_xy"]))
    if not footprint.is_valid:  # a poster or a point has no area
        footprint = shapely.multipoints(prism["footprint_xy"]).convex_hull.buffer(_SLIVER_M, quad_segs=1)
    ring = shapely.get_coordinates(shapely.orient_polygons(footprint))[:-1]
    triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(footprint))
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 1, 2)[:, :3]
    cap, count = (corners == ring).all(-1).argmax(-1), len(ring)
    here, following = np.arange(count), np.arange(1, count + 1) % count
    sides = np.c_[here, following, following + count], np.c_[here, following + count, here + count]
    vertices = np.c_[np.tile(ring, (2, 1)), np.repeat([prism["bottom_z"], prism["top_z"]], count)]
    colors = np.full((2 * count, 4), (*label_color(thing["label"]), 255), np.uint8)
    return vertices, np.vstack([cap[:, ::-1], cap + count, *sides]), colors
