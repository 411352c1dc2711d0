"""Every real app in KUBELING_CORPUS simulates to ready."""

import json
import subprocess

from tools.clusters import KUBELING


def test_every_app_gets_ready(corpus):
    unready = {}
    for app in sorted(corpus.glob("*.yaml")):
        done = subprocess.run([KUBELING, "simulate", "-f", app, "-o", "json"], capture_output=True, text=True)
        if done.returncode:
            unready[app.name] = done.stderr or json.loads(done.stdout)["explanations"]
    assert unready == {}
