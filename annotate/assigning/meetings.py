"""Which systems meet on a snippet. It follows from its number, so all its raters see the same."""

import functools
import itertools
import math
import random
from collections import Counter

MOST_IN_A_LAP = 2_000


def pair_at(place: int, systems: int, seed: str) -> tuple[int, int]:
    """The left and the right. Each lap has every pair once, and the next has the sides swapped."""
    lap, step = divmod(place, math.comb(systems, 2))
    left, right = _rings(systems, f"{seed}:{lap}")[step]
    is_swapped = (lap + random.Random(f"{seed}:sides:{lap // 2}").getrandbits(1)) % 2
    return (right, left) if is_swapped else (left, right)


def subset_at(place: int, systems: int, size: int, seed: str) -> set[int]:
    """Over a run of places, each system and each pair comes up about equally often."""
    if size >= systems:
        return set(range(systems))
    if size == 2:
        return set(pair_at(place, systems, seed))
    blocks = _blocks(systems, size)
    lap, step = divmod(place, len(blocks))
    names = random.Random(f"{seed}:{lap}").sample(range(systems), systems)
    return {names[each] for each in blocks[step]}


@functools.lru_cache(maxsize=64)
def _rings(systems: int, seed: str) -> list[tuple[int, int]]:
    """Neighbours on a circle first, which connects all, and then those two apart, and so on."""
    chance, pairs = random.Random(seed), []
    for gap in range(1, systems // 2 + 1):
        ring = [(each, (each + gap) % systems) for each in range(systems)]
        if 2 * gap == systems:  # opposites would meet twice
            ring = [ring[each + gap * (each % 2)] for each in range(gap)]
        pairs += chance.sample(ring, len(ring))
    return pairs


@functools.lru_cache(maxsize=16)
def _blocks(systems: int, size: int) -> list[list[int]]:
    """Each takes the system that was used least, and then those that have met its members least."""
    count = min(6 * math.ceil(math.comb(systems, 2) / math.comb(size, 2)), MOST_IN_A_LAP)
    chance, blocks = random.Random(0), []
    used: Counter[int] = Counter()
    met: Counter[tuple[int, int]] = Counter()
    for _ in range(count):
        block: list[int] = []
        rest = chance.sample(range(systems), systems)
        while len(block) < size:
            best = min(rest, key=lambda s: sum(met[s, other] for other in block) + used[s] * 0.5)
            rest.remove(best)
            block.append(best)
        used.update(block)
        met.update(itertools.permutations(block, 2))
        blocks.append(block)
    return blocks
