from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Batch(_message.Message):
    __slots__ = ("feed", "body", "number", "label", "backfill", "declared_new")
    FEED_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    BACKFILL_FIELD_NUMBER: _ClassVar[int]
    DECLARED_NEW_FIELD_NUMBER: _ClassVar[int]
    feed: str
    body: bytes
    number: int
    label: str
    backfill: bool
    declared_new: int
    def __init__(self, feed: _Optional[str] = ..., body: _Optional[bytes] = ..., number: _Optional[int] = ..., label: _Optional[str] = ..., backfill: _Optional[bool] = ..., declared_new: _Optional[int] = ...) -> None: ...

class Ack(_message.Message):
    __slots__ = ("delivery", "number")
    DELIVERY_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    delivery: str
    number: int
    def __init__(self, delivery: _Optional[str] = ..., number: _Optional[int] = ...) -> None: ...
