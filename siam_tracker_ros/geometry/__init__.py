"""Camera geometry, target localization and gimbal control. Nothing here imports ROS."""
