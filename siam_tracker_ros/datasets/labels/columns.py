"""Assigns a meaning to each column from the names in a header."""

import itertools
import re
from dataclasses import dataclass

BOX_FORMATS = {"xywh": "x,y,w,h", "xyxy": "x1,y1,x2,y2", "cxcywh": "cx,cy,w,h"}
MOT_COLUMNS = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,class,visibility,z"

TOP_LEFT_NAMES = ("left top", "xmin ymin", "minx miny", "xtl ytl", "tlx tly", "topleftx toplefty", "x0 y0", "x1 y1")
BOTTOM_RIGHT_NAMES = (
    "right bottom",
    "xmax ymax",
    "maxx maxy",
    "xbr ybr",
    "brx bry",
    "bottomrightx bottomrighty",
    "x1 y1",
    "x2 y2",
)
CENTER_NAMES = (
    "cx cy",
    "xc yc",
    "xcenter ycenter",
    "xcentre ycentre",
    "centerx centery",
    "centrex centrey",
    "centerpositionx centerpositiony",
)
SIZE_NAMES = ("w h", "width height", "sizex sizey")
BOX_NAMES = (
    *(("xyxy", f"{first} {second}") for first, second in zip(TOP_LEFT_NAMES, BOTTOM_RIGHT_NAMES, strict=True)),
    *(("xywh", f"{corner} {size}") for corner in TOP_LEFT_NAMES for size in SIZE_NAMES),
    *(("cxcywh", f"{center} {size}") for center in CENTER_NAMES for size in SIZE_NAMES),
    *(("xywh", f"x y {size}") for size in SIZE_NAMES),
    ("xyxy", "x y x2 y2"),
)
"""In order of precedence. `x` and `y` come last, since in MOT's header they are world coordinates."""

ROLE_NAMES = {
    "frame": ("frame", "frameindex", "frameidx", "framenumber", "frameno", "framenum", "frameid"),
    "stamp": ("stamp", "timestamp", "time", "t", "seconds"),
    "id": ("trackid", "objectid", "targetid", "id"),
    "score": ("score", "confidence", "conf"),
    "state": ("state",),
    "labeled_by": ("labeledby", "labelledby"),
    "absent": ("absent", "outside", "outofview", "lost"),
    "visible": ("visible", "visibility", "present", "exist", "exists"),
}
SECONDS_PER_UNIT = {"": 1.0, "s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class Columns:
    region_format: str
    """A key of `BOX_FORMATS`, or `polygon`."""
    region: list[int]
    roles: dict[str, int]
    """The column of each key of `ROLE_NAMES` that the file has."""
    seconds_per_unit: float = 1.0
    is_mot: bool = False
    ambiguous_name: str | None = None
    """A name that is needed and that several columns have."""


def parse_header(cells: list[str]) -> Columns | None:
    """Return None unless the cells name a box or a polygon."""
    words = [re.sub(r"[^a-z0-9]", "", cell.lower()) for cell in cells]
    names = [re.sub(r"^(boundingbox|bbox|bb|box)|(px|pixels?)$", "", word) for word in words]
    if not (region := _find_region(names)):
        return None
    region_format, region_names = region
    role_names = {}
    seconds_per_unit = 1.0
    for role, candidates in ROLE_NAMES.items():
        units = SECONDS_PER_UNIT if role == "stamp" else {"": 1.0}
        for candidate, unit in itertools.product(candidates, units):
            if candidate + unit in names:
                role_names[role] = candidate + unit
                seconds_per_unit *= units[unit]
                break
    used_names = [*region_names, *role_names.values()]
    return Columns(
        region_format,
        [names.index(name) for name in region_names],
        {role: names.index(name) for role, name in role_names.items()},
        seconds_per_unit,
        is_mot="bbleft" in words and "frame" in role_names and "id" in role_names,
        ambiguous_name=next((name for name in used_names if names.count(name) > 1), None),
    )


def _find_region(names: list[str]) -> tuple[str, list[str]] | None:
    point_names = [name for index in range(len(names)) for name in (f"x{index}", f"y{index}") if name in names]
    if len(point_names) >= 6 and len(point_names) % 2 == 0:
        return "polygon", point_names
    present = set(names)
    return next(((name, text.split()) for name, text in BOX_NAMES if present.issuperset(text.split())), None)
