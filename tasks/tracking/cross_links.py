"""Keeps the links between a workspace's two UIs right.

A link is stored when a run is trained, with a guess at the other server's port. Each server puts in the address that
the other has now, as it sends the link to the browser.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from tasks.tracking.links import live_address
from tasks.tracking.workspace import Workspace

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]

_NOT_UP = "/foldwise-not-up"
# By the server that is linked to: the requests whose answers hold such links, and the links' addresses.
_LINKS = {
    "prefect": (r"/ajax-api/.*/runs/(get|search)|/graphql", rb"http://127\.0\.0\.1:\d+(?=/runs/flow-run/)"),
    "mlflow": (r"/api/artifacts/.*", rb"http://127\.0\.0\.1:\d+(?=/#/experiments/)"),
}


class CrossLinks:
    """ASGI middleware for the app that links to the server `other`."""

    def __init__(self, app: Any, workspace: Workspace, other: str) -> None:
        self._app, self._workspace, self._other = app, workspace, other
        self._paths, self._address = re.compile(_LINKS[other][0]), re.compile(_LINKS[other][1])

    async def __call__(self, scope: Message, receive: Any, send: Send) -> None:
        path = scope.get("path", "")
        if path.startswith(_NOT_UP):
            start = {"type": "http.response.start", "status": 503, "headers": [(b"content-type", b"text/plain")]}
            await _answer(send, start, b"This workspace's other server is not up. `foldwise ui` starts both.")
        elif scope["type"] == "http" and self._paths.fullmatch(path):
            await self._relink(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _relink(self, scope: Message, receive: Any, send: Send) -> None:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        uncompressed = [header for header in scope["headers"] if header[0] != b"accept-encoding"]
        await self._app(scope | {"headers": uncompressed}, receive, keep)
        body = b"".join(message.get("body", b"") for message in messages[1:])
        if self._address.search(body):
            # Its usual port may be another workspace's, so a server that is down is not guessed at.
            address = live_address(self._workspace, self._other) or f"http://127.0.0.1:{scope['server'][1]}{_NOT_UP}"
            body = self._address.sub(lambda _: address.encode(), body)
        await _answer(send, messages[0], body)


async def _answer(send: Send, start: Message, body: bytes) -> None:
    headers = [header for header in start["headers"] if header[0].lower() != b"content-length"]
    await send(start | {"headers": [*headers, (b"content-length", str(len(body)).encode())]})
    await send({"type": "http.response.body", "body": body})
