"""The `MessageFactory` for rclpy's message classes."""

import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ..media.messages import MessageFactory


@cache
def _import_message_type(name: str) -> Any:
    package, _, message = name.split("/")
    return getattr(import_module(f"{package}.msg"), message)


def to_byte_array(pixels: np.ndarray) -> array.array:
    """rclpy accepts this type as a whole, and validates any other type byte by byte."""
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(pixels).data.cast("B"))
    return data


message_factory = MessageFactory(_import_message_type, to_byte_array)
