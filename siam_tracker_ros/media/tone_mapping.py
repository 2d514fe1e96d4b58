"""Maps 16-bit pixels, of which thermal cameras use a narrow range, to 8 bits."""

import numpy as np

SAMPLES_PER_SIDE = 48
"""Pixels sampled along the image's shorter side."""
REGION_SAMPLE_STEP = 3
MIN_GAP = 32
"""In sensor counts. A smaller gap between values is noise or quantization."""
QUANTILE_COUNT = 64
MAX_INTERVAL_RATIO = 12
"""An interval between quantiles gets at most this many times the output range of the median interval."""


class ToneMapper:
    """Maps regions of one image. Temperatures far from all of those in a region have no effect on that region."""

    def __init__(self, pixels: np.ndarray) -> None:
        step = max(1, min(pixels.shape[:2]) // SAMPLES_PER_SIDE)
        self._samples = np.sort(_sample_pixels(pixels, step), axis=None)
        self._gaps = np.diff(self._samples)
        self._curves: dict[tuple[int, int], np.ndarray] = {}

    def map_region(self, region: np.ndarray) -> np.ndarray:
        sample_range = self._find_sample_range(region)
        if sample_range not in self._curves:
            self._curves[sample_range] = compute_tone_curve(self._samples[slice(*sample_range)])
        return self._curves[sample_range].take(region, mode="wrap")

    def _find_sample_range(self, region: np.ndarray) -> tuple[int, int]:
        """The sorted samples around the values of `region`, up to the first large gap on each side.

        Stretching the region's own range instead would change the target's contrast whenever the region moves.
        """
        values = _sample_pixels(region, REGION_SAMPLE_STEP)
        low, high = int(values.min()), int(values.max())
        gap_ends = np.flatnonzero(self._gaps > max(MIN_GAP, (high - low) / 2)) + 1
        start = gap_ends[self._samples[gap_ends - 1] < low].max(initial=0)
        stop = gap_ends[self._samples[gap_ends] > high].min(initial=len(self._samples))
        return (int(start), int(stop)) if start < stop else (0, len(self._samples))


def _sample_pixels(pixels: np.ndarray, step: int) -> np.ndarray:
    """An odd step visits every color of a Bayer mosaic. An alpha channel is left out."""
    samples = pixels[:: step | 1, :: step | 1]
    return (samples[..., :3] if samples.ndim == 3 else samples).astype(np.uint16)


def compute_tone_curve(samples: np.ndarray) -> np.ndarray:
    """A lookup table from 16 to 8 bits that is linear where the sorted `samples` are dense, and flat elsewhere.

    A plain stretch from minimum to maximum would spend its 256 levels on the gap between the scene and a fire or a
    cold sky, and leave the target without contrast. Like a thermal camera's plateau equalization, this curve gives a
    region no more levels than its area justifies, however extreme its values are.
    """
    indices = np.linspace(0, len(samples) - 1, QUANTILE_COUNT + 1).astype(int)
    quantiles = np.unique(samples[indices]).astype(float)
    if len(quantiles) == 1:
        quantiles = quantiles[0] + np.array([-1.0, 1.0])
    intervals = np.diff(quantiles)
    # Each interval is linear for `margins` from both of its ends, and flat between them.
    margins = np.minimum(intervals, MAX_INTERVAL_RATIO * np.median(intervals)) / 2
    ends = np.cumsum(2 * margins)
    levels = (np.arange(255) + 0.5) * ends[-1] / 255
    interval_indices = np.searchsorted(ends, levels)
    distances = ends[interval_indices] - levels
    margins = margins[interval_indices]
    thresholds = np.where(
        distances < margins,
        quantiles[interval_indices + 1] - distances,
        quantiles[interval_indices] + 2 * margins - distances,
    )
    run_lengths = np.diff(np.ceil(thresholds).clip(0, 2**16), prepend=0, append=2**16)
    return np.repeat(np.arange(256, dtype=np.uint8), run_lengths.astype(int))
