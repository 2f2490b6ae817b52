"""An error's type says what happens next."""


class ArrivalsError(Exception):
    """The message is written for the operator and holds no secret or measured value."""


class WrongUse(ArrivalsError):
    """The request or configuration must change; trying again will not help."""


class Unavailable(ArrivalsError):
    """The broker or database cannot do it now. Services try again for ever."""


class Mismatch(Unavailable):
    """The broker and the database must not be used together until an operator has acted."""


class BadData(ArrivalsError):
    """Something is wrong with what is stored, and a person must decide."""


class Invalid(Exception):
    """A record cannot be accepted, and becomes a dead letter."""

    def __init__(self, reason: str, field: str | None, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.field = field
        self.message = message


def no_such_feed(name: str) -> WrongUse:
    return WrongUse(f"there is no feed named {name}; see arrivals feed list")


def quoted(value: object) -> str:
    """Show part of a sender's value in a message, with nothing that could act on a terminal."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    text = repr(value[:60] if isinstance(value, str) else value)
    return text if len(text) <= 50 else text[:50] + "..."


def reason_of(error: BaseException) -> str:
    """For a message. A timeout, among others, has no text of its own."""
    return str(error) or ("no answer in time" if isinstance(error, TimeoutError) else repr(error))
