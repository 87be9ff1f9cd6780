"""Poses, cameras, boxes and prisms. Metres; Z up in the map; OpenCV axes in a camera."""
