"""How a command that runs until it is stopped hears that it should stop."""

import asyncio
import signal


def stop_requests() -> asyncio.Queue[int]:
    """From now on SIGINT and SIGTERM are put in this queue instead of ending the process."""
    loop, requests = asyncio.get_running_loop(), asyncio.Queue[int]()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: loop.call_soon_threadsafe(requests.put_nowait, received))
    return requests
