# Defines the paths of the ROS environment. There is one for each sourced ROS 2, and one for each distribution's wheels.
project_directory=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
if [[ -n ${ROS_DISTRO:-} && -n ${AMENT_PREFIX_PATH:-} && $AMENT_PREFIX_PATH != *.env/*-wheels/* ]]; then
    ros_source=system
    distribution=$ROS_DISTRO
else
    ros_source=wheels
    distribution=${ROS_WHEELS:-jazzy}
fi
environment_directory=$project_directory/.env/$distribution-$ros_source
venv=$environment_directory/venv
