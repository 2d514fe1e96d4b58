"""The services and the init topics. Each request becomes a command for the tracking worker."""

from collections.abc import Callable
from typing import Any, NamedTuple

from geometry_msgs.msg import Point, PointStamped
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox2D, Detection2D

from ..errors import InputError, UserError
from ..media.messages import get_box, get_nanoseconds, read_detection
from ..srv import ConfirmTarget, InitPoint, InitTarget, ResetTarget
from ..tracking.tracker import DEFAULT_ID
from .tracking_worker import MAX_PENDING_INITS, NOT_ACTIVE, Reply, TrackingWorker

Submit = Callable[[TrackingWorker], Reply]


class CommandResult(NamedTuple):
    failure: str = ""
    warning: str | None = None


class Services:
    def __init__(self, node: Node, get_worker: Callable[[], TrackingWorker | None]) -> None:
        self._node = node
        self._get_worker = get_worker
        # A request waits for the worker, and must not block image callbacks meanwhile.
        group = ReentrantCallbackGroup()
        node.create_service(InitTarget, "~/init", self._on_init, callback_group=group)
        node.create_service(ResetTarget, "~/reset", self._on_reset, callback_group=group)
        node.create_service(ConfirmTarget, "~/confirm", self._on_confirm, callback_group=group)
        node.create_subscription(Detection2D, "~/init_box", self._on_init_box, MAX_PENDING_INITS, callback_group=group)
        node.create_service(InitPoint, "~/init_point", self._on_init_point, callback_group=group)
        node.create_subscription(PointStamped, "~/init_point", self._on_point, MAX_PENDING_INITS, callback_group=group)

    async def _run_command(self, submit: Submit) -> CommandResult:
        if not (worker := self._get_worker()):
            return CommandResult(NOT_ACTIVE)
        completion = Future(executor=self._node.executor)
        completion.add_done_callback(lambda _: None)  # Scheduling this callback wakes the executor.
        try:
            reply = submit(worker)
            reply.add_done_callback(lambda future: completion.set_result(future.exception()))
            error = await completion
        except UserError as validation_error:
            error = validation_error
        if error is None:
            return CommandResult(warning=reply.result())
        return CommandResult(str(error) if isinstance(error, UserError) else f"the engine failed: {error!r}")

    async def _start_track(
        self, header: Header, id: str, region: BoundingBox2D | Point, class_id: str = ""
    ) -> CommandResult:
        def submit_init(worker: TrackingWorker) -> Reply:
            nanoseconds = get_nanoseconds(header.stamp)
            if isinstance(region, Point):
                return worker.submit_init(id, class_id, (region.x, region.y), nanoseconds)
            if region.center.theta:
                raise InputError(f"the box is rotated: bbox.center.theta must be 0, not {region.center.theta}")
            return worker.submit_init(id, class_id, get_box(region), nanoseconds)

        result = await self._run_command(submit_init)
        if result.failure:
            self._node.get_logger().warning(f"rejected the init of {id}: {result.failure}", throttle_duration_sec=1.0)
        if result.warning:
            self._node.get_logger().warning(f"tracking {id}, but {result.warning}", throttle_duration_sec=1.0)
        return result

    async def _on_init(self, request: Any, response: Any) -> Any:
        response.id = request.id or DEFAULT_ID
        result = await self._start_track(request.header, response.id, request.bbox, request.class_id)
        return _fill_response(response, result, f"tracking {response.id}")

    async def _on_init_point(self, request: Any, response: Any) -> Any:
        response.id = request.id or DEFAULT_ID
        result = await self._start_track(request.header, response.id, request.point)
        return _fill_response(response, result, f"tracking {response.id}")

    async def _on_init_box(self, detection: Detection2D) -> None:
        class_id = read_detection(detection).class_id
        await self._start_track(detection.header, detection.id or DEFAULT_ID, detection.bbox, class_id)

    async def _on_point(self, message: PointStamped) -> None:
        await self._start_track(message.header, DEFAULT_ID, message.point)

    async def _on_reset(self, request: Any, response: Any) -> Any:
        result = await self._run_command(lambda worker: worker.submit_reset(request.id or None))
        return _fill_response(response, result, f"ended {request.id or 'all tracks'}")

    async def _on_confirm(self, request: Any, response: Any) -> Any:
        id = request.id or DEFAULT_ID
        result = await self._run_command(lambda worker: worker.submit_confirm(id))
        return _fill_response(response, result, f"tracking {id}")


def _fill_response(response: Any, result: CommandResult, success_message: str) -> Any:
    response.success = not result.failure
    response.message = result.failure or success_message + (f", but {result.warning}" if result.warning else "")
    return response
