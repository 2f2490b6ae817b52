"""Formats: how a body becomes observations. docs/mappings.md describes the interface."""

from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats.context import Context
from arrivals.shared.formats.interface import Body, Format, Ignored, Item, Rejected, each_record

__all__ = ["Body", "Context", "Format", "Ignored", "Invalid", "Item", "Rejected", "each_record"]
