"""Counts primes on workers, a range each, as fast as the queue's quota allows. In this folder:

tidegate dev -f queues.yaml --allow-module primes
python primes.py
"""

import math

STEP = 50_000


def count_primes(start: int, stop: int) -> int:
    return sum(all(n % d for d in range(2, math.isqrt(n) + 1)) for n in range(max(2, start), stop))


if __name__ == "__main__":
    from tidegate.engine import Client

    with Client() as client:
        parts = [
            client.submit_function("primes:count_primes", (start, start + STEP), queue="team-a", requests={"cpu": 4})
            for start in range(0, 4 * STEP, STEP)
        ]
        print(f"{sum(part.result() for part in parts)} primes below {4 * STEP}")
