cmake_minimum_required(VERSION 3.8)
project(scenekb_msgs)

find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Plan.action
  msg/Match.msg
  msg/Step.msg
  srv/Manipulate.srv
  srv/Query.srv
  srv/Report.srv
  srv/Route.srv
  DEPENDENCIES geometry_msgs nav_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
