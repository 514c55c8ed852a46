"""Just enough of the MongoDB wire protocol to answer a mongod."""

import socket
import socketserver
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

import bson

from tests.servers.mongot.values import CODEC, Document
from tests.servers.process import LOOPBACK

# Length, request id, id replied to, opcode, flags, kind of the first section.
_PREFIX = struct.Struct("<iiiiIB")
_OP_MSG = 2013
_BODY_SECTION = 0


class Endpoint(socketserver.ThreadingTCPServer):
    """A loopback port whose commands go to `answer`. An answer of None hangs up."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer: Callable[["Endpoint", Document], Document | None]) -> None:
        super().__init__((LOOPBACK, 0), _Connection)
        self.answer = answer
        self.address = f"{LOOPBACK}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Connection(socketserver.StreamRequestHandler):
    server: Endpoint
    connection: socket.socket
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError, EOFError):
            while True:
                request_id, command = _read_message(self.rfile)
                reply = self.server.answer(self.server, command)
                if reply is None:
                    return
                body = bson.encode(reply, codec_options=CODEC)
                length = _PREFIX.size + len(body)
                prefix = _PREFIX.pack(length, 0, request_id, _OP_MSG, 0, _BODY_SECTION)
                self.connection.sendall(prefix + body)


def _read_message(stream: BinaryIO) -> tuple[int, Document]:
    length, request_id, _, opcode, _, section = _PREFIX.unpack(_read(stream, _PREFIX.size))
    if (opcode, section) != (_OP_MSG, _BODY_SECTION):
        raise ValueError(f"expected an OP_MSG body, not opcode {opcode} with section {section}")
    rest = _read(stream, length - _PREFIX.size)
    # A checksum may follow the body, which begins with its own length.
    return request_id, bson.decode(rest[: int.from_bytes(rest[:4], "little")], CODEC)


def _read(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data
