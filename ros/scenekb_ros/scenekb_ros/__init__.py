"""scenekb for ROS 2. See docs/how-to/ros.md."""
