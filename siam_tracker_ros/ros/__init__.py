"""The nodes and their logic: the only package that imports rclpy."""
