"""The entry point. A command's module is imported only when it runs, so --help is instant."""

from importlib import import_module
from keyword import iskeyword

import click

_COMMANDS = {
    "up": ("up", "Run the servers and all services from ARRIVALS_HOME."),
    "run": ("serving", "Run the named services in one process."),
    "feed": ("feeds", "Add, change, list, pause and resume feeds."),
    "status": ("status", "Say whether each feed is fresh, and if not, why."),
    "daily": ("audits", "Show a feed's new records for each day."),
    "alert": ("alerts", "Say who is told when data stops."),
    "incidents": ("alerts", "List and snooze incidents."),
    "audit": ("audits", "Look for duplicates, odd volumes, holes and wrong times."),
    "wait": ("status", "Wait until all that was acknowledged is committed."),
    "import": ("imports", "Import exported files: Apple Health, GPX, FIT, CSV and more."),
    "edge": ("edge", "Buffer a collector's data on disk, and send it when possible."),
    "export": ("export", "Print a feed's observations."),
    "deliveries": ("export", "List a feed's latest deliveries with their counts."),
    "dead-letters": ("dead_letters", "List, show and dismiss rejected input."),
    "replay": ("corrections", "Parse deliveries again from the log."),
    "repair-time": ("corrections", "Read timestamps again, by their offset or in a zone."),
    "undo": ("corrections", "Take back a delivery, a batch or a range of time."),
    "rebuild": ("corrections", "Recreate observations from the log."),
    "provenance": ("provenance", "Show where an observation came from, and its earlier values."),
    "mapping": ("mappings", "Try a mapping against files or dead letters."),
    "connector": ("connectors", "Pull a feed's data from an API, and prove its authorization."),
    "key": ("connectors", "Rotate the key that seals stored secrets."),
    "archive": ("archives", "Watch exports, and catch the one that is frozen."),
    "backup": ("backups", "Copy the whole instance while it runs."),
    "restore": ("backups", "Verify a backup and restore it into an empty home."),
    "recover": ("backups", "Go on after the broker's store, or trimmed history, was lost."),
    "drop": ("removal", "Delete a feed's rows from before a time."),
    "trim-log": ("removal", "Remove old, committed deliveries from the log."),
    "erase": ("removal", "Remove everything about a person."),
    "doctor": ("doctor", "Check the installation, and say how to fix what is wrong."),
    "probes": ("probes", "Measure kernel pressure on our processes with bpftrace."),
    "metric": ("catalogue", "List the catalogue of metrics, or add to it."),
    "login": ("tokens", "Print a link that signs in to the board."),
    "token": ("tokens", "Add and revoke read tokens."),
    "sql": ("deployment", "Print a database URL that only reads, for psql and dashboards."),
    "migrate": ("deployment", "Create or update the streams and the database schema."),
    "secrets": ("deployment", "Generate a deployment's passwords and key."),
    "broker-config": ("deployment", "Write a nats-server configuration for a deployment."),
}


class _Lazy(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"arrivals.services.cli.{_COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(
            module, cmd_name.replace("-", "_") + "_" * iskeyword(cmd_name)
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])


@click.group(cls=_Lazy, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="arrivals")
def main() -> None:
    """Take in personal telemetry, lose none of it, and say when it stops arriving.

    Exit status: 0 fine, 1 something is wrong with the data, 2 wrong use or no connection.
    """
