<?xml version="1.0"?>
<package format="3">
  <name>scenekb_ros</name>
  <version>0.5.0</version>
  <description>Streams a robot's cameras to a scenekb map, and answers its questions with navigation goals</description>
  <!-- The format needs both. The project has no address and grants no licence: .invalid and SPDX's NONE say so. -->
  <maintainer email="none@scenekb.invalid">The scenekb project</maintainer>
  <license>NONE</license>

  <exec_depend>action_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>message_filters</exec_depend>
  <exec_depend>nav2_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>scenekb_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
