"""Checks an export of Perdure by docs/format.md. Usage: check_export.py FILE [--head POSITION:HASH]"""

import json
import re
import sys
from datetime import UTC, datetime, timedelta
from io import BytesIO

from blake3 import blake3

def number(part: BytesIO) -> int:
    return first if (first := part.read(1)[0]) < 251 else int.from_bytes(part.read(2 ** (first - 250)), "little")

def require(holds: object, position: object, flaw: str) -> None:
    if not holds:
        sys.exit(flaw if position is None else f"position {position}: {flaw}")

require(len(sys.argv) == 2 or sys.argv[2:-1] == ["--head"], None, str(__doc__))
at, anchor, chain, digest, rows, bare = 0, 0, bytes(32), 0, list[tuple[int, bytes, object]](), dict[str, int]()
sys.excepthook = lambda _, error, __: print(f"position {at} or the next: unreadable: {error!r}", file=sys.stderr)
for text in open(sys.argv[1], "rb"):  # A key that stands twice makes its object unreadable.
    line = json.loads(text, object_pairs_hook=lambda pairs: dict(pairs) if len(dict(pairs)) == len(pairs) else None)
    at, raw, last = line["position"], line.pop("raw"), at
    header, facts, data, erased = (bytes.fromhex(raw.pop(part)) for part in ("header", "facts", "data", "erased"))
    numbers = b"".join(each.to_bytes(8, "big") for each in (at, len(header), len(facts)))
    own = blake3(numbers + header + facts + erased + (blake3(data).digest() if data else b"")).digest()
    require(at > last and not raw and own.hex() == line.pop("hash"), at, "it is out of order, or not as its hash says")
    h, f, d = BytesIO(header), BytesIO(facts), BytesIO(data[16:] or b"\0")
    _command, wall, _elapsed, tag = (number(h) for _ in range(4))
    stream = ("store", "definition ", "instance ", "message ", "receipt ")[tag]
    stream += h.read(16).hex() if tag == 4 else str(number(h)) if tag else ""
    link = (at - number(h), h.read(32)) if number(h) else None
    actor, proven = (h.read(number(h)).decode(), number(h) == 1) if number(h) else (None, False)
    kinds, fields = zip(*((number(f), f.read(number(f))) for _ in iter(f.tell, len(facts))))
    time = (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=wall >> 1 ^ -(wall & 1))).replace(tzinfo=None)
    found = {"position": at, "time": time.isoformat("T", "milliseconds") + "Z", "actor": actor, "stream": stream}
    found |= {"authenticated": proven, "kinds": [*kinds], "reason": d.read(number(d)).decode() if number(d) else None}
    found |= {"data": re.findall("[^\0-\x1f\x7f\ufffd]+", d.read().decode(errors="replace"))}
    rows.append((at, own, line.pop("chain", ...)))  # One instance's export has no chain, and is checked by its links.
    require(line == found, at, f"edited: {[key for key in line | found if line.get(key, ...) != found.get(key, ...)]}")
    require(rows[0][2] != ... or link == (rows[-2][:2] if last else None), at, "the one before is missing or changed")
    bare[stream] = 0 if {9, 308, 401} & {*kinds} else bare.get(stream) or (at if erased else 0)
    if kinds[0] == 503:  # A checkpoint. Between its chain and its digest lie seven numbers, and perhaps two more.
        anchor, chain, _ = number(c := BytesIO(fields[0])), c.read(32), [number(c) for _ in range(6)]
        _, digest = [number(c) for _ in range(2 * number(c) + 1)], int.from_bytes(c.read(number(c)), "little")
require(not (at := max(bare.values(), default=1)), at, "it or its data is missing, and no erasure follows")
is_store, end, heads = rows[0][2] != ..., anchor, {anchor: chain}
for at, own, given in rows:
    if at <= anchor:
        digest -= int.from_bytes(blake3(own).digest(length=2048), "little")
    else:
        require(at == end + 1 or not is_store, end + 1, "it is missing")
        end, heads[at] = at, blake3(heads[end] + own).digest() if is_store else own
    require(given == (... if not is_store else heads[at].hex() if at > anchor else None), at, "the chain differs")
require(digest % 2**16384 == 0, anchor, "the records up to here are not those that pruning has left")
for position, noted in (head.lower().split(":") for head in sys.argv[3:]):
    flaw = "it has been pruned" if int(position) < anchor else "the export ends before it, or differs from the head"
    require(int(position) in heads and heads[int(position)].hex() == noted, position, flaw)
print(f"ok: {len(rows)} records of {'a store' if is_store else 'one instance'}; head {end}:{heads[end].hex()}")
