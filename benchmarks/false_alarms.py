"""How often `degraded` is raised on unchanged data, and how often it catches a real loss.

Each model is tested once, as a run tests it, and then judged on fresh batches.
"""

import argparse

import numpy as np
from harness import plain_stages

plain_stages()
from tasks.metrics.bootstrap import Bootstrap  # noqa: E402
from tasks.metrics.definitions import METRICS, Scored  # noqa: E402
from tasks.operations.degradation import TestedScore, live_score  # noqa: E402

WORLDS = {
    "balanced classes": ("binary", "roc_auc"),
    "5% positives": ("binary", "roc_auc"),
    "5% positives, by precision": ("binary", "average_precision"),
    "four classes": ("multiclass", "log_loss"),
    "normal errors": ("regression", "rmse"),
    "heavy-tailed errors": ("regression", "rmse"),
}
SIZES = ((100, 50), (100, 2_000), (1_000, 50), (1_000, 1_000))  # test rows, and a batch's


def rows(world, count, random, lost=0.0):
    """Predictions with their outcomes. In the share `lost` of rows, the outcome no longer follows the prediction."""
    signal = random.normal(size=(count, 4))
    driver = np.where(random.random((count, 1)) < lost, random.normal(size=(count, 4)), signal)
    if WORLDS[world][0] == "regression":
        noise = random.standard_t(3, count) if "heavy" in world else random.normal(size=count)
        return Scored(2 * driver[:, 0] + noise, *[2 * signal[:, 0]] * 3)
    weights = np.full(4, 1.5) if world == "four classes" else np.array([0, 1.5])
    offset = np.array([0, -3.8]) if "5%" in world else 0
    logits, true_logits = (values[:, : len(weights)] * weights + offset for values in (signal, driver))
    shares = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    return Scored(
        (true_logits + random.gumbel(size=logits.shape)).argmax(axis=1), shares, shares, shares.argmax(axis=1)
    )


def alarm_rate(world, test_rows, batch_rows, models, lost):
    random, metric, alarms = np.random.default_rng(0), METRICS[WORLDS[world][0]][WORLDS[world][1]], []
    bootstrap = Bootstrap(np.arange(test_rows), 0)
    while len(alarms) < models:
        if not np.isfinite(score := metric.score(test := rows(world, test_rows, random))):
            continue
        interval = bootstrap.intervals([metric], test, {metric.name: score})[metric.name]
        live = live_score(TestedScore(metric, score, interval, test_rows), rows(world, batch_rows, random, lost))
        alarms.append(live is not None and live.degraded)
    return np.mean(alarms)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=300, help="for each cell of the table")
    models = parser.parse_args().models
    print("| data | metric |", " | ".join(f"{test:,} / {batch:,}" for test, batch in SIZES), "| caught |")
    for world, (_, metric) in WORLDS.items():
        rates = [alarm_rate(world, *size, models, 0) for size in SIZES]
        caught = alarm_rate(world, *SIZES[-1], models // 3, 0.3)
        print(f"| {world} | `{metric}` |", " | ".join(f"{rate:.1%}" for rate in rates), f"| {caught:.0%} |", flush=True)
