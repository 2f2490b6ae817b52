"""What derive works out for a workout. docs/workouts.md has each formula."""

from datetime import datetime

from msgspec import Struct


class Figures(Struct):
    """Metres, seconds and counts a minute. A figure is null when its samples are missing."""

    started_at: datetime
    last_event_time: datetime
    duration: float
    sport: str | None = None
    ended: bool = False
    distance: float | None = None
    pace: float | None = None
    elevation_gain: float | None = None
    climb_per_km: float | None = None
    normalised_pace: float | None = None
    average_heart_rate: float | None = None
    max_heart_rate: float | None = None
    heart_rate_drift: float | None = None
    average_cadence: float | None = None
    cadence_variance: float | None = None
    steps: int | None = None
    fatigue: bool | None = None


class Trace(Struct):
    """Thinned for drawing: by name, seconds from the start with a value; and the route."""

    series: dict[str, list[tuple[float, float]]]
    route: list[tuple[float, float]]
