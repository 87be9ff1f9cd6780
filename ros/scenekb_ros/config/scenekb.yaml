# Copy this file, and give it to the launch file as params_file. The other parameters are in docs/how-to/ros.md.
/**/scenekb:
  ros__parameters:
    robot_radius_m: 0.25
    reach_m: 1.0
    cameras: [front]
    front:
      color: camera/color/image_raw
      depth: camera/aligned_depth_to_color/image_raw
      color_info: camera/color/camera_info
      depth_info: camera/aligned_depth_to_color/camera_info
