"""Color changes, and the degradations of a camera: lighting, shadows, low resolution, blur, noise and compression."""

import math
from random import Random

import cv2
import numpy as np

from .config import PhotometricConfig
from .noise import draw_bool, draw_factor, draw_noise

_TO_GRAY = np.array([[0.114, 0.587, 0.299]] * 3)
CONTRAST_PIVOT = 100
SHADOW_SIGMA, SHADOW_GRID_SIZE = 0.25, 6
NOISE_SIGMA_RANGE, JPEG_QUALITY_RANGE = (1, 7), (25, 80)
MIN_SIDE = 8


def draw_recoloring(random: Random) -> np.ndarray:
    """Return a color matrix strong enough to turn an object into a different instance of its class."""
    matrix = np.eye(3, 4)[random.sample(range(3), 3)] * draw_factor(random, 0.3)
    return matrix + draw_noise(random, 3, 4) * (0.08, 0.08, 0.08, 16)


def add_haze(tint: np.ndarray | None, background: np.ndarray, ratio: float) -> np.ndarray | None:
    """Return a color matrix that applies `tint` and then blends toward the background's mean color by `ratio`."""
    if not ratio:
        return tint
    matrix = (1 - ratio) * (np.eye(3, 4) if tint is None else tint)
    matrix[:, 3] += ratio * background[::24, ::24].mean((0, 1))
    return matrix


def draw_foliage_mask(random: Random, size: tuple[int, ...]) -> np.ndarray:
    return cv2.convertScaleAbs(np.maximum(cv2.resize(draw_noise(random, 14, 14), size), 0), alpha=900)


def augment_photometric(
    random: Random, templates: np.ndarray, search: np.ndarray, context_size: int, config: PhotometricConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Degrade all crops of a sample. The recent ones share their conditions; the first template often differs."""
    is_gray = draw_bool(random, config.grayscale_probability)
    lighting = _draw_lighting(random, config.lighting_sigma)
    resolution = 1.0
    if draw_bool(random, config.low_resolution_probability):
        resolution = math.exp(random.uniform(math.log(config.min_context_pixels / context_size), 0))

    def degrade_crop(image: np.ndarray, change_probability: float, crop_resolution: float) -> np.ndarray:
        is_changed = draw_bool(random, change_probability)
        matrix = _draw_lighting(random, config.lighting_sigma) if is_changed else lighting
        matrix = matrix * draw_factor(random, config.flicker_sigma)
        return _degrade(random, image, _TO_GRAY @ matrix if is_gray else matrix, crop_resolution, context_size, config)

    first_resolution = 1.1 * resolution * draw_factor(random, config.first_resolution_sigma)
    first = degrade_crop(templates[0], config.first_lighting_change_probability, first_resolution)
    results = [degrade_crop(image, 0, resolution) for image in templates[1:]]
    return np.stack([first, *results]), degrade_crop(search, config.sudden_lighting_change_probability, resolution)


def _draw_lighting(random: Random, sigma: float) -> np.ndarray:
    """Return a color matrix for a change of exposure, contrast, saturation and white balance."""
    saturation = draw_factor(random, sigma)
    contrast = draw_factor(random, sigma)
    gains = np.exp(draw_noise(random, 3, 1) * (sigma / 4) + random.gauss(0, sigma))
    matrix = np.empty((3, 4))
    matrix[:, :3] = (_TO_GRAY + saturation * (np.eye(3) - _TO_GRAY)) * contrast
    matrix[:, 3] = CONTRAST_PIVOT * (1 - contrast)
    return matrix * gains


def _degrade(
    random: Random,
    image: np.ndarray,
    color_matrix: np.ndarray,
    resolution: float,
    context_size: int,
    config: PhotometricConfig,
) -> np.ndarray:
    size = len(image)
    side = min(size, max(MIN_SIDE, round(size * resolution)))
    if side < size:
        # A box filter and a bilinear resize are several times faster than INTER_AREA.
        blur_size = 2 * int(size / side / 2) + 1
        image = cv2.resize(cv2.blur(image, (blur_size, blur_size)) if blur_size > 1 else image, (side, side))
    if draw_bool(random, config.motion_blur_probability):
        radius = math.ceil(random.random() * config.max_motion_blur * context_size * side / size) + 1
        kernel = np.zeros((2 * radius + 1, 2 * radius + 1), np.float32)
        x, y = random.randint(-radius, radius), random.randint(-radius, radius)
        cv2.line(kernel, (radius - x, radius - y), (radius + x, radius + y), (1,))
        image = cv2.filter2D(image, -1, kernel / kernel.sum())
    if draw_bool(random, config.shadow_probability):
        gains = np.exp(SHADOW_SIGMA * draw_noise(random, SHADOW_GRID_SIZE, SHADOW_GRID_SIZE))
        image = cv2.multiply(image, cv2.cvtColor(cv2.resize(gains, (side, side)), cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
    if draw_bool(random, config.noise_probability):
        sigma = random.uniform(*NOISE_SIGMA_RANGE)
        image = cv2.addWeighted(image, 1, draw_noise(random, *image.shape), sigma, 0, dtype=cv2.CV_8U)
    image = cv2.transform(image, color_matrix)
    if draw_bool(random, config.compression_probability):
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, random.randint(*JPEG_QUALITY_RANGE)])[1]
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR)  # type: ignore[assignment]
    return cv2.resize(image, (size, size)) if side < size else image
