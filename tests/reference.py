"""Textbook answers and test data, written without any of besov's own code."""

import numpy as np
from scipy.optimize import minimize
from sklearn.gaussian_process.kernels import Matern


def matern(x, y, nu, length, variance=1.0):
    return variance * Matern(length, nu=nu)(x, y)


def unit_vectors(points):
    lon, lat = np.radians(points).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def degrees(vectors):
    x, y, z = vectors.T
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def globe_points(rng, count):
    return degrees(rng.normal(size=(count, 3)))


def draw(rng, points, nu, length):
    """Return a unit-variance Matérn field at points of flat space."""
    matrix = matern(points, points, nu, length) + 1e-10 * np.eye(len(points))
    return np.linalg.cholesky(matrix) @ rng.normal(size=len(points))


def hills(points):
    return np.sin(4 * points[:, 0]) * np.cos(3 * points[:, -1]) + points[:, 0] ** 2


def universal_kriging(cov, sites, values, noise, design, targets, target_design):
    """Return the mean and covariance at the targets, from the bordered system with Lagrange multipliers."""
    terms = design.shape[1]
    among_sites = cov(sites, sites) + noise * np.eye(len(sites))
    system = np.block([[among_sites, design], [design.T, np.zeros((terms, terms))]])
    sides = np.vstack([cov(sites, targets), target_design.T])
    weights = np.linalg.solve(system, sides)
    return values @ weights[: len(sites)], cov(targets, targets) - sides.T @ weights


def restricted_cost(matrix, values, design):
    """Return the negative log of Harville's restricted likelihood, up to a constant."""
    solved = np.linalg.solve(matrix, np.column_stack([design, values]))
    information, score = design.T @ solved[:, :-1], design.T @ solved[:, -1]
    misfit = values @ solved[:, -1] - score @ np.linalg.solve(information, score)
    return (np.linalg.slogdet(matrix)[1] + np.linalg.slogdet(information)[1] + misfit) / 2


def least_cost(cost, start):
    """Return the minimum of a function of positive parameters."""
    return minimize(lambda logs: cost(*np.exp(logs)), np.log(start), method="BFGS", tol=1e-3).fun


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def coverage(errors, std):
    return float(np.mean(np.abs(errors) <= 1.96 * std))
