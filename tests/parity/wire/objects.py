"""Sample objects of nearly every kind."""

import contextlib
from pathlib import Path

from kubeling.base import yaml

CASES = yaml.load(Path(__file__).with_name("objects.yaml").read_bytes())["rows"]


@contextlib.contextmanager
def stored(target, manifest):
    """Creates the object with its status, and gives its path."""
    manifest = manifest | {"metadata": {"name": target.namespace, **manifest.get("metadata", {})}}
    for about in manifest.keys() & {"involvedObject", "regarding"}:
        manifest[about] = manifest[about] | {"namespace": target.namespace}
    target.create(manifest)
    if "status" in manifest:
        target.patch(target.path_of(manifest, "status"), {"status": manifest["status"]}).ok()
    yield target.path_of(manifest)
    target.delete(target.path_of(manifest)).ok()  # A Service holds its node port until it goes.
