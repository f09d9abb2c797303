"""The band-limited part of a covariance, through a domain's nonuniform transform."""

from besov.covariances.fast.base import Modes, Sampler, Transform
from besov.covariances.fast.choice import local_transform, whole_transform

__all__ = ["Modes", "Sampler", "Transform", "local_transform", "whole_transform"]
