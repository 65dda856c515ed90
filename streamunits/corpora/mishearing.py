"""Phone transcripts with errors in them."""

import random
from collections.abc import Sequence


def mishear(phones: Sequence[str], rate: float, inventory: Sequence[str], rng: random.Random) -> list[str]:
    """Replace each phone by another with probability 0.7·rate, drop it with 0.15·rate, and add one with 0.15·rate."""
    heard = []
    for phone in phones:
        draw = rng.random()
        if draw < 0.7 * rate:
            heard.append(rng.choice([other for other in inventory if other != phone] or [phone]))
        elif draw >= 0.85 * rate:
            heard.append(phone)
        if rng.random() < 0.15 * rate:
            heard.append(rng.choice(inventory))
    return heard
