"""Runs an async story with an HTTP client."""

import asyncio
import contextlib
import json

from kubeling.base.clock import Clock
from kubeling.base.environment import Environment
from kubeling.base.streams import Streams
from kubeling.client.http import HttpClient


@contextlib.asynccontextmanager
async def connected(kubeconfig):
    client = await HttpClient.connect(kubeconfig, Environment(Clock(), Streams(1)), "tester")
    try:
        yield client
    finally:
        await client.close()


def tell(story, kubeconfig):
    async def main():
        async with connected(kubeconfig) as client:
            return await story(client)

    return asyncio.run(main())


def write_kubeconfig(folder, cluster, user=None):
    config = {
        "current-context": "chosen",
        "clusters": [{"name": "other", "cluster": {}}, {"name": "mine", "cluster": cluster}],
        "users": [{"name": "me", "user": user or {}}],
        "contexts": [{"name": "chosen", "context": {"cluster": "mine", "user": "me"}}],
    }
    (folder / "config").write_text(json.dumps(config))
    return folder / "config"
