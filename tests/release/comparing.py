"""Comparing with what a release reported, on the keys that the release had."""

from tests.release import reading

# When the waiting messages are committed is up to the test.
PROCESSING_TIMES = ("validated_at", "committed_at", "expires_at")


def assert_same(found, expected, besides=()):
    assert _on_keys_of(expected, found, besides) == _on_keys_of(expected, expected, besides)


def _on_keys_of(model, value, besides):
    """A row's attributes are the sender's data, so no key may be added there."""
    if isinstance(model, dict) and isinstance(value, dict):
        return {
            key: value[key] if key == "attributes" else _on_keys_of(model[key], value[key], besides)
            for key in model
            if key in value and key not in besides
        }
    if isinstance(model, list) and isinstance(value, list):
        shared = [_on_keys_of(*pair, besides) for pair in zip(model, value, strict=False)]
        return shared + value[len(model) :]
    return value


def assert_same_rows(site, expected):
    assert_same({feed: reading.rows(site, feed) for feed in expected}, expected, PROCESSING_TIMES)
