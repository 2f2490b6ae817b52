import asyncio

import pytest

from arrivals.shared.broker import connection
from arrivals.shared.store import database
from tests.harness import Parts
from tests.pipeline.services.watchdog.world import World


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    with Parts(tmp_path_factory.mktemp("watchdog") / "home") as parts:
        parts.start("receipt", "validation")
        parts.commit = parts.start("commit")
        yield parts


@pytest.fixture
def world(pipeline, inbox):
    tables = (
        "feed, series, observation, delivery, feed_day, dead_letter, incident, route, lease, job, "
        "silence, rhythms_judged, deferred"
    )
    pipeline.wait()
    pipeline.sql(f"TRUNCATE {tables} CASCADE")
    pipeline.broker(lambda js: js.purge_stream("LOG"))
    pipeline.run("alert", "add", inbox.route)
    with asyncio.Runner() as runner:
        connecting = connection.connect(pipeline.instance.nats_url)

        async def open_pool():
            return await database.pool(pipeline.instance.database_url, 3)

        pool = runner.run(open_pool())
        world = World(pipeline, inbox, runner, runner.run(connecting.__aenter__()), pool)
        yield world
        runner.run(world.observer.aclose())
        runner.run(pool.close())
        runner.run(connecting.__aexit__(None, None, None))
