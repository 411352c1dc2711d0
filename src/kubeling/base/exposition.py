"""Metrics in Prometheus' text format. Importing this loads prometheus-client, so import it on first use."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from kubeling.base.metrics import Labels, Metrics


class _Collector(Collector):
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def collect(self) -> Iterator[Metric]:
        for family, counts in self._metrics.counters.items():
            yield _filled(CounterMetricFamily(family.name, family.help, labels=family.labels), counts)
        for family, readings in self._metrics.gauges.items():
            sums: Counter[Labels] = Counter()
            for read in readings:
                sums.update(read())
            yield _filled(GaugeMetricFamily(family.name, family.help, labels=family.labels), sums)
        for family, series in self._metrics.histograms.items():
            metric = HistogramMetricFamily(family.name, family.help, labels=family.labels)
            bounds = [*(f"{bound:g}" for bound in family.buckets), "+Inf"]
            for labels, histogram in series.items():
                metric.add_metric(labels, list(zip(bounds, accumulate(histogram.counts), strict=True)), histogram.total)
            yield metric


def _filled(metric: CounterMetricFamily | GaugeMetricFamily, values: Counter[Labels]) -> Metric:
    for labels, value in values.items():
        metric.add_metric(labels, value)
    return metric


def exposition(metrics: Metrics) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Collector(metrics))
    ProcessCollector(registry=registry)
    return generate_latest(registry)
