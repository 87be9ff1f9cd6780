"""From keyframes to objects: fuse surfaces, cut them into things, look at each thing once."""
