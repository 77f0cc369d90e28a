"""The random order of a sweep, from a generator that compiled code can carry as one integer."""

from ...machine.arrays import Array
from ...machine.compiled import compiled

# Knuth's 64-bit linear congruential generator. Its top 31 bits are used.
MULTIPLIER = 6364136223846793005
INCREMENT = 1442695040888963407


@compiled
def shuffle(order: Array, count: int, seed: int) -> int:
    """Fisher and Yates's shuffle of the first `count` entries. Returns the next seed."""
    for k in range(count - 1, 0, -1):
        seed = seed * MULTIPLIER + INCREMENT
        random_bits = (seed >> 33) & 0x7FFFFFFF
        other = (random_bits * (k + 1)) >> 31
        order[k], order[other] = order[other], order[k]
    return seed
