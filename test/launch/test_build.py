"""The colcon build."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT_DIRECTORY = Path(__file__).resolve().parents[2]
# ament_cmake 2.8.7 and later defer the install rules of a Python package until ament_package().
DEFER_PYTHON_INSTALL = """
find_package(ament_cmake REQUIRED)
macro(ament_python_install_package)
  set(deferred_arguments ${ARGN} CACHE INTERNAL "")
  _ament_cmake_python_register_environment_hook()
endmacro()
file(WRITE ${CMAKE_BINARY_DIR}/deferred.cmake [[_ament_python_install_package(${deferred_arguments})]])
ament_register_extension(ament_package deferred ${CMAKE_BINARY_DIR}/deferred.cmake)
"""


def run_command(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_install_keeps_our_init_module_in_either_rule_order_with_and_without_symlinks(tmp_path):
    source = tmp_path / "source"
    build = tmp_path / "build"
    for name in ("config", "launch", "msg", "scripts", "siam_tracker_ros", "srv"):
        shutil.copytree(
            PROJECT_DIRECTORY / name, source / name, ignore=shutil.ignore_patterns("weights", "__pycache__")
        )
    for name in ("CMakeLists.txt", "package.xml"):
        shutil.copy(PROJECT_DIRECTORY / name, source)
    project_include = tmp_path / "include.cmake"
    # The four variants share one build directory, so that the interfaces are compiled once.
    is_built = False
    for order, cmake_code in {"immediate": "", "deferred": DEFER_PYTHON_INSTALL}.items():
        project_include.write_text(cmake_code)
        for use_symlinks in (False, True):
            prefix = tmp_path / f"{order}-{use_symlinks}"
            variables = {
                "AMENT_CMAKE_SYMLINK_INSTALL": use_symlinks,
                "BUILD_TESTING": False,
                "CMAKE_INSTALL_PREFIX": prefix,
                "CMAKE_PROJECT_INCLUDE": project_include,
                "Python3_EXECUTABLE": sys.executable,
            }
            run_command("cmake", "-S", source, "-B", build, *(f"-D{name}={value}" for name, value in variables.items()))
            if not is_built:
                run_command("cmake", "--build", build)
                is_built = True
            run_command("cmake", "--install", build, cwd=build)

            (init_module,) = prefix.glob("**/*-packages/siam_tracker_ros/__init__.py")
            output = run_command(
                sys.executable,
                "-c",
                "from siam_tracker_ros import State, msg; print(State.LOST.value, msg.__file__)",
                cwd=init_module.parents[1],
                env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
            )
            assert output.split() == ["lost", str(init_module.parent / "msg/__init__.py")]
            assert init_module.is_symlink() == use_symlinks
