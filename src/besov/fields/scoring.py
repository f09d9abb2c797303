"""Fisher scoring within bounds.

Each measurement's density is a Gaussian with a mean and a std, so the slopes of those two give both the
gradient and the information. That takes one more evaluation per parameter, and few iterations.
"""

from collections.abc import Callable

import numpy as np

from besov.arrays import Floats
from besov.fields.parameters import Region, Trial

Evaluate = Callable[[Floats], Trial | None]

_NUDGE = 1e-3
_MOST_ITERATIONS = 50
_LONGEST_STEP = 1.5
_ADDITIVE_STEPS = -0.98, 30.0
_BACKTRACKING = (1.0, 0.45, 0.15, 0.04)
_MOST_STRIDES, _MOST_REPEATS = 4, 3
# Of the slope: a step that gains this much was too short. Of the gain so far: a stride that is the last.
_UNDERSHOOT, _LAST_SHARE = 0.6, 0.15


def minimise(evaluate: Evaluate, best: Trial, region: Region, negligible: float) -> Trial:
    """Descend from `best` until a step would gain less than `negligible` nats."""
    for _ in range(_MOST_ITERATIONS if len(best.x) else 0):
        better = _along(evaluate, best, region, *_direction(evaluate, best, region), negligible)
        if better is None:
            break
        best = better
    return best


def hasten(evaluate: Evaluate, best: Trial, region: Region, negligible: float, goal: float) -> Trial:
    """Make most of the gain in a few long strides, or give up if the cost cannot fall to `goal`."""
    first = best.innovations.cost
    for _ in range(_MOST_STRIDES):
        cost, (step, slope) = best.innovations.cost, _direction(evaluate, best, region)
        # The quadratic model expects half the gain that the slope promises.
        better = _along(evaluate, best, region, step, slope, negligible) if cost + slope < goal else None
        if better is None:
            break
        stride = better.x - best.x
        for _ in range(_MOST_REPEATS if better.innovations.cost < cost + _UNDERSHOOT * slope else 0):
            further = evaluate((better.x + stride).clip(region.low, region.high))
            if further is None or further.innovations.cost >= better.innovations.cost:
                break
            better = further
        best, gain = better, cost - better.innovations.cost
        if gain < max(_LAST_SHARE * (first - best.innovations.cost), 3 * negligible):
            break
    return best


def _direction(evaluate: Evaluate, best: Trial, region: Region) -> tuple[Floats, float]:
    """Return the scoring step, and the slope of the cost along it."""
    gradient, information = _slopes(evaluate, best, region)
    least, most = region.low - best.x, region.high - best.x
    least = np.where(region.additive, np.expm1(least).clip(_ADDITIVE_STEPS[0]), least.clip(-_LONGEST_STEP))
    most = np.where(
        region.additive, np.expm1(most).clip(max=_ADDITIVE_STEPS[1]), most.clip(max=_LONGEST_STEP)
    )
    step = bounded_step(gradient, information, least, most)
    return step, float(gradient @ step)


def _along(
    evaluate: Evaluate, best: Trial, region: Region, step: Floats, slope: float, negligible: float
) -> Trial | None:
    """Return a trial along the step that gains a fair share of what its slope promises, if there is one."""
    for share in _BACKTRACKING:
        if -share * slope / 2 < negligible:
            break
        trial = evaluate(best.x + np.log1p(share * step, where=region.additive, out=share * step))
        if trial is not None and trial.innovations.cost < best.innovations.cost + 0.1 * share * slope:
            return trial
    return None


def _slopes(evaluate: Evaluate, trial: Trial, region: Region) -> tuple[Floats, Floats]:
    """Return the gradient of the cost and its expected Hessian."""
    x, _, here = trial
    error_slopes, std_slopes = np.zeros((2, len(x), len(here.errors)))
    gradient = np.zeros(len(x))
    for index, unit in enumerate(np.eye(len(x))):
        if region.low[index] == region.high[index]:
            continue
        nudge = _NUDGE if x[index] + _NUDGE <= region.high[index] else -_NUDGE
        if (nudged := evaluate(x + nudge * unit)) is not None:
            there = nudged.innovations
            error_slopes[index] = (there.errors - here.errors) / (nudge * here.stds)
            std_slopes[index] = np.log(there.stds / here.stds) / nudge
            gradient[index] = (there.trend_cost - here.trend_cost) / nudge
    z, weights = here.errors / here.stds, here.weights
    gradient += error_slopes @ (weights * z) + std_slopes @ (weights * (1 - z**2))
    information = (error_slopes * weights) @ error_slopes.T + 2 * (std_slopes * weights) @ std_slopes.T
    return gradient, information + region.firmness * np.eye(len(x))


def bounded_step(gradient: Floats, information: Floats, least: Floats, most: Floats) -> Floats:
    """Minimise the quadratic model in a box that holds 0, tracking the faces on which the step rests."""
    information = information + np.diag(1e-9 * information.diagonal() + 1e-12)
    step, free = np.zeros(len(gradient)), np.ones(len(gradient), bool)
    for _ in range(10 * len(step)):
        move = np.zeros(len(step))
        move[free] = -np.linalg.solve(information[free][:, free], (gradient + information @ step)[free])
        faces = np.where(move > 0, most, least)
        room = np.divide(faces - step, move, out=np.full(len(step), np.inf), where=move != 0)
        if room[blocked := room.argmin()] < 1:
            step += max(room[blocked], 0) * move
            step[blocked], free[blocked] = faces[blocked], False
            continue
        step += move
        inward = np.where(step >= most, 1, -1) * (gradient + information @ step) * (~free & (least < most))
        if inward.max() <= 0:
            break
        free[inward.argmax()] = True
    return step
