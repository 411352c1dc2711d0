"""What anyone may ask, without credentials: the server's version and health."""

import asyncio
import contextlib
import platform
import sys

from kubeling.api import errors
from kubeling.api.builtin import GIT_VERSION, MAJOR, MINOR
from kubeling.api.codec import encode
from kubeling.apiserver.pipeline import ApiServer
from kubeling.server.exchange import TEXT, Answer, Call
from kubeling.server.options import Parameters

PROBES = ("healthz", "livez", "readyz")
_CHECKS = ("ping", "etcd")
"""`etcd` is upstream's name for the check of its storage."""
_STORAGE_SECONDS = 2
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


async def answer(api: ApiServer, path: str, call: Call) -> Answer | None:
    """None for any other path."""
    if path == "version":
        return Answer(encode(_version()))
    probe, _, check = path.partition("/")
    if probe not in PROBES or check not in ("", *_CHECKS):
        return None
    given = Parameters(call.query)
    checks = [check] if check else [name for name in _CHECKS if name not in given.get("exclude", ())]
    problems = {name: await _storage_problem(api, probe) if name == "etcd" else "" for name in checks}
    report = "".join(f"[-]{name} failed: {why}\n" if why else f"[+]{name} ok\n" for name, why in problems.items())
    if any(problems.values()):
        return Answer(f"{report}{probe} check failed\n".encode(), 500, TEXT)
    return Answer(f"{report}{probe} check passed\n".encode() if "verbose" in given else b"ok", content_type=TEXT)


async def _storage_problem(api: ApiServer, probe: str) -> str:
    """A restart would mend neither a full disk nor etcd, so they do not count against being alive."""
    if probe == "livez":
        return ""
    with contextlib.suppress(errors.ApiError, TimeoutError):
        async with asyncio.timeout(_STORAGE_SECONDS):
            await api.store.catch_up()
        await api.store.durable()
        if not api.store.refusal:
            return ""
    return "reason withheld"  # The caller may be anonymous.


def _version() -> dict[str, str]:
    machine = platform.machine().lower()
    return {
        "major": MAJOR,
        "minor": MINOR,
        "emulationMajor": MAJOR,
        "emulationMinor": MINOR,
        "minCompatibilityMajor": MAJOR,
        "minCompatibilityMinor": str(int(MINOR) - 1),
        "gitVersion": GIT_VERSION,
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "1970-01-01T00:00:00Z",
        "goVersion": f"python{platform.python_version()}",
        "compiler": "kubeling",
        "platform": f"{sys.platform}/{_ARCHITECTURES.get(machine, machine)}",
    }
