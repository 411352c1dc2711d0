"""The scheduler: kube-scheduler's decisions, made on columns. Plugins are written against `framework`."""

import os

from kubeling.scheduler.part import Scheduler

__all__ = ["Scheduler"]

# NumPy starts a thread for each core as it loads, which doubles the time that takes. No matrix is multiplied here.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
