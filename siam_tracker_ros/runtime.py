"""Process-wide settings. Only entry points and worker initializers call these functions."""

import ctypes
import os
import platform
import signal

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def configure_allocator() -> None:
    """Make glibc keep large freed blocks. Otherwise each image or activation is faulted in page by page."""
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**31 - 1)


def limit_library_threads() -> None:
    """Default NumPy and OpenCV to one thread. Call before importing them; `threads` configures only the engine."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "OPENCV_FFMPEG_THREADS"):
        os.environ.setdefault(name, "1")


def initialize_worker() -> None:
    """Prepare a worker process: its parent handles Ctrl-C, and the workers already occupy the cores."""
    import cv2

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    configure_allocator()
    cv2.setNumThreads(1)
