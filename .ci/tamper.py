"""Changes exports in every way that tools/check_export.py must find. Usage: tamper.py PERDURE"""

import contextlib
import copy
import gzip
import io
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from blake3 import blake3

Line = dict[str, Any]
CHECKER = Path(__file__).resolve().parent.parent / "tools" / "check_export.py"
CODE = compile(CHECKER.read_text(), CHECKER, "exec")
PERDURE = Path(sys.argv[1]).resolve()
MODEL = """<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><message id="m" name="paid"/>
<process id="p" isExecutable="true"><startEvent id="s"/><receiveTask id="r" messageRef="m"/>
<sequenceFlow id="f" sourceRef="s" targetRef="r"/></process></definitions>"""


def perdure(*arguments: str) -> str:
    return subprocess.run([PERDURE, *arguments], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def export(*arguments: str) -> list[Line]:
    return [json.loads(line) for line in perdure("export", *arguments).split("\n")[:-1]]


def head() -> str:
    return str(json.loads(perdure("verify", "--json"))["head"])


def flaw(lines: list[Line], *arguments: str) -> str | None:
    """Runs the checker in this process, since it runs thousands of times."""
    Path("export").write_text("".join(json.dumps(line) + "\n" for line in lines))
    sys.argv = [CHECKER.name, "export", *arguments]
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(CODE, {})
    except SystemExit as refusal:
        return str(refusal)
    finally:
        sys.excepthook = sys.__excepthook__
    return None


def edits(line: Line) -> Iterator[Line]:
    for part, digits in line["raw"].items():
        for at in range(len(digits) // 2):
            changed = bytearray.fromhex(digits)
            changed[at] ^= 1 << at % 8
            yield line | {"raw": line["raw"] | {part: changed.hex()}}
    yield line | {"raw": line["raw"] | {"added": ""}}
    yield line | {"position": line["position"] + 1}
    yield line | {"time": line["time"][:-2] + str(9 - int(line["time"][-2])) + "Z"}
    yield line | {"actor": None if line["actor"] else "u2"}
    yield line | {"authenticated": not line["authenticated"]}
    yield line | {"kinds": line["kinds"][1:]}
    yield line | {"data": [*line["data"], "more"]}
    for field in ("actor", "reason", "stream", "hash", "added", *({"chain"} & line.keys())):
        yield line | {field: f"{line.get(field)}0"}
    for field in line.keys() - {"raw", "position", "hash", "chain"}:
        yield {key: value for key, value in line.items() if key != field}
    for at, text in enumerate(line["data"]):
        for others in ([], [text + "0"], [text[:-1] + "~"]):
            yield line | {"data": line["data"][:at] + others + line["data"][at + 1 :]}
    if data := bytes.fromhex(line["raw"]["data"]):
        yield line | {"data": [], "reason": None, "raw": line["raw"] | {"data": "", "erased": blake3(data).hexdigest()}}


def tamper_with(lines: list[Line], noted: str) -> int:
    assert flaw(lines) is None and flaw(lines, "--head", noted) is None, flaw(lines, "--head", noted)
    tried = 0
    for at, line in enumerate(lines):
        before, after = lines[:at], lines[at + 1 :]
        for edited in edits(line):
            found = flaw([*before, edited, *after]) or ""
            assert found.startswith(f"position {edited['position']}:"), (line, edited, found)
            tried += 1
        assert not after or flaw(before + after), f"without line {at}"
        assert flaw([*before, line, line, *after]), f"line {at} twice"
        assert flaw(before, "--head", noted), f"cut before line {at}"
    for one, other in itertools.combinations(range(len(lines)), 2):
        swapped = copy.deepcopy(lines)
        swapped[one], swapped[other] = swapped[other], swapped[one]
        assert flaw(swapped), f"lines {one} and {other} swapped"
        swapped[one]["position"], swapped[other]["position"] = lines[one]["position"], lines[other]["position"]
        assert flaw(swapped), f"lines {one} and {other} swapped and renumbered"
    return tried


def main() -> None:
    assert len(CHECKER.read_text().splitlines()) < 60
    Path("p.bpmn").write_text(MODEL)
    perdure("deploy", "p.bpmn")
    early = head()
    perdure("start", "p", "--key", "old", "--var", "total=120", "--var", f"note=é\u2028𝄞{'long ' * 60}")
    perdure("start", "p", "--key", "pruned", "--actor", "ü1", "--reason", "by\nphone", "--request-id", "r1")
    perdure("cancel", "2")
    tried = tamper_with(export(), head())

    perdure("prune", "--older-than", "0s")
    perdure("start", "p", "--key", "erased", "--actor", "u1")
    perdure("publish", "other", "--key", "erased", "--var", "x=1")
    perdure("publish", "paid", "--key", "erased", "--var", "paid=true")
    perdure("erase", "--key", "erased")
    perdure("publish", "paid", "--key", "nobody's")
    perdure("set", "1", "--var", "total=59.97")
    lines = export()
    assert len({line["stream"].split()[0] for line in lines}) == 5
    assert "pruned" in (flaw(lines, "--head", early) or "")
    tried += tamper_with(lines, head())
    for own in (export("1"), export("3")):
        tried += tamper_with(own, f"{own[-1]['position']}:{own[-1]['hash']}")

    for text, status in ((perdure("export"), 0), (perdure("export").replace("59.97", "59.98"), 1), ("{", 1)):
        Path("export").write_text(text, encoding="utf-8")
        ran = subprocess.run([sys.executable, CHECKER, "export", "--head", head()], capture_output=True, check=False)
        assert ran.returncode == status and ran.stderr.startswith(b"position") == bool(status), ran

    # These have every kind of event.
    for frozen in sorted(CHECKER.parent.parent.glob("tests/format/*/store.db.gz")):
        Path("perdure.db").write_bytes(gzip.decompress(frozen.read_bytes()))
        assert (found := flaw(export(), "--head", head())) is None, (frozen, found)
    print(f"the checker has found all of {tried} edits, and every drop, swap and cut")


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    main()
