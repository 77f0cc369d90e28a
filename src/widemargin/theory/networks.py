"""A deep linear network: w' = A_L ... A_2 A_1, where A_L is one row and A_1 has d columns."""

import numpy as np

from ..machine.arrays import Array

WIDTH = 8


class Network:
    def __init__(self, layers: list[Array]) -> None:
        self.layers, self._above = layers, [np.ones(1)]  # the product of the layers after each
        for layer in layers[:0:-1]:
            self._above.insert(0, self._above[0] @ layer)
        self.w: Array = self._above[0] @ layers[0]

    @classmethod
    def start(cls, d: int, depth: int, rng: np.random.Generator) -> "Network":
        """The first layer is zero, so w stays in the span of the rows. The others are rotations."""
        later = [np.linalg.qr(rng.standard_normal((WIDTH, WIDTH)))[0] for _ in range(depth - 1)]
        layers = [np.zeros((WIDTH, d)), *later]
        return cls([*layers[:-1], layers[-1][:1]])

    def slopes(self, gradient: Array) -> list[Array]:
        """Each layer's gradient, from that of w, scaled so that w moves no further than `gradient`.

        Without that the steps would grow with the layers, and overflow.
        """
        first, *later = self.layers
        slopes, gain = [np.outer(self._above[0], gradient)], float(self._above[0] @ self._above[0])
        if later:
            gradient, products = first @ gradient, first @ first.T
        for layer, above in zip(later, self._above[1:], strict=True):
            slopes.append(np.outer(above, gradient))
            gain += products.trace() * (above @ above)
            gradient, products = layer @ gradient, layer @ products @ layer.T
        return [slope / gain for slope in slopes]

    def moved(self, slopes: list[Array], size: float) -> "Network":
        return Network([a - size * slope for a, slope in zip(self.layers, slopes, strict=True)])
