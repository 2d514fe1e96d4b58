"""The training loop: resumable, and data-parallel under `torchrun`."""

import multiprocessing
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from ..atomic_write import write_atomically
from ..datasets.annotations import detect_format
from ..errors import SettingsError
from ..model_store.directory import open_model
from ..model_store.manifest import BACKBONE_ROLE
from ..models.light_backbone import LightBackbone
from ..models.storage import save_network
from ..models.vit_backbone import VitBackbone
from ..runtime import initialize_worker
from .checkpoint import Checkpoint, is_resumable
from .config import Stage, TrainingConfig
from .curves import write_curves
from .data.compositor import TrainingSample
from .data.config import LayoutConfig
from .data.contact_sheet import render_contact_sheet
from .data.dataset import HARD_LAYOUT, Batch, BatchDataset, SampleGenerator
from .data.object_cache import load_object_cache
from .data.replay_buffer import ReplayBuffer
from .data.sampler import ObjectSampler
from .distributed import DistributedContext, create_distributed_context
from .initialization import get_initial_settings, initialize_network
from .objective import StepResult, TrainingObjective
from .optimizer import HybridOptimizer
from .validation import Validator

CALIBRATION_SAMPLE_COUNT, MAX_FIXED_BATCH_SIZE = 64, 8
DISPLAY_INTERVAL = 50
"""Steps between updates of the displayed losses. Reading a loss synchronizes a GPU with the host."""
CONTACT_SHEET_NAME = "samples.jpg"


def _average_steps(steps: list[dict[str, Tensor]]) -> dict[str, float]:
    return {name: torch.stack([values[name] for values in steps]).mean().item() for name in steps[0]}


def _initialize_loader_worker(worker_index: int) -> None:
    initialize_worker()


class Trainer:
    def __init__(self, config: TrainingConfig, context: DistributedContext) -> None:
        self.config = config
        self.context = context
        torch.manual_seed(config.seed)
        is_resuming = is_resumable(config.output_directory)
        self._validator = Validator(config.validation_directory, config.device) if config.validation_directory else None
        self._base = open_model(config.base_model) if config.base_model else None
        self.network = initialize_network(config, self._base, is_resuming)
        self.network.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.learning_rate = config.get_peak_learning_rate(self.network.architecture.backbone)
        if config.unfreeze_backbone and isinstance(self.network.backbone, LightBackbone):
            self.network.backbone.unfreeze()
        self.objective = TrainingObjective(self.network, config.stage).train()
        self.optimizer = HybridOptimizer(self.network, context.precision)
        self.checkpoint = Checkpoint(config, self.network, self.optimizer)
        if is_resuming:
            self.checkpoint.load()
        if config.compile_blocks:
            if not isinstance(self.network.backbone, VitBackbone):
                raise SettingsError("--compile is for the preset accurate")
            self.network.backbone.compile_blocks()

    def create_generators(self) -> list[SampleGenerator]:
        """Read the data sets, report their contents, and return a generator for each search crop size."""
        config, architecture = self.config, self.network.architecture
        cache_directory = config.cache_directory or config.output_directory / "cache"
        with self.context.run_main_process_first():
            caches = {
                str(directory): load_object_cache(directory, cache_directory, architecture.context_size)
                for directory in config.data_directories
            }
        if self.context.is_main_process:
            for name, cache in caches.items():
                tqdm.write(f"{name} ({detect_format(Path(name))}): {cache.summarize()}")
            config.output_directory.mkdir(parents=True, exist_ok=True)
            path = config.output_directory / CONTACT_SHEET_NAME
            write_atomically(path, render_contact_sheet(caches, architecture))
            tqdm.write(f"Wrote {path}; check that its boxes are on the objects")
        objects = ObjectSampler(list(caches.values()))
        layout = HARD_LAYOUT if config.stage is Stage.SEARCH_BRANCH else LayoutConfig()
        variants = architecture.get_search_variants().values()
        return [SampleGenerator(objects, variant, self.objective.result_count, layout) for variant in variants]

    def run(self) -> None:
        config = self.config
        validator = self._validator if self.context.is_main_process else None
        base_auc = validator.compute_auc(config.base_model) if validator and config.base_model else None
        self._run_steps()
        if validator:
            final_auc = self.checkpoint.history[-1]["validation_auc"]
            tqdm.write(validator.format_summary(config.base_model, base_auc, final_auc))

    def _run_steps(self) -> None:
        config, context, checkpoint = self.config, self.context, self.checkpoint
        generators = self.create_generators()
        is_light = self.network.architecture.backbone == "light"
        fixed_batch_size = CALIBRATION_SAMPLE_COUNT if is_light else min(config.batch_size, MAX_FIXED_BATCH_SIZE)
        fixed_batch = BatchDataset(generators, fixed_batch_size, "validation")[0]
        model = nn.parallel.DistributedDataParallel(self.objective) if context.process_count > 1 else self.objective
        steps = range(checkpoint.step, config.step_count)
        buffers = [ReplayBuffer(config.reuse, generator.architecture) for generator in generators]
        recent: list[dict[str, Tensor]] = []
        progress = tqdm(
            self._create_loader(generators, steps),
            initial=steps.start,
            total=config.step_count,
            disable=not context.is_main_process,
            unit=" steps",
            mininterval=2,
        )
        for step, batch in zip(steps, progress, strict=True):
            torch.manual_seed(hash((config.seed, context.rank, step)) % 2**32)
            batch = buffers[step % len(buffers)].add_and_sample(self._to_device(batch))
            recent.append(self.run_step(model, batch, self.learning_rate * config.get_learning_rate_factor(step)))
            checkpoint.step = step + 1
            if checkpoint.step % DISPLAY_INTERVAL == 0:
                progress.set_postfix(_average_steps(recent[-DISPLAY_INTERVAL:]), refresh=False)
            if checkpoint.step % config.save_interval == 0 or checkpoint.step == config.step_count:
                if context.is_main_process:
                    checkpoint.history.append({"step": checkpoint.step} | _average_steps(recent))
                    self.save_and_validate(fixed_batch)
                recent.clear()
        if not steps and context.is_main_process:
            self.save_and_validate(fixed_batch)

    def run_step(self, model: nn.Module, batch: Batch, learning_rate: float) -> dict[str, Tensor]:
        """Take one optimizer step, and return the losses and metrics."""
        with self.context.autocast():
            result: StepResult = model(batch)
        self.optimizer.step(torch.stack(list(result.losses.values())).sum(), learning_rate)
        return {name: value.detach() for name, value in (result.losses | result.metrics).items()}

    @torch.no_grad()
    def save_and_validate(self, fixed_batch: Batch) -> None:
        config, history = self.config, self.checkpoint.history
        self.checkpoint.save()
        self._save_model(fixed_batch)
        torch.manual_seed(0)
        with self.context.autocast(), torch.compiler.set_stance("force_eager"):
            result = self.objective.eval()(self._to_device(fixed_batch))
        self.objective.train()
        history[-1]["validation_overlap"] = result.metrics["overlap"].item()
        if self._validator:
            history[-1]["validation_auc"] = self._validator.compute_auc(config.output_directory)
        tqdm.write(", ".join(f"{name} {value:.5g}" for name, value in history[-1].items()))
        self.checkpoint.save()
        write_curves(history, config.output_directory)

    def _create_loader(self, generators: list[SampleGenerator], steps: range) -> DataLoader:
        config, context = self.config, self.context
        generated_count = max(1, config.batch_size // context.process_count // config.reuse)
        # Forked workers share the memory-mapped cache; other start methods would pickle a copy of it.
        can_fork = config.worker_count > 0 and "fork" in multiprocessing.get_all_start_methods()
        return DataLoader(
            BatchDataset(generators, generated_count, f"{config.seed}/{context.rank}"),
            batch_size=None,
            sampler=steps,
            num_workers=config.worker_count,
            pin_memory=context.device.type == "cuda",
            worker_init_fn=_initialize_loader_worker,
            multiprocessing_context="fork" if can_fork else None,
        )

    def _to_device(self, batch: Batch) -> Batch:
        return TrainingSample._make(tensor.to(self.context.device, non_blocking=True) for tensor in batch)

    def _save_model(self, fixed_batch: Batch) -> None:
        config, base, architecture = self.config, self._base, self.network.architecture
        is_quantized = config.quantize and architecture.backbone == "light"
        provenance: dict[str, Any] = {
            "stage": config.stage.value,
            "steps": self.checkpoint.step,
            "batch": config.batch_size,
            "rate": self.learning_rate,
            "seed": config.seed,
            "data": [directory.resolve().name for directory in config.data_directories],
            "from": base.provenance if base else None,
        }
        save_network(
            self.network,
            config.output_directory,
            get_initial_settings(architecture, base),
            provenance,
            calibration=(fixed_batch.templates[:, 0], fixed_batch.search) if is_quantized else None,
            backbone=base.read_file(BACKBONE_ROLE) if base and BACKBONE_ROLE in base.files else None,
        )


def train(config: TrainingConfig) -> None:
    with create_distributed_context(config.device) as context:
        Trainer(config, context).run()
