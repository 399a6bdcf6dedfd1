"""Requests to S3, with short waits and plain errors. Only this module knows obstore."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar
from uuid import uuid4

from whyred_store.errors import WhyredError
from whyred_store.log.address import Bucket
from whyred_store.log.bucket.access import check_keys, endpoint, explain, region

if TYPE_CHECKING:
    from obstore.store import ClientConfig, S3Store

T = TypeVar("T")
#: How long a server may say nothing to a reader.
SILENCE_SECONDS = 6.0
_AT_ONCE = 8


class Client:
    """Keys are relative to the store's prefix."""

    def __init__(self, bucket: Bucket) -> None:
        if not find_spec("obstore"):
            raise WhyredError(
                f"The store {bucket} needs the extra whyred[s3]. Install whyred with it, or add "
                "its one package: `pipx inject whyred obstore` or `pip install obstore`."
            )
        check_keys(bucket, os.environ)
        self._bucket = bucket
        self.endpoint = endpoint(os.environ)

    def sizes(self, folder: str) -> dict[str, int]:
        """Of every key under a folder. The pages of a listing are not of one moment."""
        with self._asking("read"):
            found = {each["path"]: each["size"] for each in self._reader.list(folder).collect()}
        # Any web page reads as an empty listing, but only such a server has a page for every key.
        if not found and self.get(uuid4().hex) is not None:
            raise WhyredError(
                f"Cannot read the store {self._bucket}: what answers at {self.endpoint or 'Amazon'}"
                " is no S3 server. Check the network and AWS_ENDPOINT_URL."
            )
        return found

    def get(self, key: str) -> bytes | None:
        with self._asking("read"), suppress(FileNotFoundError):
            return bytes(self._reader.get(key).bytes())
        return None

    def put(self, key: str, content: bytes) -> None:
        with self._asking("write to"):
            # In one part, since the parts that a killed writer leaves are billed but not listed.
            self._writer.put(key, content, use_multipart=False)

    def delete(self, keys: Sequence[str]) -> None:
        with self._asking("delete from"), suppress(FileNotFoundError):
            self._writer.delete(keys)

    @cached_property
    def _reader(self) -> S3Store:
        silence = timedelta(seconds=SILENCE_SECONDS)
        return self._connect({"read_timeout": silence, "timeout": "1h"}, 4, silence / 2)

    @cached_property
    def _writer(self) -> S3Store:
        """A server is silent during an upload. A listing has shown by then that it is there."""
        return self._connect({"timeout": "2m"}, 6, timedelta(seconds=20))

    def _connect(self, waits: ClientConfig, retries: int, within: timedelta) -> S3Store:
        from obstore.store import S3Store

        is_plain = self.endpoint.startswith("http:")
        return S3Store(
            self._bucket.name,
            prefix=self._bucket.prefix or None,
            region=region(os.environ),
            client_options={"connect_timeout": "4s", "allow_http": is_plain, **waits},
            retry_config={"max_retries": retries, "retry_timeout": within},
        )

    @contextmanager
    def _asking(self, verb: str) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except BaseException as error:
            # It panics at some malformed settings, with a class that cannot be imported.
            is_panic = type(error).__name__ == "PanicException"
            if not (is_panic or isinstance(error, BaseError | OSError | ValueError)):
                raise
            cause = explain(str(error), self.endpoint)
            raise WhyredError(f"Cannot {verb} the store {self._bucket}: {cause}") from error


def together(work: Callable[[T], object], items: Iterable[T]) -> None:
    """Several requests at a time. The first error cancels those not yet begun."""
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
