"""Trying a parse in another process, for a delivery that may have killed this one before."""

import asyncio
import multiprocessing
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from arrivals.schemas.log import Delivery
from arrivals.shared.parsing.parts import Layer, parts


def _parse(body: bytes, layer: Layer, delivery: Delivery) -> None:
    deque(parts(body, layer, delivery), maxlen=0)


class Isolation:
    """An exception cannot end a process, but a parser's C code or its appetite for memory can."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    async def survives(self, body: bytes, layer: Layer, delivery: Delivery) -> bool:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            # A child that cannot even start says nothing about the delivery.
            await self._run(b"", layer, delivery)
        try:
            await self._run(body, layer, delivery)
        except BrokenProcessPool:
            return False
        return True

    async def _run(self, body: bytes, layer: Layer, delivery: Delivery) -> None:
        try:
            await asyncio.get_running_loop().run_in_executor(
                self._pool, _parse, body, layer, delivery
            )
        except BrokenProcessPool:
            self.close()
            raise

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False)
            self._pool = None
