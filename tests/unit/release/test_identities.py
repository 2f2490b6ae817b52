"""Today's code gives the hashes that a release stored. Any other would double rows or lock out."""

from datetime import UTC, datetime

import msgspec
import pytest

from tests.release.fixture import RELEASES
from tests.unit.parsing import CATALOGUE
from tests.unit.release.documents import Document
from tests.unit.release.finding import named, tagged

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=str)


def decoded(stored, tag):
    """Each message of this tag, as today's type, with its position."""
    documents = [(each.position, Document(each.data)) for each in stored]
    return [(n, e.codec.decode(e.data, type=tagged(tag))) for n, e in documents if e.tag == tag]


def waiting_chunks(release):
    """Each of VALID's chunks from a bundle, beside the one that today's code makes of its body."""
    log = [each for each in release.stored("LOG") if each.subject.startswith("arrivals.log.")]
    bundled = {d.id: d for _, bundle in decoded(log, "bundle.1") for d in bundle.deliveries}
    settings = decoded(log, "feed_configured.1")
    for _, work in decoded(release.stored("VALID"), "work.1"):
        for chunk in work.chunks:
            if delivery := bundled.get(chunk.delivery):
                *_, parsing = (e.parsing for n, e in settings if e.feed == chunk.feed and n < chunk.position)  # fmt: skip
                recipe = named("Recipe")((named("Layer")(parsing, CATALOGUE),))
                opened, now = named("open_small")(delivery), datetime.now(UTC)
                [today] = named("chunks_of")(delivery, chunk.position, opened, recipe, now=now)
                yield chunk, today.chunk


def test_variants(release):
    def variants(chunk):
        observations = msgspec.msgpack.decode(chunk.observations, type=list[named("Observation")])
        return [(each.record, each.variant) for each in observations]

    pairs = list(waiting_chunks(release))
    stored = [variants(old) for old, _ in pairs]
    assert any(variant for each in stored for _, variant in each)
    assert [variants(new) for _, new in pairs] == stored


def test_dead_letter_ids(release):
    pairs = list(waiting_chunks(release))
    stored = [letter.id for old, _ in pairs for letter in old.letters]
    assert stored
    assert [letter.id for _, new in pairs for letter in new.letters] == stored


def test_the_ids_of_direct_publishes(release):
    direct = [each for each in release.stored("LOG") if each.subject.startswith("arrivals.in.")]
    assert direct
    for each in direct:
        deliveries = release.expected["deliveries"][each.subject.removeprefix("arrivals.in.")]
        today = named("direct_delivery_id")(each.subject, each.time, each.data)
        assert today.hex() in [delivery["id"] for delivery in deliveries]


def test_token_hashes(release):
    bucket = {e.subject.removeprefix("$KV.access."): e.data for e in release.stored("KV_access")}
    hashed = named("hashed")
    for feed, token in release.expected["tokens"].items():
        assert msgspec.json.decode(bucket[f"feed.{feed}"])["tokens"] == [hashed(token)]
    for token in release.expected["readers"].values():
        assert f"reader.{hashed(token)}" in bucket
