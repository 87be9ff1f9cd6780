"""scenekb for ROS 2. See docs/ros.md."""
