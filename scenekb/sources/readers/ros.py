"""ROS 1 bags, ROS 2 sqlite bags and MCAP."""

from pathlib import Path

from scenekb.sources.bags.container import Container, bag_files
from scenekb.sources.options import ReadOptions
from scenekb.sources.source import Source


def recognise(path: Path) -> bool:
    return bool(bag_files(path))


def read(path: Path, options: ReadOptions) -> Source:
    from scenekb.sources.bags.shots import read_bag

    return read_bag(Container(path), options)
