"""Ridge regression through its normal equations, which add up over rows."""

import numpy as np

from .._types import Array

BLOCK = 8192
"""How many rows of features are copied at a time."""


def normal_equations(X: Array, Y: Array, rows: Array, root: Array) -> tuple[Array, Array]:
    """ZᵀZ and ZᵀY over the indices `rows`, where Z is the (N, F) `X` with each row times its entry of `root`.

    Blocks of rows are multiplied in the precision of `root`, and summed in double.
    """
    scatter, moments = np.zeros((X.shape[1],) * 2), np.zeros((X.shape[1], *Y.shape[1:]))
    for part in np.split(rows, range(BLOCK, len(rows), BLOCK)):
        Z = X[part].astype(root.dtype, copy=False)
        Z *= root[part, None]
        scatter += Z.T @ Z
        moments += Z.T @ Y[part].astype(root.dtype)
    return scatter, moments


def solve_ridge(scatter: Array, moments: Array, penalty: Array | float) -> Array:
    """The weights that solve the `normal_equations` under a penalty, or each of a stack under its own."""
    return np.linalg.solve(scatter + np.multiply.outer(penalty, np.eye(scatter.shape[-1])), moments)
