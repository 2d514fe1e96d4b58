"""Drives real windows on a virtual X display."""

import os
import subprocess
import time
from contextlib import contextmanager

TIMEOUT_SECONDS = 60


@contextmanager
def start_virtual_display():
    """Yield the environment for programs on the display."""
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"],
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
    finally:
        server.terminate()
        server.communicate()


def run_xdotool(environment, command):
    return subprocess.run(
        ["xdotool", *command], env=environment, capture_output=True, text=True, check=True, timeout=TIMEOUT_SECONDS
    ).stdout


def find_window(environment, title):
    """Wait for a window whose title matches the regular expression `title`."""
    return run_xdotool(environment, ["search", "--sync", "--onlyvisible", "--name", f"^{title}$"]).split()[0]


def drag_box(environment, title, start, end):
    window = find_window(environment, title)
    time.sleep(0.5)  # A window may be mapped before it shows an image, and nothing signals the latter.
    move_to = f"mousemove --window {window} {{}} {{}}".format
    run_xdotool(environment, f"{move_to(*start)} mousedown 1 sleep 0.1 {move_to(*end)} sleep 0.1 mouseup 1".split())


def click_point(environment, title, point):
    drag_box(environment, title, point, point)


def press_keys(environment, title, *keys):
    """`keys` are X key names. Without a window manager, they go to the window under the pointer."""
    window = find_window(environment, title)
    run_xdotool(environment, ["mousemove", "--window", window, "5", "5", "key", *keys])
