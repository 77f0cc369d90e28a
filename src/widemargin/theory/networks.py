"""A deep linear network: w' = A_L ... A_2 A_1, where A_L is one row and A_1 has d columns."""

import numpy as np

from ..machine.arrays import Array

WIDTH = 8  # the rows of every layer but the last


def _products_above(layers: list[Array]) -> list[Array]:
    """For each layer A_k, the row A_L ... A_(k+1). For the last layer it is [1]."""
    products = [np.ones(1)]
    for layer in reversed(layers[1:]):
        products.append(products[-1] @ layer)
    return products[::-1]


class Network:
    """The layers A_1 to A_L, and the weights w that are their product."""

    def __init__(self, layers: list[Array]) -> None:
        self.layers = layers
        self._above = _products_above(layers)
        self.w: Array = self._above[0] @ layers[0]

    @classmethod
    def start(cls, d: int, depth: int, rng: np.random.Generator) -> "Network":
        """The first layer is zero, so w stays in the span of the rows. The others are rotations."""
        layers: list[Array] = [np.zeros((WIDTH, d))]
        for _ in range(depth - 1):
            rotation, _triangle = np.linalg.qr(rng.standard_normal((WIDTH, WIDTH)))
            layers.append(rotation)
        layers[-1] = layers[-1][:1]
        return cls(layers)

    def layer_gradients(self, gradient: Array) -> list[Array]:
        """Each layer's gradient, from that of w, scaled so that w moves no further than `gradient`.

        With B the product of the layers below A_k, and `above` that of those above it, A_k's
        gradient is the outer product of `above` and B `gradient`. A step along it moves w by at
        most |above|^2 tr(B B') times as much as one along `gradient`. Without the division by the
        sum of these gains, the steps would grow with the layers, and overflow.
        """
        first, *later = self.layers
        above_first, *above_later = self._above
        gradients = [np.outer(above_first, gradient)]
        gain = float(above_first @ above_first)
        if later:
            mapped = first @ gradient  # B gradient
            gram_below = first @ first.T  # B B'
            for layer, above in zip(later, above_later, strict=True):
                gradients.append(np.outer(above, mapped))
                gain += gram_below.trace() * (above @ above)
                mapped = layer @ mapped
                gram_below = layer @ gram_below @ layer.T
        return [layer_gradient / gain for layer_gradient in gradients]

    def moved(self, gradients: list[Array], step_size: float) -> "Network":
        """The network after one step against each layer's gradient."""
        pairs = zip(self.layers, gradients, strict=True)
        return Network([layer - step_size * gradient for layer, gradient in pairs])
