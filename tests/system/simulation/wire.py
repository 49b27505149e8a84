"""The way to a real Redis. Each round trip is a step of the scheduler, and the server's clock is the virtual one."""

import socket
from collections import Counter
from functools import partial

import hiredis
import redis
from redis.commands import CoreCommands

from tidegate.engine.store.redis.connection import id_order

# A blocked process may always wake later than it asked to, and idle polling would be most of a seed's cost.
IDLE_MS = 2000

# Goes before each of the product's scripts, which are otherwise unchanged. The time is their last argument.
_CLOCK = """
local now, server = tonumber(table.remove(ARGV)), redis
local function text(number) return string.format('%.0f', number) end
local redis = {call = function(command, key, ...)
  if command == 'TIME' then
    return {text(math.floor(now / 1000)), text(now % 1000 * 1000)}
  elseif command == 'PEXPIRE' then
    return server.call('PEXPIREAT', key, text(now + (...)))
  elseif command == 'SET' and select(2, ...) == 'PX' then
    return server.call('SET', key, (...), 'PXAT', text(now + select(3, ...)))
  elseif command == 'PTTL' then
    local expires_at = server.call('PEXPIRETIME', key)
    return expires_at > 0 and expires_at - now or expires_at
  elseif command == 'GET' then
    local expires_at = server.call('PEXPIRETIME', key)
    if expires_at > 0 and expires_at <= now then server.call('DEL', key) end
  end
  return server.call(command, key, ...)
end}
"""
_PARSERS = redis.Redis(protocol=2).response_callbacks
_INFO = {"used_memory": 0, "redis_version": "7.0.0"}


class Link:
    """A bare connection, since redis-py's costs several times what Redis does."""

    def __init__(self, port):
        self.port = port
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._reader = hiredis.Reader(replyError=redis.ResponseError)
        self._digests = {}
        self.is_closed = False

    def send(self, *commands):
        self._socket.sendall(b"".join(map(hiredis.pack_command, commands)))
        replies = []
        while len(replies) < len(commands):
            if (reply := self._reader.gets()) is not False:
                replies.append(reply)
            elif data := self._socket.recv(65536):
                self._reader.feed(data)
            else:
                raise OSError("Redis has gone")
        return replies

    def load(self, script):
        if script not in self._digests:
            self._digests[script] = self.send(("SCRIPT", "LOAD", _CLOCK + script))[0].decode()
        return self._digests[script]

    def close(self):
        self.is_closed = True
        self._socket.close()


class Wire:
    """`on_events` gets every entry that reaches the log, before anyone else can read or trim it."""

    def __init__(self, scheduler, link, keys, on_events):
        self.scheduler, self.link, self._log, self._on_events = scheduler, link, keys.log, on_events
        self._control = keys.inboxes["control"]
        self.commands_sent = []
        self.pushes = 0
        self.away_until = 0
        self.clock_error_ms = 0
        """How far Redis's clock has stepped from the virtual time."""
        self._tails = Counter()
        self._given = Counter()
        self._log_tail = "0-0"
        link.send(("FLUSHALL",))

    def call(self, commands, link=None):
        first = commands[0]
        if first[0] in ("XREAD", "XREADGROUP") and b"BLOCK" in map(_as_bytes, first):
            commands = [self._block(first), *commands[1:]]
        if self.scheduler.now < self.away_until:
            self.scheduler.sleep(100)
            raise redis.ConnectionError("Redis is away")
        is_write = first[0] == "MULTI" or self._is_commit(first)
        request = partial(self.deliver, commands, link)
        what = "a commit" if self._is_commit(first) else first[0]
        return self.scheduler.exchange(request, redis.TimeoutError("no reply"), what, weight=4 if is_write else 1)

    def _block(self, command):
        words = [_as_bytes(word).decode() for word in command]
        streams = words[words.index("STREAMS") + 1 :]
        positions = list(zip(streams[: len(streams) // 2], streams[len(streams) // 2 :], strict=True))
        at, tails = words.index("BLOCK"), self._tails
        if command[0] == "XREADGROUP":
            self.scheduler.wait(lambda: tails[self._log] > self._given[words[2]], IDLE_MS)
        else:
            read = [(key, _rank(entry_id)) for key, entry_id in positions]
            self.scheduler.wait(lambda: any(tails[key] > rank for key, rank in read), IDLE_MS)
        return (*command[:at], *command[at + 2 :])

    def _is_commit(self, command):
        return command[0] == "EVALSHA" and self._log in command[5:6] and command[2] > 3

    def deliver(self, commands, link=None):
        if link and link.is_closed:
            return None
        now = self.scheduler.now + self.clock_error_ms
        self.scheduler.counts["Redis round trips"] += 1
        stamped = [self._stamp(command, now) for command in commands]
        if is_commit := self._is_commit(commands[0]):
            stamped.append(("XRANGE", self._log, f"({self._log_tail}", "+"))
        replies = (link or self.link).send(*stamped)
        if is_commit and (entries := replies.pop()):
            self._log_tail = entries[-1][0].decode()
            self._tails[self._log] = _rank(self._log_tail)
            self._on_events(entries)
        if commands[0][0] == "MULTI":
            commands, replies = commands[1:-1], replies[-1]
        for command, reply in zip(commands, replies or (), strict=False):
            self._witness(command, reply)
        return replies

    def _stamp(self, command, now):
        if command[0] == "EVALSHA":
            return (*command, now)
        if command[0] == "XADD":
            now = max(now, self._tails[command[1]] // 1_000_000)  # A stream's IDs never go back.
            return (*command[:2], f"{now}-*", *command[3:])
        return command[:3] if command[0] == "SET" else command  # What is set to expire is only a sign of life.

    def _witness(self, command, reply):
        if command[0] == "XADD":
            self._tails[command[1]] = _rank(reply.decode())
            self.commands_sent.append(command)
        elif command[0] == "EVALSHA" and command[2] == 2 and command[4] == self._control:
            # A run's end sends its report too.
            for entry_id, fields in self.link.send(("XREVRANGE", self._control, "+", "-", "COUNT", 1))[0]:
                self._witness(("XADD", self._control, "*", *map(bytes.decode, fields)), entry_id)
        elif command[0] == "XREADGROUP":
            self._given[_as_bytes(command[2]).decode()] = self._tails[self._log]
        elif command[0] in ("RPUSH", "LPUSH"):
            self.pushes += 1


def _as_bytes(word):
    return word if isinstance(word, bytes) else str(word).encode()


def _rank(entry_id):
    time_ms, number = id_order(entry_id)
    return time_ms * 1_000_000 + number


def _parsed(command, options, reply):
    if isinstance(reply, Exception):
        raise reply
    options.pop("keys", None)
    parser = _PARSERS.get(command)
    return parser(reply, **options) if parser else reply


def _words(arguments):
    return (*arguments[0].split(), *arguments[1:])


class Script:
    def __init__(self, client, source):
        self._client = client
        self.sha = client.wire.link.load(source)

    def __call__(self, keys, args):
        return self._client.evalsha(self.sha, len(keys), *keys, *args)


class Connection:
    """For a call whose reply is read later. Its process does nothing that others can see in between."""

    def __init__(self, wire):
        self._wire = wire
        self._reply = None

    def send_command(self, *command):
        try:
            (self._reply,) = self._wire.call([command])
        except redis.RedisError as error:
            if self._wire.scheduler.random.random() < 0.3:
                raise
            self._reply = error

    def read_response(self):
        return _parsed("EVALSHA", {}, self._reply)


class Client(CoreCommands):
    """As much of redis-py's client as the store and RQ use."""

    def __init__(self, wire):
        self.wire = wire
        self.connection_pool = self

    def disconnect(self, **_):
        """No connection is kept for a process."""

    def get_connection(self):
        return Connection(self.wire)

    def release(self, connection):
        """Nor is one pooled."""

    def execute_command(self, *arguments, **options):
        return _parsed(arguments[0], options, self.wire.call([_words(arguments)])[0])

    def register_script(self, source):
        return Script(self, source)

    def pipeline(self, transaction=True):
        return Pipeline(self.wire, transaction)

    def time(self):
        wire = self.wire
        now = wire.scheduler.exchange(
            lambda: wire.scheduler.now + wire.clock_error_ms, redis.TimeoutError("no reply"), "TIME"
        )
        return now // 1000, now % 1000 * 1000

    def info(self, *_):
        return _INFO


class Pipeline(Client):
    def __init__(self, wire, transaction):
        super().__init__(wire)
        self._is_atomic = transaction
        self._stack = []
        self._watching = None
        self.explicit_transaction = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._watching:
            self._watching.close()

    def watch(self, *keys):
        self._watching = Link(self.wire.link.port)
        self._call([("WATCH", *keys)])

    def multi(self):
        self.explicit_transaction = True

    def execute_command(self, *arguments, **options):
        if self._watching and not self.explicit_transaction:
            return _parsed(arguments[0], options, self._call([_words(arguments)])[0])
        self._stack.append((arguments, options))
        return self

    def execute(self):
        stack, self._stack = self._stack, []
        commands = [_words(arguments) for arguments, _ in stack]
        if not commands:
            return []
        if self._is_atomic:
            replies = self._call([("MULTI",), *commands, ("EXEC",)])
        elif self.wire.scheduler.random.random() < 0.1:  # Others' commands may come between those of a pipeline.
            replies = [self._call([command])[0] for command in commands]
        else:
            replies = self._call(commands)
        if replies is None:
            raise redis.WatchError
        return [_parsed(each[0], options, reply) for (each, options), reply in zip(stack, replies, strict=True)]

    def _call(self, commands):
        return self.wire.call(commands, self._watching)
