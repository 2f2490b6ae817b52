"""Finding an instance: a deployed one by its two URLs, or a local one by its home."""

import base64
import os
import stat
from pathlib import Path

import msgspec

from arrivals.schemas.settings import Settings
from arrivals.shared.base.errors import WrongUse


class Instance(msgspec.Struct, tag="instance.1"):
    """What `up` keeps in the home's instance.json."""

    nats_password: str
    database_password: str
    nats_port: int
    database_port: int
    host: str = "127.0.0.1"
    port: int = 8470
    board_port: int = 8471
    public_url: str | None = None
    demo: bool = False
    keys: list[str] = []

    @property
    def nats_url(self) -> str:
        return f"nats://arrivals:{self.nats_password}@{reachable(self.host)}:{self.nats_port}"

    @property
    def database_url(self) -> str:
        address = f"127.0.0.1:{self.database_port}"
        return f"postgresql://arrivals:{self.database_password}@{address}/postgres"


def reachable(host: str) -> str:
    """How this machine reaches a server that listens on `host`, as part of a URL."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]" if ":" in host else host


def read_instance(home: Path) -> Instance | None:
    try:
        return msgspec.json.decode((home / "instance.json").read_bytes(), type=Instance)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, OSError) as error:
        raise WrongUse(f"cannot read {home / 'instance.json'}: {error}") from error


def write_private(path: Path, content: bytes) -> None:
    """Replace a file that holds secrets, whole or not at all. Its owner stays the same."""
    before = path.stat() if path.exists() else None
    # Not writing what is there already lets a home start on a full disk.
    if before and stat.S_IMODE(before.st_mode) == 0o600 and path.read_bytes() == content:
        return
    draft = path.with_name(path.name + ".new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        if before and os.geteuid() == 0:  # or services under their own user would lose it
            os.fchown(file.fileno(), before.st_uid, before.st_gid)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def write_instance(home: Path, instance: Instance) -> None:
    write_private(home / "instance.json", msgspec.json.format(msgspec.json.encode(instance)))


def locate(settings: Settings) -> Settings:
    """Fill in from the home whatever the environment leaves open."""
    if settings.nats_url or settings.database_url:
        return settings
    instance = read_instance(settings.home)
    if instance is None:
        raise WrongUse(
            f"there is no instance in {settings.home}; run arrivals up, or set ARRIVALS_HOME, "
            "or ARRIVALS_NATS_URL and ARRIVALS_DATABASE_URL"
        )
    names = ("nats_url", "database_url", "host", "port", "board_port", "public_url")
    found = {n: getattr(instance, n) for n in names if n not in settings.model_fields_set}
    return settings.model_copy(update=found)


def nats_url(settings: Settings) -> str:
    if settings.nats_url is None:
        raise WrongUse("ARRIVALS_NATS_URL is not set")
    return settings.nats_url


def database_url(settings: Settings) -> str:
    if settings.database_url is None:
        raise WrongUse("ARRIVALS_DATABASE_URL is not set")
    return settings.database_url


def new_key() -> str:
    return base64.urlsafe_b64encode(os.urandom(32)).decode()


def keys(settings: Settings) -> list[str]:
    """Newest first. A home's are read each time, so a rotation needs no restart."""
    if settings.keys:
        return [key.strip() for key in settings.keys.split(",")]
    instance = own_instance(settings)
    return instance.keys if instance else []


def own_instance(settings: Settings) -> Instance | None:
    """The home's instance, unless the settings point to another."""
    instance = read_instance(settings.home)
    return instance if instance and instance.nats_url == settings.nats_url else None


def with_instance(settings: Settings, instance: Instance) -> Settings:
    return settings.model_copy(
        update={"nats_url": instance.nats_url, "database_url": instance.database_url}
    )
