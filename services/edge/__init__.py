"""An offline buffer for collectors. It imports nothing of the server. See docs/edge.md."""

from arrivals.services.edge.buffer import BufferFull
from arrivals.services.edge.collector import Collector

__all__ = ["BufferFull", "Collector"]
