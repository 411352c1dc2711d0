"""One workload under the default scheduler and under the plugin in gang.py: `python examples/compare_schedulers.py`.

On three nodes, one training run wants four and so can never start. A second, which comes later, wants two.
"""

from collections import Counter
from pathlib import Path

from kubeling import Cluster
from kubeling.scheduler import Scheduler

SCHEDULERS = {"default": Scheduler(), "gang": Scheduler(plugins=[Path(__file__).with_name("gang.py")])}
RUNS = {"large": 4, "small": 2}


def training(name, workers):
    labels = {"example.com/gang": name, "example.com/gang-size": str(workers)}
    container = {"name": "worker", "image": "trainer", "resources": {"requests": {"cpu": "8"}}}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": workers, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


for title, scheduler in SCHEDULERS.items():
    with Cluster(nodes=3, scheduler=scheduler) as cluster:
        for name, workers in RUNS.items():
            cluster.apply(training(name, workers))
        cluster.advance("10m")
        pods = cluster.list("pods", fields="status.phase=Running")
    running = Counter(pod.metadata.labels["example.com/gang"] for pod in pods)
    print(f"{title}:", ", ".join(f"{name} runs {running[name]} of {workers}" for name, workers in RUNS.items()))
