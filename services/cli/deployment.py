"""Commands for setting up a deployment and reaching its database."""

from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from urllib.parse import unquote, urlsplit

import click

from arrivals.services.cli.command import Invocation, command
from arrivals.shared.base import home
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import server_config
from arrivals.shared.instance import reader
from arrivals.shared.instance.preparing import prepare


@command()
@click.option("--admin", is_flag=True, help="The services' own, which can change anything.")
async def sql(invocation: Invocation, admin: bool) -> None:
    """Print a database URL that reads the public views, as in: psql "$(arrivals sql)"."""
    if not admin:
        with suppress(*OUTAGES):  # the next start makes the role
            await reader.ensure(invocation)
    url = home.database_url(invocation.settings) if admin else reader.url(invocation.settings)
    invocation.report({"database_url": url}, url)


@command()
async def migrate(invocation: Invocation) -> None:
    """Create or update the streams and the database schema."""
    await prepare(invocation)
    invocation.report({"migrated": True}, "Streams and schema are current.")


@command("broker-config")
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--listen", default="0.0.0.0:4222", show_default=True)
@click.option("--store", default="/data", show_default=True, help="JetStream's folder.")
@click.option("--tls", nargs=2, metavar="CERTIFICATE KEY", help="Require TLS of every client.")
@click.option("--node", metavar="NAME", help="Make it this node of a cluster.")
@click.option("--peer", "peers", metavar="HOST:PORT", multiple=True, help="Each node's routes.")
@click.option("--routes-listen", default="0.0.0.0:6222", show_default=True)
async def broker_config(
    invocation: Invocation,
    path: Path,
    listen: str,
    store: str,
    tls: tuple[str, str] | None,
    node: str | None,
    peers: tuple[str, ...],
    routes_listen: str,
) -> None:
    """Write a nats-server configuration that admits the password in ARRIVALS_NATS_URL."""
    if bool(node) != bool(peers):
        raise WrongUse("a cluster needs both --node and --peer")
    url = urlsplit(home.nats_url(invocation.environment).split(",")[0])
    if url.username != server_config.USER or not url.password:
        raise WrongUse(
            f"ARRIVALS_NATS_URL must look like nats://{server_config.USER}:PASSWORD@host"
        )
    password = unquote(url.password)
    text = server_config.render(listen=listen, store=store, password=password)
    if node:
        text += server_config.cluster(
            name=node, listen=routes_listen, peers=peers, password=password
        )
    if tls:
        text += server_config.tls(*tls)
    home.write_private(path, text.encode())
    invocation.report({"path": str(path)}, f"Wrote {path}.")


@command("secrets")
@click.argument("folder", type=click.Path(file_okay=False, exists=True, path_type=Path))
@click.option("--nats", default="nats:4222", show_default=True, help="The broker's address.")
@click.option("--postgres", default="postgres:5432", show_default=True, help="PostgreSQL's.")
async def secrets(invocation: Invocation, folder: Path, nats: str, postgres: str) -> None:
    """Generate a deployment's passwords and key, for ARRIVALS_SECRETS. Existing ones are kept."""

    def kept(name: str, fresh: str) -> str:
        if not (folder / name).exists():
            home.write_private(folder / name, fresh.encode())
        return (folder / name).read_text().strip()

    password = kept("postgres_password", token_hex(24))
    kept("arrivals_database_url", f"postgresql://arrivals:{password}@{postgres}/arrivals")
    kept("arrivals_nats_url", f"nats://{server_config.USER}:{token_hex(24)}@{nats}")
    kept("arrivals_keys", home.new_key())
    invocation.report({"folder": str(folder)}, f"The secrets are in {folder}.")
