"""arrivals doctor."""

from arrivals.services.cli.command import Invocation, command
from arrivals.services.watchdog.checks import check_all


@command()
async def doctor(invocation: Invocation) -> int:
    """Check that data is landing, and durability, clocks, disks, consumers and alert routes."""
    checks, away = await check_all(invocation)
    lines = (
        f"{'ok  ' if each.ok else 'FAIL'} {each.name}: {each.found}"
        + (f"\n     fix: {each.fix}" if each.fix else "")
        for each in checks
    )
    invocation.report(checks, "\n".join(lines))
    return 2 if away else int(not all(each.ok for each in checks))
