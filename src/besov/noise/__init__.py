"""Gaussian white noise for a measure on a bounded domain."""

from besov.noise.white import WhiteNoise, white_noise

__all__ = ["WhiteNoise", "white_noise"]
