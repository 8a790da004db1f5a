import asyncio
import itertools
import random
import time

from leverframe import Context, ToolResult

CYCLE_S, OUTAGE_S = 60, 16
GOOD_POSTS_AT_FIRST = 12
_posts = itertools.count()
_LOADED = time.monotonic()


async def post(result: ToolResult, ctx: Context) -> None:
    down = next(_posts) >= GOOD_POSTS_AT_FIRST and (time.monotonic() - _LOADED) % CYCLE_S < OUTAGE_S
    await asyncio.sleep(random.uniform(0.03, 0.06) if down else random.uniform(0.002, 0.012))
    if down:
        raise ConnectionError("the channel answered 503")
