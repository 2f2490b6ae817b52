"""Commands for setting up a deployment and reaching its database."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import click

from arrivals.services.cli.command import Invocation, invoked
from arrivals.shared import home
from arrivals.shared.broker import server_config, streams
from arrivals.shared.broker.connection import check_durable
from arrivals.shared.errors import WrongUse
from arrivals.shared.store.migrate import migrate as migrate_database


@click.command()
@invoked
async def sql(invocation: Invocation) -> None:
    """Print the database's URL, as in: psql "$(arrivals sql)"."""
    url = home.database_url(invocation.settings)
    invocation.report({"database_url": url}, url)


@click.command()
@invoked
async def migrate(invocation: Invocation) -> None:
    """Create or update the streams and the database schema."""
    log = await invocation.log()
    await check_durable(log.client)
    await streams.ensure(log.js, invocation.settings, update=True)
    await migrate_database(await invocation.database())
    invocation.report({"migrated": True}, "Streams and schema are current.")


@click.command("broker-config")
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--listen", default="0.0.0.0:4222", show_default=True)
@click.option("--store", default="/data", show_default=True, help="JetStream's folder.")
@invoked
async def broker_config(invocation: Invocation, path: Path, listen: str, store: str) -> None:
    """Write a nats-server configuration that admits the password in ARRIVALS_NATS_URL."""
    url = urlsplit(home.nats_url(invocation.environment).split(",")[0])
    if url.username != server_config.USER or not url.password:
        raise WrongUse(
            f"ARRIVALS_NATS_URL must look like nats://{server_config.USER}:PASSWORD@host"
        )
    text = server_config.render(listen=listen, store=store, password=unquote(url.password))
    home.write_private(path, text.encode())
    invocation.report({"path": str(path)}, f"Wrote {path}.")
