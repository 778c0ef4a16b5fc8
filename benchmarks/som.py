"""One pass of a 75 × 75 self-organising map over 10,200 × 32, beside MiniSom: python -m benchmarks.som

MiniSom is not a dependency: pip install minisom.
"""

import time

import numpy as np
from minisom import MiniSom
from scipy.cluster.vq import vq
from threadpoolctl import threadpool_limits

from elahpc.analysis.statistics.som import Lattice, trained_codebook

SIDE, FUNCTIONS, RUNS, MEASURES = 75, 340, 30, 32


def main() -> None:
    generator = np.random.default_rng(1)
    data = generator.random((FUNCTIONS, 1, MEASURES)) + generator.normal(0, 0.03, (FUNCTIONS, RUNS, MEASURES))
    data = data.reshape(-1, MEASURES)
    trained_codebook(data[:50], Lattice(3, 3), 1, 1, lambda _: None)  # compiles
    print("| Grid | MiniSom, s | elahpc, s | Ratio | Mean distance to the winner: MiniSom | elahpc |")
    print("|---|--:|--:|--:|--:|--:|")
    for topology in ("rectangular", "hexagonal"):
        radius = Lattice(SIDE, SIDE, topology).start_radius
        peer = MiniSom(
            SIDE, SIDE, MEASURES, sigma=radius, learning_rate=0.1, topology=topology, random_seed=1
        )
        peer.random_weights_init(data)
        started = time.process_time()
        peer.train_random(data, len(data))
        theirs = time.process_time() - started
        started = time.process_time()  # ours includes drawing the first codebook
        trained = trained_codebook(data, Lattice(SIDE, SIDE, topology), 1, 1, lambda _: None)
        ours = time.process_time() - started
        codebooks = peer.get_weights().reshape(-1, MEASURES), trained
        errors = " | ".join(f"{vq(data, codebook)[1].mean():.2f}" for codebook in codebooks)
        print(f"| {topology} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.0f} | {errors} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
