# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy"]
# ///
"""Monte Carlo forecast for each savings plan, spread over worker processes."""
import argparse
import json
import logging
import multiprocessing as mp
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Plan:
    name: str
    monthly: float
    rate: float
    volatility: float
    years: int = 10


def simulate(plan: Plan, seed: np.random.SeedSequence, runs: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    balance = np.zeros(runs)
    for _ in range(plan.years * 12):
        balance = (balance + plan.monthly) * rng.normal(1 + plan.rate / 12, plan.volatility / 12**0.5, runs)
    return np.percentile(balance, [10, 50, 90])


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--runs", type=int, default=10_000)
    cli.add_argument("--workers", type=int, default=2)
    args = cli.parse_args()
    logging.basicConfig(level=logging.INFO)

    plans = [Plan(**p) for p in json.loads(Path(__file__).with_name("plans.json").read_text())]
    seeds = np.random.SeedSequence(42).spawn(len(plans))
    began = time.perf_counter()
    with ProcessPoolExecutor(args.workers, mp_context=mp.get_context("spawn")) as pool:
        results = list(pool.map(simulate, plans, seeds, repeat(args.runs)))
    logging.info("simulated in %.2fs", time.perf_counter() - began)

    print(f"{'plan':<10}{'p10':>9}{'median':>9}{'p90':>9}")
    for plan, row in zip(plans, results, strict=False):
        print(f"{plan.name:<10}" + "".join(f"{v:>9,.0f}" for v in row))
