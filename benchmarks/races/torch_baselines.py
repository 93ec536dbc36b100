"""The best batched PyTorch code that we could write for each kernel, in float64.

Each takes the arrays of the row tracks and of the column tracks, on the device, and returns the part of the log kernel
(q = 1/2) that couples them. The terms that belong to one track are left out, which only spares the peer work.
"""

import torch

STEPS = 10
BORDER = 1e4  # keeps the bordered matrix positive definite


def diagonal_gaussians(a, b):
    (mean, variance), (other_mean, other_variance) = ([x.T for x in side] for side in (a, b))
    total = variance[:, :, None] + other_variance[:, None]
    if torch.compiler.is_compiling():
        return (
            -0.5 * sum((m[:, None] - n) ** 2 / (2 * s) for m, n, s in zip(mean, other_mean, total, strict=True))
            - 0.5 * total.prod(0).log()
        )
    # The squared differences as a matrix product, which passes over the memory once.
    left = torch.stack([mean**2, -2 * mean, torch.ones_like(mean)], 2)
    right = torch.stack([torch.ones_like(other_mean), other_mean, other_mean**2], 1)
    return torch.bmm(left, right).div_(total).sum(0).mul_(-0.25).add_(total.prod(0).log_(), alpha=-0.5)


def schur(a, b):
    """Diagonal autoregressions, by the Schur recursion on arrays of (D, rows, columns)."""
    difference = a[0].T[:, :, None] - b[0].T[:, None]
    lags, other = (side[1].permute(1, 2, 0).contiguous() for side in (a, b))
    pivot, *v = (x[:, :, None] + y[:, None] for x, y in zip(lags, other, strict=True))
    u, determinant, gain, ones = v, pivot, torch.ones_like(pivot), 1 / pivot
    while v:
        reflection = v[0] / pivot
        pivot = torch.addcmul(pivot, reflection, v[0], value=-1)
        pairs = list(zip(u, v[1:], strict=False))
        u = [torch.addcmul(x, reflection, y, value=-1) for x, y in pairs[:-1]]
        v = [torch.addcmul(y, reflection, x, value=-1) for x, y in pairs]
        gain = torch.addcmul(gain, gain, reflection, value=-1)
        determinant, ones = determinant * pivot, torch.addcdiv(ones, gain * gain, pivot)
    return -0.5 * torch.addcmul(determinant.log(), difference * difference, ones, value=0.5).sum(0)


def _bordered(side, sign):
    """Halves whose sum has one Cholesky factor giving both the determinant and the mean term."""
    mean, covariance = side
    size = mean.shape[1]
    half = torch.nn.functional.pad(covariance, (0, 1, 0, 1))
    half[:, size, :size] = half[:, :size, size] = sign * mean
    half[:, size, size].fill_(BORDER / 2)
    return half


def _from_roots(roots):
    """The coupling from the diagonal of the bordered factor, which is the first axis."""
    return -roots[:-1].prod(0).log() - (BORDER - roots[-1] ** 2) / 4


def library_cholesky(a, b):
    """Full Gaussians, by cuSOLVER's batched factorisation."""
    factor = torch.linalg.cholesky_ex((_bordered(a, 1)[:, None] + _bordered(b, -1)).mT).L
    return _from_roots(factor.diagonal(0, 2, 3).movedim(2, 0))


def blocked_cholesky(a, b, width=20):
    """The same in panels, with most of the work in batched matrix products."""
    rest, roots = (_bordered(a, 1)[:, None] + _bordered(b, -1)).flatten(0, 1), []
    while rest.shape[1] > width + 1:
        factor = torch.linalg.cholesky_ex(rest[:, :width, :width]).L
        panel = torch.linalg.solve_triangular(factor, rest[:, :width, width:], upper=False)
        rest = rest[:, width:, width:].baddbmm_(panel.mT, panel, alpha=-1)
        roots.append(factor.diagonal(0, 1, 2))
    roots.append(torch.linalg.cholesky_ex(rest).L.diagonal(0, 1, 2))
    return _from_roots(torch.cat(roots, 1).T).view(len(a[0]), -1)


def elementwise_cholesky(a, b):
    """The same a column at a time, with the pairs along the last axes."""
    left, right = (_bordered(side, sign).permute(1, 2, 0).contiguous() for side, sign in ((a, 1), (b, -1)))
    columns = []
    for j in range(len(left)):
        column = left[j:, j, :, None] + right[j:, j, None]
        for k, earlier in enumerate(columns):
            column.addcmul_(earlier[j - k :], earlier[j - k], value=-1)
        columns.append(column.mul_(column[0].rsqrt()))
    return _from_roots(torch.stack([column[0] for column in columns]))


def mixtures(component, a, b):
    """The first array of a side is each component's log weight plus its own terms."""
    terms = component(*([x.flatten(0, 1) for x in side[1:]] for side in (a, b)))
    terms = terms.view(*a[0].shape, *b[0].shape) + a[0][:, :, None, None] + b[0]
    return terms.logsumexp((1, 3))


def histograms(a, b):
    return (a[0] @ b[0].T).log_()


def markov_chains(a, b):
    x, step = a[0][:, None] * b[0], a[1][:, None] * b[1]
    for _ in range(STEPS):
        x = (x[..., None] * step).sum(2) if torch.compiler.is_compiling() else (step.mT @ x[..., None])[..., 0]
    return x.sum(2).log()


def hidden_markov_models(a, b):
    """F is (rows, S, columns, S), so that each step is two batches of long products, with no copy between them."""
    (rows, size), columns = a[0].shape, len(b[0])
    overlap = a[2].flatten(0, 1) @ b[2].flatten(0, 1).T
    f = torch.outer(a[0].flatten(), b[0].flatten()).mul_(overlap)
    half = torch.empty_like(f)
    for _ in range(STEPS):
        torch.bmm(f.view(-1, columns, size).transpose(0, 1), b[1], out=half.view(-1, columns, size).transpose(0, 1))
        torch.bmm(a[1].mT, half.view(rows, size, -1), out=f.view(rows, size, -1))
        f.mul_(overlap)
    return f.view(rows, size, columns, size).sum((1, 3)).log_()
