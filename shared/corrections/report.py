"""What a correction did, or would do."""

from datetime import datetime

from msgspec import Struct

MOST_EXAMPLES = 3


class Version(Struct):
    event_time_utc: datetime
    value: float | None


class Example(Struct, omit_defaults=True):
    kind: str
    metric: str | None = None
    before: Version | None = None
    after: Version | None = None
    detail: str | None = None


class Report(Struct):
    """Rows are `added`, `changed` or `withdrawn`, and records still `rejected`.

    `kept` rows stay as they were because the new parse rejects their records. `missing`
    deliveries are no longer in the log. `read` and `written` count records, for progress.
    """

    feed: str
    deliveries: int = 0
    added: int = 0
    changed: int = 0
    withdrawn: int = 0
    rejected: int = 0
    kept: int = 0
    missing: int = 0
    disagreements: int = 0
    read: int = 0
    written: int = 0
    examples: list[Example] = []

    def progress(self, total: int | None = None) -> str:
        share = f"{self.deliveries:,}" + (f" of {total:,}" if total else "")
        records = f"{self.read:,} records read, {self.written:,} written"
        return f"{self.feed}: {share} deliveries, {records}"

    def note(self, example: Example) -> None:
        if sum(each.kind == example.kind for each in self.examples) < MOST_EXAMPLES:
            self.examples.append(example)
