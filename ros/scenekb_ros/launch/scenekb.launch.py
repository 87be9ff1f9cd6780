"""ros2 launch scenekb_ros scenekb.launch.py map:=lab [fetch:="red mug" to:="kitchen table"]"""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare


def generate_launch_description() -> LaunchDescription:
    defaults = PathJoinSubstitution([FindPackageShare("scenekb_ros"), "config", "scenekb.yaml"])
    return LaunchDescription(
        [
            DeclareLaunchArgument("map", description="The scenekb map's name"),
            DeclareLaunchArgument("params_file", default_value=defaults),
            DeclareLaunchArgument("namespace", default_value=""),
            DeclareLaunchArgument("use_sim_time", default_value="false"),
            DeclareLaunchArgument("fetch", default_value="", description="What to fetch, if anything"),
            DeclareLaunchArgument("to", default_value="", description="What to put it on"),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Node]:
    nodes = [_node("bridge", ["map"], LaunchConfiguration("params_file"))]
    if LaunchConfiguration("fetch").perform(context):
        nodes.append(_node("fetch", ["fetch", "to"]))
    return nodes


def _node(executable: str, arguments: list[str], *files: LaunchConfiguration) -> Node:
    # Without the type, a map called 101 would arrive as a number.
    texts = {name: ParameterValue(LaunchConfiguration(name), value_type=str) for name in arguments}
    return Node(
        package="scenekb_ros",
        executable=executable,
        namespace=LaunchConfiguration("namespace"),
        parameters=[*files, texts, {"use_sim_time": LaunchConfiguration("use_sim_time")}],
        remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],  # as Nav2 has it for several robots
        output="screen",
    )
