"""The node between one robot and one map."""

import logging
import sys
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException, MultiThreadedExecutor
from rclpy.node import Node

from scenekb.errors import ScenekbError
from scenekb_ros.markers import Markers
from scenekb_ros.questions import Questions
from scenekb_ros.robot import Robot
from scenekb_ros.streaming import Streaming

_THREADS = 8  # callbacks wait for the service and for tf, and a plan holds one until it ends
_CLOSING_S = 4.0  # launch waits five seconds for a node to end


class _RosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__(logging.WARNING)
        self._log = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy allows one severity for each line of code.
        if record.levelno >= logging.ERROR:
            self._log.error(record.getMessage())
        else:
            self._log.warning(record.getMessage())


def main() -> None:
    rclpy.init()
    node = Node("scenekb")
    logging.getLogger("scenekb").addHandler(_RosLog(node))
    try:
        robot = Robot(node)
        stream = Streaming(robot).stream
        Questions(robot)
        Markers(robot)
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(node, MultiThreadedExecutor(_THREADS))
        stream.close(_CLOSING_S)
    except ScenekbError as error:
        node.get_logger().fatal(str(error))
        sys.exit(1)
