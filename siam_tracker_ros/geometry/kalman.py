"""A constant-velocity Kalman filter whose axes are independent."""

from collections.abc import Sequence


class ConstantVelocityFilter:
    """`process_noise` is the spectral density of the acceleration: the variance that velocity gains per second."""

    def __init__(
        self,
        time: float,
        position: Sequence[float],
        variance: Sequence[float],
        velocity_variance: float,
        process_noise: float,
    ) -> None:
        self.time = time
        self.position = list(position)
        self.velocity = [0.0] * len(position)
        self.position_variance = list(variance)
        self.velocity_variance = [velocity_variance] * len(position)
        self._cross_covariance = [0.0] * len(position)
        self._process_noise = process_noise

    def update(self, time: float, measurement: Sequence[float], variance: Sequence[float]) -> None:
        dt = max(time - self.time, 0.0)
        self.time = time
        noise = self._process_noise * dt
        for axis, value in enumerate(measurement):
            velocity_variance = self.velocity_variance[axis]
            cross = self._cross_covariance[axis]
            position_variance = self.position_variance[axis] + dt * (2 * cross + dt * (velocity_variance + noise / 3))
            cross += dt * (velocity_variance + noise / 2)
            innovation_variance = position_variance + variance[axis]
            predicted = self.position[axis] + dt * self.velocity[axis]
            weighted_innovation = (value - predicted) / innovation_variance
            self.position[axis] = predicted + position_variance * weighted_innovation
            self.velocity[axis] += cross * weighted_innovation
            self.position_variance[axis] = position_variance * variance[axis] / innovation_variance
            self._cross_covariance[axis] = cross * variance[axis] / innovation_variance
            self.velocity_variance[axis] = velocity_variance + noise - cross * cross / innovation_variance
