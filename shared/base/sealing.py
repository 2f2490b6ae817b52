"""Encrypting secrets for the database, with keys that are kept outside it."""

import base64
import hashlib
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

import msgspec

from arrivals.schemas.settings import Settings
from arrivals.shared.base import home
from arrivals.shared.base.errors import BadData, WrongUse

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

T = TypeVar("T")


class Sealer:
    """Seals with the first key and opens with any. The last comes from the broker's password."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._keys = self._load()

    def _load(self) -> "MultiFernet":
        from cryptography.fernet import Fernet, MultiFernet  # megabytes that few processes need

        password = urlsplit(self._settings.nats_url or "").password or ""
        derived = hashlib.scrypt(
            password.encode(), salt=b"arrivals seal", n=2**12, r=8, p=1, dklen=32
        )
        given = [
            *home.keys(self._settings),
            *([base64.urlsafe_b64encode(derived)] if password else []),
        ]
        try:
            return MultiFernet([Fernet(key) for key in given])  # type: ignore[arg-type,unused-ignore]
        except ValueError as error:
            raise WrongUse("ARRIVALS_KEYS needs keys as `arrivals key new` prints them") from error

    def seal(self, text: str) -> str:
        self._keys = self._load()  # a rotation may have retired the key we held
        return self._keys.encrypt(text.encode()).decode()

    def open(self, sealed: str) -> str:
        from cryptography.fernet import InvalidToken

        try:
            return self._keys.decrypt(sealed).decode()
        except InvalidToken:
            self._keys = self._load()
        try:
            return self._keys.decrypt(sealed).decode()
        except InvalidToken:
            raise BadData(
                "a stored secret was sealed with a key that is not in ARRIVALS_KEYS"
            ) from None

    def open_as(self, kind: type[T], sealed: str) -> T:
        return msgspec.json.decode(self.open(sealed), type=kind)
