"""Prints the coefficients of engine/backends/cpu/kernels/vector_math.h. Needs NumPy.

Each polynomial has the least greatest relative error on its interval, by Lawson's iteration.
"""

import math
from collections.abc import Callable

import numpy as np

TAIL_SLOPE = 0.3
TAIL_END = 13.3


def fit(name: str, target: Callable[[float], float], low: float, high: float, degree: int) -> None:
    angles = np.linspace(0, math.pi, 4002)[1:-1]
    points = (low + high) / 2 + (high - low) / 2 * np.cos(angles)
    values = np.array([target(float(point)) for point in points])
    relative = np.vander(points, degree + 1) / values[:, None]
    weights = np.ones_like(points)
    for _ in range(500):
        roots = np.sqrt(weights)
        coefficients = np.linalg.lstsq(relative * roots[:, None], roots, rcond=None)[0]
        errors = np.abs(relative @ coefficients - 1)
        weights *= errors / (weights @ errors)
    literals = ", ".join(f"{np.float32(coefficient):.9g}F" for coefficient in coefficients)
    print(f"// Relative error {errors.max():.1e}\nconstexpr float {name}[] = {{{literals}}};")


def exp_remainder(r: float) -> float:
    """(exp(r) - 1 - r) / r^2"""
    return sum(r**power / math.factorial(power + 2) for power in range(20))


def tanh_remainder(square: float) -> float:
    """(tanh(x) / x - 1) / x^2"""
    x = math.sqrt(square)
    return (math.tanh(x) / x - 1) / square if square > 1e-4 else -1 / 3 + 2 / 15 * square


def erf_ratio(square: float) -> float:
    """erf(x) / x"""
    return math.erf(math.sqrt(square)) / math.sqrt(square)


def tail_ratio(t: float) -> float:
    """P(Z > a) / (t exp(-a^2 / 2)) for a standard normal Z, where t = 1 / (1 + TAIL_SLOPE a)."""
    a = (1 / t - 1) / TAIL_SLOPE
    return math.erfc(a / math.sqrt(2)) / 2 * math.exp(a * a / 2) / t


if __name__ == "__main__":
    fit("kExp", exp_remainder, -0.3466, 0.3466, 4)
    fit("kTanh", tanh_remainder, 0, 0.625**2, 4)
    fit("kErf", erf_ratio, 0, 1, 6)
    fit("kTail", tail_ratio, 1 / (1 + TAIL_SLOPE * TAIL_END), 1, 7)
