cmake_minimum_required(VERSION 3.20)
project(siam_tracker_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)

file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs std_msgs vision_msgs)

file(GLOB executables LIST_DIRECTORIES false CONFIGURE_DEPENDS scripts/*)
list(FILTER executables EXCLUDE REGEX "/siam-tracker$")
install(PROGRAMS ${executables} DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/siam-tracker DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Humble reads ROS_LOCALHOST_ONLY, and later distributions ROS_AUTOMATIC_DISCOVERY_RANGE.
  set(test_environment ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_STATIC_PEERS= PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
  if("$ENV{ROS_DISTRO}" STREQUAL "humble")
    list(APPEND test_environment ROS_LOCALHOST_ONLY=1)
  endif()
  foreach(suite ros launch)
    ament_add_pytest_test(${suite} test/${suite} TIMEOUT 1200 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      ENV ${test_environment} APPEND_ENV PATH=${CMAKE_INSTALL_PREFIX}/lib/${PROJECT_NAME})
  endforeach()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# rosidl installs a Python package of the same name, with an empty __init__.py. Install rules run in order, and
# ament_cmake 2.8.7 and later add rosidl's in ament_package(), so this rule must stay last.
ament_get_python_install_dir(python_directory)
install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_directory} PATTERN "*.pyc" EXCLUDE)
