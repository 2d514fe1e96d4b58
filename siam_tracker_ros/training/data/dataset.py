"""Generates samples and batches. A batch depends only on the seed, the step and the rank, so a run resumes exactly."""

from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, TypeAlias

from torch.utils.data import Dataset, default_collate

from ...errors import InputError
from ...model_store.architecture import Architecture
from .compositor import DegenerateTargetError, TrainingSample, render_sample
from .config import LayoutConfig, PhotometricConfig
from .layout import draw_layout
from .photometric import augment_photometric
from .sampler import ObjectSampler
from .scenarios import ScenarioSampler

MAX_ATTEMPTS = 100
HARD_LAYOUT = replace(
    LayoutConfig(), distractor_counts=(1, 2, 3), pasted_distractor_probability=1.0, occluder_probability=0.5
)
"""Every sample has a distractor, for the stage that trains DBA-Siam's search branch."""
Batch: TypeAlias = Any
"""A `TrainingSample` whose fields are stacked tensors."""


@dataclass(frozen=True)
class SampleGenerator:
    objects: ObjectSampler
    architecture: Architecture
    result_count: int = 1
    layout: LayoutConfig = field(default_factory=LayoutConfig)
    photometric: PhotometricConfig = field(default_factory=PhotometricConfig)

    def generate_sample(self, random: Random) -> TrainingSample:
        scenarios = ScenarioSampler(self.objects, self.layout, self.architecture, self.result_count)
        for _ in range(MAX_ATTEMPTS):
            spec = draw_layout(random, scenarios.draw_scenario(random), self.layout, self.architecture)
            try:
                sample = render_sample(spec, self.architecture)
            except DegenerateTargetError:
                continue
            templates, search = augment_photometric(
                random, sample.templates, sample.search, self.architecture.context_size, self.photometric
            )
            return sample._replace(templates=templates, search=search)
        raise InputError(f"{MAX_ATTEMPTS} samples in a row had an empty target; check the masks of the data sets")


@dataclass
class BatchDataset(Dataset):
    """Maps a step to a batch. The generators alternate, one for each search crop size."""

    generators: list[SampleGenerator]
    batch_size: int
    seed: str

    def __getitem__(self, step: int) -> Batch:
        random = Random(f"{self.seed}/{step}")
        generator = self.generators[step % len(self.generators)]
        return default_collate([generator.generate_sample(random) for _ in range(self.batch_size)])
