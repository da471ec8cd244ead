"""Finds the triangle that each pixel sees."""

import numpy as np
from numba import njit

#: The depth of a pixel that sees nothing.
FAR = 1e6


@njit(cache=True, fastmath=True)
def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """[V, 3] unit vectors out of the skin."""
    normals = np.zeros_like(vertices)
    for number in range(len(triangles)):
        a, b, c = triangles[number, 0], triangles[number, 1], triangles[number, 2]
        for axis in range(3):
            i = (axis + 1) % 3
            j = (axis + 2) % 3
            cross = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            cross -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, axis] += cross
            normals[b, axis] += cross
            normals[c, axis] += cross
    for vertex in range(len(normals)):
        length = np.sqrt(normals[vertex, 0] ** 2 + normals[vertex, 1] ** 2 + normals[vertex, 2] ** 2) + 1e-12
        for axis in range(3):
            normals[vertex, axis] /= length
    return normals


@njit(cache=True, fastmath=True)
def rasterize(
    vertices: np.ndarray, triangles: np.ndarray, projection: np.ndarray, width: int, height: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's nearest triangle that faces the camera (or -1), its second and third corner's weights, and depth.

    Triangles are a few mm across, so their weights need no correction for perspective.
    """
    xs = np.empty(len(vertices), np.float32)
    ys = np.empty(len(vertices), np.float32)
    zs = np.empty(len(vertices), np.float32)
    for vertex in range(len(vertices)):
        x, y, z = vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2]
        zs[vertex] = max(1.0, projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z + projection[2, 3])
        column = projection[0, 0] * x + projection[0, 1] * y + projection[0, 2] * z + projection[0, 3]
        row = projection[1, 0] * x + projection[1, 1] * y + projection[1, 2] * z + projection[1, 3]
        xs[vertex] = column / zs[vertex] - 0.5
        ys[vertex] = row / zs[vertex] - 0.5

    seen = np.full((height, width), -1, np.int32)
    weights = np.empty((height, width, 2), np.float32)
    depth = np.full((height, width), FAR, np.float32)
    for number in range(len(triangles)):
        a, b, c = triangles[number, 0], triangles[number, 1], triangles[number, 2]
        left = max(0, int(np.ceil(min(xs[a], xs[b], xs[c]))))
        right = min(width - 1, int(np.floor(max(xs[a], xs[b], xs[c]))))
        if left > right:
            continue
        top = max(0, int(np.ceil(min(ys[a], ys[b], ys[c]))))
        bottom = min(height - 1, int(np.floor(max(ys[a], ys[b], ys[c]))))
        area = (xs[b] - xs[a]) * (ys[c] - ys[a]) - (xs[c] - xs[a]) * (ys[b] - ys[a])
        if top > bottom or area > -1e-9:
            continue
        per_area = 1 / area
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                dx = column - xs[a]
                dy = row - ys[a]
                of_b = (dx * (ys[c] - ys[a]) - dy * (xs[c] - xs[a])) * per_area
                of_c = (dy * (xs[b] - xs[a]) - dx * (ys[b] - ys[a])) * per_area
                if of_b < -1e-4 or of_c < -1e-4 or of_b + of_c > 1 + 1e-4:
                    continue
                z = zs[a] + of_b * (zs[b] - zs[a]) + of_c * (zs[c] - zs[a])
                if z < depth[row, column]:
                    depth[row, column] = z
                    seen[row, column] = number
                    weights[row, column, 0] = of_b
                    weights[row, column, 1] = of_c
    return seen, weights, depth
