"""The CPU engine."""

import math

import cv2
import numpy as np

from ..errors import ModelError
from ..model_store.architecture import Architecture
from ..model_store.directory import ModelDirectory
from ..onnxruntime_loader import create_session_options, onnxruntime
from .base import GraphEngine, Kernel


class _Session:
    def __init__(self, model: ModelDirectory, role: str, thread_count: int, linked_files: dict[str, bytes]) -> None:
        options = create_session_options()
        options.intra_op_num_threads = thread_count
        options.inter_op_num_threads = 1
        # Without this, idle threads spin between frames and each occupies a core.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if model.optimized:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        if linked_files:
            contents = list(linked_files.values())
            options.add_external_initializers_from_files_in_memory(
                list(linked_files), contents, list(map(len, contents))
            )
        graph = model.read_file(role)
        try:
            self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise ModelError(f"cannot load {model.get_path(role)}: {error}") from error
        inputs, outputs = self.session.get_inputs(), self.session.get_outputs()
        self._input_indices = {entry.name: int(entry.name.removeprefix("input_")) for entry in inputs}
        self._output_names = [entry.name for entry in outputs]
        self.output_shapes = [entry.shape for entry in outputs]

    def create_crop_buffer(self) -> np.ndarray:
        return np.zeros(self.session.get_inputs()[0].shape, np.uint8)

    def name_inputs(self, inputs: list[np.ndarray]) -> dict[str, np.ndarray]:
        return {name: inputs[index] for name, index in self._input_indices.items()}

    def run(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        return self.session.run(self._output_names, self.name_inputs(inputs))


def _copy_crop(crop: np.ndarray, buffer: np.ndarray) -> None:
    if buffer.shape[2] == 4:
        cv2.cvtColor(crop, cv2.COLOR_BGR2BGRA, buffer)
    else:
        buffer[:] = crop


class _BoundSearch:
    """A search graph, bound once to its input and output buffers."""

    def __init__(self, graph: _Session, architecture: Architecture, kernel_parts: list[np.ndarray]) -> None:
        crops = graph.create_crop_buffer()
        responses = np.zeros((1, 5, architecture.response_size**2 * architecture.candidates_per_cell), np.float32)
        self._session = graph.session
        self._binding = graph.session.io_binding()
        for name, array in graph.name_inputs([crops, *kernel_parts]).items():
            self._binding.bind_cpu_input(name, array)
        self._binding.bind_output("output_0", "cpu", 0, np.float32, responses.shape, responses.ctypes.data)
        self._crop = crops[0]
        self._response = responses[0]

    def run(self, crop: np.ndarray) -> np.ndarray:
        _copy_crop(crop, self._crop)
        self._session.run_with_iobinding(self._binding)
        return self._response.copy()


class OnnxEngine(GraphEngine):
    def __init__(self, model: ModelDirectory, thread_count: int) -> None:
        super().__init__(architecture := model.architecture)
        self.description = f"cpu (ONNX Runtime {onnxruntime.__version__})"
        # The sessions may refer to these buffers for as long as they live.
        self._linked_files = {role: model.read_file(role) for role in model.linked_roles}
        variants = architecture.get_search_variants()
        sessions = {
            role: _Session(model, role, thread_count, self._linked_files) for role in ("embed", "refresh", *variants)
        }
        crop_sizes = {"embed": architecture.template_size} | {
            role: variant.search_size for role, variant in variants.items()
        }
        for role, size in crop_sizes.items():
            if sessions[role].create_crop_buffer().shape[1] != size:
                raise ModelError(f"{model.get_path(role)} does not match the architecture's crop size of {size} px")
        self._embed_session = sessions["embed"]
        self._refresh_session = sessions["refresh"]
        self._template_crop = self._embed_session.create_crop_buffer()
        shapes = self._refresh_session.output_shapes[architecture.level_count :]
        shapes += self._embed_session.output_shapes[architecture.level_count :][: architecture.attention_count]
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        self._kernel_buffer = np.zeros(ends[-1], np.float32)
        self._loaded_kernel: Kernel = None
        flat_parts = np.split(self._kernel_buffer, ends[:-1])
        parts = [part.reshape(shape) for part, shape in zip(flat_parts, shapes, strict=True)]
        self._searches = {
            variant.search_size: _BoundSearch(sessions[role], variant, parts) for role, variant in variants.items()
        }

    def search(self, crops: list[np.ndarray], kernels: list[Kernel]) -> list[np.ndarray]:
        # One crop at a time keeps the activations in cache, and each target's result independent of the others.
        responses = []
        for crop, kernel in zip(crops, kernels, strict=True):
            if kernel is not self._loaded_kernel:
                self._kernel_buffer[:] = self._loaded_kernel = kernel
            responses.append(self._searches[len(crop)].run(crop))
        return responses

    def _run_embed(self, crop: np.ndarray) -> list[np.ndarray]:
        _copy_crop(crop, self._template_crop[0])
        return self._embed_session.run([self._template_crop])

    def _run_refresh(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        return self._refresh_session.run(inputs)

    def _pack_kernel(self, arrays: list[np.ndarray]) -> Kernel:
        return np.concatenate(arrays, axis=None)
