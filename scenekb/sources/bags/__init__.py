"""ROS bags without ROS: containers, then messages, then cameras and the tf tree."""
