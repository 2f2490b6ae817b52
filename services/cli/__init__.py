"""The arrivals command."""
