"""A camera and a subscriber around the real node, which runs in its own process. For tests and benchmarks."""

import array
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from siam_tracker_ros.msg import TrackArray
from siam_tracker_ros.srv import InitTarget, ResetTarget
from vision_msgs.msg import Detection2D, Detection2DArray

from siam_tracker_ros.media.messages import get_nanoseconds
from siam_tracker_ros.ros.message_factory import message_factory
from siam_tracker_ros.ros.program import TRANSPORT_VARIABLES, configure_dds_transport
from support.files import get_stamp
from support.images import encode_image

TIMEOUT_SECONDS = 30
_harness_indices = itertools.count()


def create_header(index, frame_id="optical"):
    """Return the header of frame `index`. None gives a zero stamp."""
    return message_factory.build_header(
        0 if index is None else get_stamp(0) + round(index * (get_stamp(1) - get_stamp(0))), frame_id
    )


def create_image(image, index, encoding="bgr8", **overrides):
    fields = vars(encode_image(image, encoding))
    fields["data"] = array.array("B", fields["data"].tobytes())
    return Image(**{"header": create_header(index)} | fields | overrides)


def patch_node(patch):
    """Return the command of a tracker node that first runs the Python code `patch`."""
    return sys.executable, "-c", f"{patch}\nfrom siam_tracker_ros.ros.tracker_node import main\nmain()"


class Program:
    def __init__(self, command, environment):
        self._log = tempfile.NamedTemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(command, stdout=self._log, stderr=subprocess.STDOUT, env=environment)

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def get_resident_kilobytes(self):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS"))

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(TIMEOUT_SECONDS)
        finally:
            self.process.kill()


class NodeHarness:
    def __init__(self, check_fields=True):
        assert os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST", "run through tools/in-env --isolated"
        if not rclpy.ok():
            configure_dds_transport()
            rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
        self.namespace = f"/test_{os.getpid()}_{next(_harness_indices)}"
        self.node = rclpy.create_node("harness", namespace=self.namespace, start_parameter_services=False)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.received = defaultdict(list)
        self.programs = []
        self.camera = None
        self._clients = {}
        self._check_fields = check_fields
        self.node.create_subscription(DiagnosticArray, "diagnostics", self.received["diagnostics"].append, 10)

    def run_program(self, *command, remappings=(), environment=None, **parameters):
        arguments = ["--ros-args", "-r", f"__ns:={self.namespace}", "-r", f"/diagnostics:={self.namespace}/diagnostics"]
        arguments += [word for rule in remappings for word in ("-r", rule)]
        arguments += [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        environment = (environment or os.environ) | {"ROS_PYTHON_CHECK_FIELDS": str(int(self._check_fields))}
        if command[0] != sys.executable:  # Our executables must configure the transport themselves.
            environment = {name: value for name, value in environment.items() if name not in TRANSPORT_VARIABLES}
        self.programs.append(Program([*command, *arguments], environment))
        return self.programs[-1]

    def start_tracker(self, *command, **options):
        defaults = {"device": "cpu", "silence_timeout": 600}
        self.tracker = self.run_program(*(command or ["tracker_node"]), **defaults | options)
        self.subscribe("detection", Detection2D)
        self.subscribe("detections", Detection2DArray)
        self.subscribe("tracks", TrackArray)
        return self

    def subscribe(self, topic, message_type, qos=1000):
        self.node.create_subscription(message_type, f"siam_tracker/{topic}", self.received[topic].append, qos)
        self.wait_until(lambda: self.node.count_publishers(f"{self.namespace}/siam_tracker/{topic}"))

    def advertise(self, message_type, topic, qos=100):
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.wait_until(publisher.get_subscription_count)
        return publisher

    def connect_camera(self, message_type=Image, topic="image", reliable=True, depth=100):
        if self.camera:
            self.node.destroy_publisher(self.camera)
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self.camera = self.advertise(message_type, topic, QoSProfile(depth=depth, reliability=reliability))
        return self

    def wait_until(self, condition, timeout=TIMEOUT_SECONDS):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out\n" + "\n".join(program.output for program in self.programs)
            self.executor.spin_once(0.02)
        return result

    def spin_for(self, seconds):
        """Pace a camera. To wait for an event, use `wait_until`."""
        deadline = time.monotonic() + seconds
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            self.executor.spin_once(remaining_seconds)

    def find_messages(self, topic, header):
        return [message for message in self.received[topic] if message.header == header]

    def wait_for_message(self, topic, header):
        return self.wait_until(lambda: self.find_messages(topic, header))[-1]

    def publish_and_wait(self, image):
        """Publish a frame, and return the tracks that the node publishes for it."""
        start = len(self.received["tracks"])
        self.camera.publish(image)
        return self.wait_until(
            lambda: [message for message in self.received["tracks"][start:] if message.header == image.header]
        )[0].tracks

    def publish_until(self, image, condition):
        """Repeat a frame until `condition` holds, for a topic whose discovery may be incomplete."""

        def publish_and_check():
            self.camera.publish(image)
            self.spin_for(0.1)
            return condition()

        return self.wait_until(publish_and_check)

    def publish_first_frame(self, image):
        start = len(self.received["tracks"])
        self.publish_until(image, lambda: self.received["tracks"][start:])
        return self

    def call_service_async(self, name, service_type, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, f"siam_tracker/{name}")
            self.wait_until(self._clients[name].service_is_ready)
        return self._clients[name].call_async(service_type.Request(**fields))

    def call_service(self, name, service_type, **fields):
        future = self.call_service_async(name, service_type, **fields)
        self.wait_until(future.done)
        return future.result()

    def init_target(self, box, index=None, **fields):
        bbox = message_factory.build_bbox(box)
        return self.call_service("init", InitTarget, header=create_header(index), bbox=bbox, **fields)

    def reset_target(self, id=""):
        return self.call_service("reset", ResetTarget, id=id)

    def change_state(self, name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
        return self.call_service("change_state", ChangeState, transition=transition).success

    def set_parameter(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call_service("set_parameters", SetParameters, parameters=parameters).results[0]

    def get_diagnostics(self):
        """Return the first report that is made after this call."""
        now = time.time_ns()
        status = self.wait_until(
            lambda: [report for report in self.received["diagnostics"] if get_nanoseconds(report.header.stamp) > now]
        )[0].status[0]
        return {entry.key: entry.value for entry in status.values} | {"level": status.level, "message": status.message}

    def wait_for_status(self, text):
        """Return the first diagnostic status whose message contains `text`."""
        return self.wait_until(
            lambda: [report for report in self.received["diagnostics"] if text in report.status[0].message]
        )[0].status[0]


@contextmanager
def open_harness(**options):
    harness = NodeHarness(**options)
    try:
        yield harness
    finally:
        for program in harness.programs:
            program.stop()
        harness.executor.shutdown()
        harness.node.destroy_node()
