from setuptools import setup

setup(
    name="scenekb_ros",
    version="0.5.0",
    packages=["scenekb_ros"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/scenekb_ros"]),
        ("share/scenekb_ros", ["package.xml"]),
        ("share/scenekb_ros/config", ["config/scenekb.yaml"]),
        ("share/scenekb_ros/launch", ["launch/scenekb.launch.py"]),
    ],
    entry_points={"console_scripts": ["bridge = scenekb_ros.bridge:main", "fetch = scenekb_ros.fetch:main"]},
)
