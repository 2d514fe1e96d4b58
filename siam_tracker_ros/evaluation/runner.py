"""Distributes sequences over processes or a Dask cluster, and reuses stored results."""

import multiprocessing
import os
from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from ..datasets.sequence import Sequence
from ..errors import DependencyError, SettingsError
from ..extras import require_modules
from ..runtime import initialize_worker
from . import result_cache
from .adapters import TrackerAdapter
from .protocols import ProtocolOptions
from .results import BenchmarkResult, SequenceResult
from .sequence_runner import run_sequence

MAX_DEFAULT_CUDA_PROCESSES = 4
"""Each process has its own CUDA context, which takes hundreds of megabytes on the GPU and more on the host."""
SCHEDULER_TIMEOUT_SECONDS = 15


class Job(NamedTuple):
    sequence: Sequence
    adapters: list[TrackerAdapter]
    result_paths: list[Path]


def evaluate_trackers(
    sequences: list[Sequence],
    adapters: list[TrackerAdapter],
    options: ProtocolOptions,
    cache_directory: Path,
    process_count: int | None = None,
    scheduler_address: str | None = None,
) -> BenchmarkResult:
    """A stored result is reused only for the same weights, settings, code, library versions, frames and labels."""
    name, count = Counter(adapter.name for adapter in adapters).most_common(1)[0]
    if count > 1:
        raise SettingsError(f"{count} trackers are named {name}")
    cache_directory.mkdir(parents=True, exist_ok=True)
    tracker_hashes = [result_cache.hash_tracker(adapter, options) for adapter in adapters]
    results: BenchmarkResult = {adapter.name: {} for adapter in adapters}
    jobs = []
    for sequence in sorted(sequences, key=lambda sequence: -sequence.frame_count):
        sequence_hash = result_cache.hash_sequence(sequence)
        job = Job(sequence, [], [])
        for adapter, tracker_hash in zip(adapters, tracker_hashes, strict=True):
            path = result_cache.get_result_path(cache_directory, tracker_hash, sequence_hash)
            if result := result_cache.load_result(path):
                results[adapter.name][sequence.name] = result
            else:
                job.adapters.append(adapter)
                job.result_paths.append(path)
        if job.adapters:
            jobs.append(job)
    total_count = sum(sequence.frame_count for sequence in sequences)
    stored_count = total_count - sum(job.sequence.frame_count for job in jobs)
    finished_jobs = _run_jobs(jobs, options, process_count or get_default_process_count(adapters), scheduler_address)
    with closing(finished_jobs), tqdm(total=total_count, initial=stored_count, unit=" frames") as progress:
        for job, job_results in finished_jobs:
            for adapter, path, result in zip(job.adapters, job.result_paths, job_results, strict=True):
                result_cache.save_result(path, result)
                results[adapter.name][job.sequence.name] = result
            progress.update(job.sequence.frame_count)
    return results


def get_default_process_count(adapters: list[TrackerAdapter]) -> int:
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    uses_cuda = any((adapter.describe().device or "").startswith("cuda") for adapter in adapters)
    return min(core_count, MAX_DEFAULT_CUDA_PROCESSES) if uses_cuda else core_count


def _run_jobs(
    jobs: list[Job], options: ProtocolOptions, process_count: int, scheduler_address: str | None
) -> Generator[tuple[Job, list[SequenceResult]], None, None]:
    process_count = min(process_count, len(jobs))
    if process_count <= 1 and not scheduler_address:
        yield from ((job, run_sequence(job.sequence, job.adapters, options)) for job in jobs)
        return
    with _connect_cluster(scheduler_address) if scheduler_address else _start_pool(process_count) as executor:
        futures = {executor.submit(run_sequence, job.sequence, job.adapters, options): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.result()


@contextmanager
def _connect_cluster(address: str) -> Iterator[Executor]:
    require_modules("cluster", "--scheduler", "distributed")
    from distributed import Client

    with Client(address, timeout=SCHEDULER_TIMEOUT_SECONDS) as client:
        yield client.get_executor(pure=False)


@contextmanager
def _start_pool(process_count: int) -> Iterator[Executor]:
    """Workers are spawned, since a forked process cannot use CUDA once its parent has."""
    other_children = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(process_count, multiprocessing.get_context("spawn"), initializer=initialize_worker)
    try:
        yield pool
    except BrokenProcessPool as error:
        raise DependencyError("a worker process was killed, possibly for lack of memory; lower --jobs") from error
    except BaseException:
        # Shutting down would wait for the running sequences, which may take minutes.
        for worker in set(multiprocessing.active_children()) - other_children:
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
