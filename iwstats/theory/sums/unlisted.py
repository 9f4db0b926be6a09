"""The light sums of a discrete law, taken together as a smooth one."""

import math
from collections.abc import Callable

import numpy as np

from iwstats.arrays import Floats
from iwstats.theory.sums.lattice import Lattice, Lattices, Spectrum
from iwstats.theory.sums.laws import Atoms, Segments

NEGLIGIBLE = 1e-6  # a mass that may be left out of a CDF


class Unlisted(Lattices):
    """The mass of the sums that are not listed.

    Binning smears a sum of terms otherwise than it does the same sum when listed. Blurring both
    by much more than that makes them cancel.
    """

    agreed, accepted = 1.5e-5, 5e-5
    headroom = 1.5

    def __init__(self, term: Segments, n: int, listed: Atoms, *, is_fine: bool) -> None:
        # Low terms that almost no sum holds would only stretch the lattices.
        kept = n * term.mass.cumsum() > NEGLIGIBLE
        smooth = Segments(term.low[kept], term.high[kept], term.mass[kept]).normalized()
        super().__init__(n, smooth)
        self._offsets = np.zeros(1)
        # Close atoms look like a smooth law on a coarse lattice, and by chance at any one point.
        if is_fine:
            self.sizes, self._offsets = self.sizes[-2:], np.linspace(-4, 4, 17)
        self._listed = listed.as_segments()
        # Each term off the least value shifts the third moment by under half a cell cubed. This
        # many cells of blur leave 1e-5 of the difference in the CDF.
        binned = 1 + n * (1 - smooth.mass[0])
        self._blur = 20 * (binned * listed.mass.max(initial=0)) ** (1 / 3)

    def spectrum(self, lattice: Lattice) -> Spectrum:
        spectrum = super().spectrum(lattice)
        if not self._blur:
            return spectrum
        spectrum -= lattice.transform(self._listed, self.n * self.least, 1)
        # A normal kernel, corrected to have no variance, so that it leaves a smooth law alone.
        frequency = lattice.damping + 1j * np.linspace(0, math.pi, lattice.size + 1)
        exponent = (min(self._blur, lattice.size / 64) * frequency) ** 2 / 2
        return np.asarray(spectrum * (1 - exponent) * np.exp(exponent))

    def doubt(self, read: Callable[[float], Floats], size: int) -> Floats:
        """The mass near the point over what a smooth law would have there: an unlisted atom."""
        near = 2 * max(self._blur, self.n**0.25)
        if 32 * near > size:
            return np.full_like(read(0), np.inf)

        def excess(centre: float) -> Floats:
            inner, outer = (read(centre + gap) - read(centre - gap) for gap in (near, 2 * near))
            return np.abs(inner - outer / 2)

        return np.asarray(np.max([excess(offset * near) for offset in self._offsets], axis=0))
