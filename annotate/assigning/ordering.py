"""The order of responses on screen: balanced for each annotator, and unpredictable."""

import random
from collections import Counter
from collections.abc import Iterable

type Order = tuple[int, ...]  # system ids, from the top of the screen

_chance = random.SystemRandom()


def balanced_orders(
    systems: Order, count: int, in_set: Iterable[Order], elsewhere: Iterable[Order], seed: str
) -> list[Order]:
    """`count` orders that, with those the annotator has, put each system in each place equally.

    Whole Latin squares are balanced by themselves, and each is drawn afresh. The remainder are
    the least used rows of one more square, which `seed` keeps the same for an annotator.
    """
    squares, remainder = divmod(count, len(systems))
    generator = random.Random(_chance.getrandbits(256))
    orders = [row for _ in range(squares) for row in _latin_square(systems, generator)]
    used = [
        Counter(place for order in earlier for place in enumerate(order))
        for earlier in (in_set, elsewhere)
    ]
    spare = _latin_square(systems, random.Random(seed))
    spare.sort(key=lambda row: [sum(uses[place] for place in enumerate(row)) for uses in used])
    orders += spare[:remainder]
    generator.shuffle(orders)
    return orders


def _latin_square(systems: Order, generator: random.Random) -> list[Order]:
    size = len(systems)
    symbols, shifts = generator.sample(systems, size), generator.sample(range(size), size)
    return [tuple(symbols[(row + shift) % size] for shift in shifts) for row in range(size)]
