"""A window in which the user drags a box or clicks. It uses Tk, since headless OpenCV builds have no windows."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from ..errors import DependencyError, InputError
from ..tracking.extent import estimate_box
from ..tracking.frame import Frame
from ..tracking.track import Box
from .viewport import Viewport

MIN_DRAG_PIXELS = 4
ZOOM_STEP = 2**0.5
SIGNAL_POLL_MILLISECONDS = 100


class BoxSelector:
    """Shows images, and freezes during a drag, so that a box belongs to the image that it was drawn on.

    `on_box` receives a dragged box and `on_point` a clicked (x, y), both in image pixels and with the image's tag.
    The mouse wheel zooms at the pointer.
    """

    def __init__(
        self,
        title: str,
        on_box: Callable[[Box, Any], None],
        on_point: Callable[[tuple[float, float], Any], None] | None = None,
    ) -> None:
        try:
            import tkinter

            self.root = tkinter.Tk()
        except Exception as error:  # Tk's error class cannot be imported where Tk is missing.
            raise DependencyError(f"cannot open a window, which needs a display and python3-tk: {error}") from error
        self._on_box = on_box
        self._on_point = on_point
        self._tag: Any = None
        self._image: np.ndarray | None = None
        self._canvas_size = (640, 360)
        self._viewport = Viewport()
        self._drag_start: tuple[int, int] | None = None
        self._callback_error: BaseException | None = None

        self.root.title(title)
        self.root.resizable(False, False)
        self.root.report_callback_exception = self._on_callback_error  # type: ignore[method-assign]
        self._canvas = tkinter.Canvas(
            self.root, width=640, height=360, highlightthickness=0, cursor="crosshair", bg="black"
        )
        self._canvas.pack(anchor="nw")
        self._status = tkinter.StringVar(self.root, "Drag a box around the target.")
        self._status_label = tkinter.Label(
            self.root, textvariable=self._status, anchor="w", justify="left", width=1, wraplength=630
        )
        self._status_label.pack(fill="x")
        self._photo = tkinter.PhotoImage(master=self.root)
        self._canvas.create_image(0, 0, image=self._photo, anchor="nw")
        self._outline = self._canvas.create_rectangle(0, 0, 0, 0, outline="cyan", width=2)
        self._canvas.bind("<ButtonPress-1>", self._on_press)
        self._canvas.bind("<B1-Motion>", self._on_drag)
        self._canvas.bind("<ButtonRelease-1>", self._on_release)
        for sequence in ("<MouseWheel>", "<Button-4>", "<Button-5>"):  # On X11, Tk 8.6 reports the wheel as buttons.
            self._canvas.bind(sequence, self._on_wheel)
        self.bind_key("<Escape>", self.root.destroy)

    @property
    def is_dragging(self) -> bool:
        return self._drag_start is not None

    def show_image(self, image: np.ndarray, tag: Any = None) -> None:
        """Show a BGR image, reduced to fit the screen. `tag` is passed back with a box or point drawn on it."""
        if self.is_dragging:
            return
        height, width = image.shape[:2]
        scale = min(1, 0.9 * self.root.winfo_screenwidth() / width, 0.75 * self.root.winfo_screenheight() / height)
        self._canvas_size = max(1, round(scale * width)), max(1, round(scale * height))
        self._image = image
        self._tag = tag
        self._redraw_image()

    def _redraw_image(self) -> None:
        assert self._image is not None
        width, height = self._canvas_size
        data = cv2.imencode(".ppm", self._viewport.render_image(self._image, width, height))[1].tobytes()
        self._photo.configure(data=data, width=width, height=height)  # type: ignore[arg-type]
        self._canvas.configure(width=width, height=height)
        self._status_label.configure(wraplength=max(1, width - 10))

    def _map_to_image(self, x: int, y: int) -> tuple[float, float]:
        assert self._image is not None
        position = self._viewport.map_to_image(np.divide((x, y), self._canvas_size))
        return float(position[0] * self._image.shape[1]), float(position[1] * self._image.shape[0])

    def set_status(self, text: str) -> None:
        self._status.set(text)

    def bind_key(self, sequence: str, callback: Callable[[], object]) -> None:
        """`sequence` is in Tk's notation, such as `r` or `<Left>`."""
        self.root.bind(sequence, lambda _: callback())

    def run(self) -> None:
        """Block until the window is closed. An exception in a callback, Ctrl-C included, is raised from here."""
        self._poll_signals()
        self.root.mainloop()
        if self._callback_error:
            raise self._callback_error

    def _poll_signals(self) -> None:
        """Python's signal handlers run only when Tk calls back into Python."""
        self.root.after(SIGNAL_POLL_MILLISECONDS, self._poll_signals)

    def _on_callback_error(self, _type: type, error: BaseException, _traceback: Any) -> None:
        self._callback_error = error
        self.root.quit()

    def _on_wheel(self, event: Any) -> None:
        if self._image is not None and not self.is_dragging:
            factor = ZOOM_STEP if event.num == 4 or event.delta > 0 else 1 / ZOOM_STEP
            self._viewport.change_zoom(factor, np.divide((event.x, event.y), self._canvas_size))
            self._redraw_image()

    def _on_press(self, event: Any) -> None:
        if self._image is not None:
            self._drag_start = (event.x, event.y)

    def _on_drag(self, event: Any) -> None:
        if self._drag_start:
            self._canvas.coords(self._outline, *self._drag_start, event.x, event.y)

    def _on_release(self, event: Any) -> None:
        if self._drag_start is None:
            return
        x, y = self._drag_start
        self._drag_start = None
        self._canvas.coords(self._outline, 0, 0, 0, 0)
        drag_lengths = abs(event.x - x), abs(event.y - y)
        if min(drag_lengths) >= MIN_DRAG_PIXELS:
            left, top = self._map_to_image(min(x, event.x), min(y, event.y))
            right, bottom = self._map_to_image(max(x, event.x), max(y, event.y))
            self._on_box(Box(left, top, right - left, bottom - top), self._tag)
        elif max(drag_lengths) < MIN_DRAG_PIXELS and self._on_point:
            self._on_point(self._map_to_image(x, y), self._tag)


def prompt_for_box(image: np.ndarray) -> Box:
    """Open a window on `image`, and return the first box that the user drags, or that of the object they click."""
    boxes: list[Box] = []

    def on_box(box: Box, _tag: Any) -> None:
        boxes.append(box)
        window.root.destroy()

    try:
        window = BoxSelector("siam-tracker", on_box, lambda point, tag: on_box(estimate_box(Frame(image), point), tag))
    except DependencyError as error:
        raise DependencyError(f"pass --box X,Y,W,H or --point X,Y; {error}") from error
    window.set_status("Click the target, or drag a box around it. The wheel zooms.")
    window.show_image(image)
    window.run()
    if not boxes:
        raise InputError("the window was closed before a box was drawn")
    return boxes[0]
