"""The objects' prisms as a 3D file, coloured by label."""

import struct
from collections.abc import Iterable
from itertools import count
from typing import IO, Any

import numpy as np
from pydantic_core import to_json

from scenekb.exchange.colors import label_color
from scenekb.exchange.prisms import Solids, solids_of

_GLTF_R_MAP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # glTF has Y up
_FLOAT, _UNSIGNED_INT, _VERTICES, _INDICES = 5126, 5125, 34962, 34963  # OpenGL's numbers


class _Gltf:
    """Written directly, since a trimesh scene takes half a millisecond for each object."""

    def __init__(self) -> None:
        self._texts: dict[str, list[bytes]] = {"nodes": [], "meshes": [], "accessors": []}
        self._vertices, self._indices = bytearray(), bytearray()
        self._materials: dict[str, int] = {}
        self._meshes, self._accessors = count(), count()

    def add(self, solids: Solids) -> None:
        centres = solids.vertices.mean(1, keepdims=True)
        own = ((solids.vertices - centres) @ _GLTF_R_MAP.T).astype("<f4")
        faces = {"bufferView": 1, "byteOffset": len(self._indices), "componentType": _UNSIGNED_INT}
        accessors, indices = [faces | {"type": "SCALAR", "count": solids.faces.size}], next(self._accessors)
        corners = {"bufferView": 0, "componentType": _FLOAT, "type": "VEC3", "count": own.shape[1]}
        offsets = count(len(self._vertices), own[0].nbytes)
        columns = own.min(1).tolist(), own.max(1).tolist(), (centres[:, 0] @ _GLTF_R_MAP.T).tolist()
        nodes, meshes = [], []
        for thing, low, high, centre in zip(solids.objects, *columns, strict=True):
            name = f"{thing['label']} ({thing['id']})"
            material = self._materials.setdefault(thing["label"], len(self._materials))
            primitive = {"attributes": {"POSITION": next(self._accessors)}, "indices": indices, "material": material}
            accessors.append(corners | {"byteOffset": next(offsets), "min": low, "max": high})
            meshes.append({"name": name, "primitives": [primitive]})
            nodes.append({"name": name, "mesh": next(self._meshes), "translation": centre})
        for name, items in (("nodes", nodes), ("meshes", meshes), ("accessors", accessors)):
            self._texts[name].append(to_json(items)[1:-1])
        self._vertices += own.tobytes()
        self._indices += solids.faces.astype("<u4").tobytes()

    def write(self, file: IO[bytes]) -> None:
        split, size = len(self._vertices), len(self._vertices) + len(self._indices)
        head = {
            "asset": {"version": "2.0", "generator": "scenekb"},
            "scene": 0,
            "scenes": [{"nodes": list(range(next(self._meshes)))}],
            "materials": list(map(_material, self._materials)),
            "buffers": [{"byteLength": size}],
            "bufferViews": [
                {"buffer": 0, "byteLength": split, "byteStride": 12, "target": _VERTICES},
                {"buffer": 0, "byteOffset": split, "byteLength": size - split, "target": _INDICES},
            ],
        }
        lists = (b',"%b":[%b]' % (name.encode(), b",".join(texts)) for name, texts in self._texts.items())
        text = b"".join([to_json(head)[:-1], *lists, b"}"])
        text += b" " * (-len(text) % 4)
        file.write(struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + size, len(text), b"JSON"))
        file.writelines([text, struct.pack("<I4s", size, b"BIN\0"), self._vertices, self._indices])


def _material(label: str) -> dict[str, Any]:
    color = [*(round(part / 255, 4) for part in label_color(label)), 1]
    return {"name": label, "pbrMetallicRoughness": {"baseColorFactor": color, "metallicFactor": 0}}


def write_glb(parts: Iterable[dict[str, Any]], file: IO[bytes]) -> None:
    """A named node for each object. Its vertices are about its own centre, since they are only float32."""
    gltf = _Gltf()
    for solids in solids_of(parts):
        gltf.add(solids)
    gltf.write(file)


def write_ply(parts: Iterable[dict[str, Any]], file: IO[bytes]) -> None:
    """One mesh in the map frame."""
    import trimesh  # which takes a second to load

    vertices, faces, colors, first = [], [], [], 0
    for objects, corners, triangles in solids_of(parts):
        each = corners.shape[1]
        vertices.append(corners.reshape(-1, 3))
        faces.append((triangles + (first + each * np.arange(len(objects)))[:, None, None]).reshape(-1, 3))
        colors.append(np.repeat(np.array([(*label_color(one["label"]), 255) for one in objects], np.uint8), each, 0))
        first += each * len(objects)
    mesh = trimesh.Trimesh(np.vstack(vertices), np.vstack(faces), vertex_colors=np.vstack(colors), process=False)
    file.write(trimesh.exchange.ply.export_ply(mesh))
