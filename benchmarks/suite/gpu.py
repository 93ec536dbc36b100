"""Gram matrices and neighbours on a GPU. Skipped where there is none."""

import affetto
from affetto.kernels.cuda.card import open_card

from .inputs import FAMILIES, densities, distinct

COUNTS = {"var": 3000, "gmm-full": 3000}


class OnGpu:
    params = (FAMILIES, ("double", "single"))
    param_names = ("family", "precision")

    def setup(self, family: str, precision: str) -> None:
        try:
            open_card()
        except (ImportError, OSError) as error:
            raise NotImplementedError(error) from None
        self.batch = distinct(densities(family, 256), COUNTS.get(family, 10_000))
        affetto.nearest_neighbours(self.batch[:64], device="cuda", precision=precision)  # compiles

    def time_gram(self, family: str, precision: str) -> None:
        affetto.log_gram(self.batch, device="cuda", precision=precision)

    def time_neighbours(self, family: str, precision: str) -> None:
        affetto.nearest_neighbours(self.batch, device="cuda", precision=precision)
