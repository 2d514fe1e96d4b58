"""MAVLink's camera tracking, follow-target and gimbal protocols. Needs the extra `mavlink`, and no ROS."""
