<?xml version="1.0"?>
<package format="3">
  <name>scenekb_msgs</name>
  <version>0.5.0</version>
  <description>The services and actions of scenekb_ros</description>
  <!-- The format needs both. The project has no address and grants no licence: .invalid and SPDX's NONE say so. -->
  <maintainer email="none@scenekb.invalid">The scenekb project</maintainer>
  <license>NONE</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>geometry_msgs</depend>
  <depend>nav_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
