"""The first half of a correction: parse deliveries again and set the results aside."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from arrivals.schemas.events import DeadLetter
from arrivals.schemas.log import Delivery
from arrivals.schemas.work import Chunk
from arrivals.shared.base.spool import Spool
from arrivals.shared.corrections.report import Example, Report
from arrivals.shared.corrections.sources import Source
from arrivals.shared.model.accounting import Account, Counts, as_parsed, recount
from arrivals.shared.model.merge import retained
from arrivals.shared.parsing.background import stepped
from arrivals.shared.parsing.bodies import Opened
from arrivals.shared.parsing.chunks import Parsed, chunks_of
from arrivals.shared.parsing.parts import Part
from arrivals.shared.store.rewrites import Rewritten

_LAST_RECORD = 2**31 - 1


class Outcome(Struct, array_like=True):
    """A delivery's account before and after. It has `pieces` entries in the second spool.

    `spared` are the half-open ranges of rejected records, whose rows stay if they have any.
    """

    before: Account
    after: Account
    parsed: Counts
    changed: bool = False
    merged: Counts = field(default_factory=Counts)
    expired: int = 0
    pieces: int = 0
    letters: list[str] = []
    spared: list[tuple[int, int]] = []

    def counts(self, gained: int) -> Counts:
        return recount(self.before, self.parsed, self.after.note, self.expired, self.merged, gained)

    @property
    def rewritten(self) -> Rewritten:
        """A file that is read at last moves the numbers of those after it in its zip."""
        grown = self.parsed.records - self.before.records if self.before.is_import else 0
        # Stored rows have the old numbers, so sparing by the new ones would keep the wrong rows.
        return self.before, self.after, [] if grown > 0 else self.spared, grown != 0


class Piece(Struct, array_like=True):
    chunk: Chunk
    dead: list[DeadLetter]


class Reparsing:
    """`days` and `metrics` say which partitions and series the results need."""

    def __init__(
        self, source: Source, report: Report, horizon: datetime | None, *, now: datetime
    ) -> None:
        self._source, self._report, self._horizon, self._now = source, report, horizon, now
        self.outcomes = Spool(Outcome)
        self.pieces = Spool(Piece)
        self.days: set[int] = set()
        self.metrics: set[str] = set()
        self.any_changed = False

    async def selected(self, accounts: list[Account], *, force: bool) -> None:
        """With `force`, even a delivery that reads as before counts as changed."""
        live = []
        for account in accounts:
            self._report.deliveries += 1
            if self._source.recipe(account).undone:
                self._undo(account, force)
            else:
                live.append(account)
        self._report.missing += len(live)
        async for account, delivery, opened in self._source.bodies(live):
            self._report.missing -= 1
            await self._read(account, delivery, opened, force)

    async def neighbours(self, accounts: Iterable[Account], out: Spool[Chunk]) -> bool:
        """Read deliveries whose versions may come back. True if some now count as selected."""
        grew = False
        async for account, delivery, opened in self._source.bodies(accounts):
            mark, check = out.size, _blank(account)
            async for parsed in self._chunks(account, delivery, opened):
                check.describe(parsed.chunk)
                if account.complete or parsed.chunk.number in account.chunks_done:
                    out.append(parsed.chunk)
            # Its parser's code has changed since. Merging only that would give it second rows.
            if account.complete and check.digest != account.digest:
                out.size, grew = mark, True
                self._report.deliveries += 1
                await self._read(account, delivery, opened, True)
        return grew

    def _chunks(
        self, account: Account, delivery: Delivery, opened: Opened
    ) -> AsyncIterator[Parsed]:
        recipe = self._source.recipe(account)
        return stepped(
            chunks_of(delivery, account.position, opened, recipe, now=self._now), opened.body
        )

    def _undo(self, account: Account, force: bool) -> None:
        if account.undone and not force:
            return
        after = _blank(account)
        after.undone, after.chunks, after.chunks_done = True, account.chunks, account.chunks_done
        self.any_changed = True
        self.outcomes.append(Outcome(account, after, Counts(ignored=account.records), True))

    async def _read(
        self, account: Account, delivery: Delivery, opened: Opened, force: bool
    ) -> None:
        recipe = self._source.recipe(account)
        outcome, mark = Outcome(account, _blank(account), Counts()), self.pieces.size
        after = outcome.after
        async for parsed in self._chunks(account, delivery, opened):
            chunk, part = parsed.chunk, parsed.part
            after.describe(chunk)
            after.parser_version = chunk.parser_version
            outcome.parsed.add(counts := as_parsed(chunk, len(part.observations)))
            outcome.expired += counts.duplicate - len(retained(part.observations, self._horizon))
            outcome.pieces += 1
            outcome.letters += [letter.id for letter in chunk.letters]
            if not recipe.withdraws:
                _spare(outcome.spared, part)
            if chunk.extent:
                self.days |= chunk.extent.days
                self.metrics |= chunk.extent.metrics
            self.pieces.append(Piece(chunk, parsed.dead))
            self._note(chunk, part, counts)
        stale_rows = recipe.withdraws and account.rejected > 0
        outcome.changed = force or stale_rows or account.undone or after.digest != account.digest
        if outcome.spared and account.first_event and account.last_event:
            after.widen(account.first_event, account.last_event)
            after.has_ids |= account.has_ids
        if not outcome.changed and not outcome.letters:
            outcome.pieces, self.pieces.size = 0, mark
        self.any_changed |= outcome.changed
        self.outcomes.append(outcome)

    def _note(self, chunk: Chunk, part: Part, counts: Counts) -> None:
        report = self._report
        report.read += counts.records
        report.rejected += counts.rejected
        report.kept += part.kept
        for letter in chunk.letters[:1]:
            report.note(Example("rejected", detail=letter.detail))
        if despite := part.kept_despite:
            report.note(Example("kept", detail=f"record {despite.record + 1}: {despite.detail}"))


def _blank(account: Account) -> Account:
    """The account with nothing in it that a parse decides."""
    return replace(
        account, chunks=None, chunks_done=[], first_event=None, last_event=None, has_ids=False,
        undone=False, digest=0, note=None, **Counts().outcomes(),
    )  # fmt: skip


def _spare(ranges: list[tuple[int, int]], part: Part) -> None:
    accepted = {each.record for each in part.observations} if part.rejected else set()
    for each in part.rejected:
        if each.record not in accepted:
            joins = ranges and ranges[-1][1] >= each.record
            start = ranges.pop()[0] if joins else each.record
            ranges.append((start, _LAST_RECORD if each.rest else each.record + 1))
