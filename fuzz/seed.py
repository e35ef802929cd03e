"""Makes each target's first corpus and its dictionary: seed.py SLUICE FOLDER [MORE...].

The seeds come from the transcripts, the compatibility page, the tests' strings and the OpenAPI document.
"""

import base64
import hashlib
import io
import json
import lzma
import re
import shlex
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
SITE = (ROOT / "fuzz/site/slurm.conf").read_text()
TRANSCRIPTS = [path.read_text(errors="replace") for path in sorted(ROOT.glob("tests/transcripts/*/*.t"))]
CLIENT = (
    r"s(?:acct|acctmgr|alloc|attach|batch|bcast|cancel|control|diag|eff|info|prio|queue|report|run|share|stat|trigger)"
)
MOST_BYTES = 4096
# Each option, key and field gets each of these.
EDGES = (0, 1, 2**32 - 1, 2**63 - 1)
# What goes before and after an option or a key of each section of the compatibility page.
LINES = {
    "sbatch": "sbatch --wrap=true {}\nscontrol show job",
    "srun": "srun --jobid=1 {} true",
    "salloc": "salloc {} true",
    "scontrol update JobId=": "scontrol update JobId=3 {}\nscontrol show job 3",
    "scontrol update NodeName=": "scontrol update NodeName=n1 {}\nscontrol show node n1",
    "scontrol create reservation": "scontrol create res Start=now+1 Duration=5 Users=root NodeCnt=1 {}",
    "slurm.conf: PartitionName lines": "scontrol update PartitionName=main {}\nsinfo -o %all",
}
KEYS = {
    "slurm.conf": "{}",
    "slurm.conf: NodeName lines": "NodeName=n5 {}",
    "slurm.conf: PartitionName lines": "PartitionName=last Nodes=ALL Default=YES {}",
    "slurm.conf: NodeSet lines": "NodeSet=set {}",
    "slurm.conf: DownNodes lines": "DownNodes=n1 {}",
    "gres.conf": ">>> gres.conf\nName=gpu {}",
}

Seeds = Iterator[str | bytes]


def strings(*patterns: str) -> list[str]:
    """The string literals of those Rust files."""
    text = "".join(path.read_text() for pattern in patterns for path in sorted(ROOT.glob(f"crates/{pattern}.rs")))
    found = re.findall(r'"((?:[^"\\]|\\.)*)"', text.replace("'\"'", ""), re.DOTALL)
    return [it.replace("\\\n", "").replace("\\n", "\n").replace('\\"', '"') for it in found]


def options() -> Iterator[tuple[str, str]]:
    for section in (ROOT / "docs/compatibility.md").read_text().split("\n## ")[1:]:
        title, text = section.split("\n", 1)
        for name in re.findall(r"`([^` ]+)`", text):
            for edge in EDGES:
                yield title, name if "=" in name[:-1] else f"{name.removesuffix('=')}={edge}"


def command_lines(transcript: str) -> Iterator[str]:
    for line in re.findall(r"^  [$>] (.*)", transcript, re.MULTILINE):
        for command in re.findall(rf"(?:\b[A-Z_]+=\S+ )*\b{CLIENT} (?:'[^']*'|\"[^\"]*\"|[^|;&<>)'\"])*", line):
            try:
                words = shlex.split(re.sub(r"\$\w+|\s[12]$", lambda it: "1" if "$" in it[0] else it[0], command))
            except ValueError:
                continue
            yield " ".join(word.replace(" ", "\t") for word in words)


def commands() -> Seeds:
    for transcript in TRANSCRIPTS:
        lines = list(command_lines(transcript))
        yield from lines
        yield from ("\n".join(lines[at : at + 4]) for at in range(0, len(lines), 8))
    for title, option in options():
        line = LINES.get(title, title.removesuffix(" COMMAND") + " {}").replace("= {}", "={}")
        if re.match(r"S[A-Z]+_", option):
            yield f"{option} {line.format('')}".replace("  ", " ")
        elif re.match(CLIENT, line):
            yield from (line.format(option), line.format(option.removesuffix("=1")))


def config(more: list[Path]) -> Seeds:
    start = f"{SITE}>>> gres.conf\n{(ROOT / 'fuzz/site/gres.conf').read_text()}"
    for title, key in options():
        if title == "slurmdbd.conf":
            yield f"\n>>> {title}\n{(ROOT / 'fuzz/site/slurmdbd.conf').read_text()}{key}"
        elif title in KEYS or title.endswith(".conf"):
            yield start.replace(">>>", KEYS.get(title, f">>> {title}\n{{}}").format(key) + "\n>>>")
    for transcript in TRANSCRIPTS:
        files = {"slurm.conf": SITE}
        for name, line in re.findall(r"^% (\S+\.(?:conf|yaml)): (\S.*| .*)", transcript, re.MULTILINE):
            files[name] = files.get(name, "") + line + "\n"
        yield "".join(f"\n>>> {name}\n{text}" for name, text in files.items())
    for text in strings("config/tests/config/*"):
        if "\n" in text or "=" in text:
            yield SITE + text
            if re.search("SwitchName|BlockName|- topology|- resource", text):
                name = "topology.yaml" if "- top" in text else "resources.yaml" if "- res" in text else "topology.conf"
                yield f"{SITE}TopologyPlugin=topology/{'block' if 'Block' in text else 'tree'}\n>>> {name}\n{text}"
    for main in (path for path in more if path.name == "slurm.conf"):
        whole = b"".join(
            b"\n>>> %s\n%s" % (it.name.encode(), it.read_bytes()) for it in more if it.parent == main.parent
        )
        yield re.sub(rb"(?m)^\s*(#.*)?\n", b"", whole).replace(b">>>", b"\n>>>")


def scripts(more: list[Path]) -> Seeds:
    yield from (path.read_bytes() for path in more if path.suffix == ".sh")
    for text in TRANSCRIPTS:
        yield "#!/bin/sh\n" + "\n".join(re.findall(r"#(?:SBATCH|PBS|BSUB)[^\\\n']*", text))
    for word in strings("commands/src/sbatch/foreign"):
        for line in (f"#PBS -l {word}=1", f"#PBS -l nodes=2:{word}=1", f"#PBS {word} 1", f"#BSUB {word} 1"):
            yield f"#!/bin/sh\n{line}\n"


def archives() -> Seeds:
    text = (ROOT / "tests/transcripts/reports/archive.t").read_text()
    digits = re.findall(r"^  > (\S+)$", text.split("> END")[0], re.MULTILINE)
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode("".join(digits)))) as archive:
        for file in filter(None, map(archive.extractfile, archive)):
            file.readline()
            entries = b""
            while length := file.read(4):
                entries += file.read(int.from_bytes(length))
            yield entries


def examples(schema: Any, document: Any, depth: int = 0) -> Iterator[Any]:
    """Values that each set one field."""
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].split("/")[-1]]
    if "number" in schema.get("properties", {}):
        yield from ({"set": True, "number": edge} for edge in EDGES)
    elif "properties" in schema and depth < 9:
        for name, field in schema["properties"].items():
            if name not in ("meta", "errors", "warnings"):
                yield from ({name: it} for it in examples(field, document, depth + 1))
    elif "items" in schema:
        yield from ([it] for it in examples(schema["items"], document, depth + 1))
    elif "enum" in schema or schema.get("type") == "boolean":
        yield schema.get("enum", [True])[0]
    else:
        yield from map(str if schema.get("type") == "string" else int, EDGES)


def rest(program: str) -> Seeds:
    document = json.loads(subprocess.check_output([program, "slurmrestd", "--generate-openapi-spec", "-d", "v0.0.43"]))
    job = {"script": "#!/bin/sh\n", "environment": ["A=b"], "current_working_directory": "/"}
    names = {"job_id": "3", "node_name": "n1", "partition_name": "main"}
    for pattern, methods in document["paths"].items():
        path = re.sub(r"\{(\w+)\}", lambda it: names.get(it[1], "lab"), pattern)
        for method, operation in methods.items():
            start = f"{method.upper()} {path}"
            yield from (start, start.replace("0.43", "0.40") + "\nAccept: application/yaml;q=0.5")
            yield from (f"{start}?{it['name']}={edge}" for it in operation.get("parameters", []) for edge in EDGES)
            if "requestBody" not in operation or pattern.endswith("/config"):
                continue
            for body in examples(operation["requestBody"]["content"]["application/json"]["schema"], document):
                if pattern.endswith("/submit") and "job" in body:
                    body["job"] = job | body["job"]
                for items in (it for it in body.values() if isinstance(it, list) and isinstance(it[0], dict)):
                    items[0] = {"name": "lab", "account": "lab", "cluster": "test"} | items[0]
                if "jobs" not in body or not pattern.endswith(("/submit", "/allocate")):
                    yield f"{start}\nContent-Type: application/json\n\n{json.dumps(body)}"
    yield "POST /slurm/v0.0.43/job/3\nContent-Type: application/yaml\n\nname: &a x\ncomment: *a\nnice: 1\n"
    yield "POST /slurm/v0.0.43/job/3\nIdempotency-Key: 1\n\nname=x&nice=1"


def traces(more: list[Path]) -> Seeds:
    yield from strings("simulator/src/trace/tests")
    for path in (path for path in more if path.name.endswith(".swf.xz")):
        lines = [line for line in lzma.decompress(path.read_bytes()).splitlines(True) if not line.startswith(b";")]
        yield from (b"".join(lines[:3]), lzma.compress(b"".join(lines[:3]), preset=0))


def keys() -> Seeds:
    yield json.dumps({"exp": 4_000_000_000, "nbf": 1, "sun": "root"})
    yield "eyJhbGciOiJIUzI1NiJ9.eyJzdW4iOiJyb290In0.AAAA"
    yield json.dumps({"keys": [{"alg": "HS256", "kty": "oct", "kid": "1", "k": "A" * 43, "exp": 1, "use": "default"}]})
    yield json.dumps({"keys": [{"kty": "RSA", "kid": "1", "n": "z" * 344, "e": "AQAB"}]})


def handshake() -> Seeds:
    def der(tag: int, *parts: bytes) -> bytes:
        return bytes([tag, len(b"".join(parts))]) + b"".join(parts)

    empty, times = der(0x30), der(0x30, der(0x17, b"250101000000Z"), der(0x18, b"20600101000000Z"))
    yield der(0x30, der(0x30, der(2, b"\1"), empty, empty, times, empty, empty), empty, der(3, b"\0x"))
    yield b"\xa2\x00\x01\x01\x58\x28" + bytes(40)


def configless() -> Seeds:
    yield from ("nameserver ::1 # x\nsearch a. b\n", "a:1,[::1]:2,b")
    yield b"\x81\xa3\x00\x6aslurm.conf\x01\x4fSlurmctldHost=a\x02\x19\x01\xa4"
    yield bytes.fromhex(
        "0000 8180 0001 0001 0000 0000 016100 0021 0001 c00c 0021 0001 00000001 0008 0001 0001 1aa1 c00c"
    )


def pmi() -> Seeds:
    first = [it for it in strings("mpi/src/pmi/tests") if it.startswith(("cmd=", "mcmd="))]
    yield from (f"{it}|cmd=barrier_in\n|1!" for it in first)
    yield from (f"cmd=init pmi_version=2\n|#{it}|#cmd=kvs-fence;|2!" for it in first if ";" in it)


def node() -> Seeds:
    yield b"l\0\x0b\0\0\0\x12\0\x04\0\0\0MIT-MAGIC-COOKIE-1\0\0abcd"
    yield b"\1\0\0\1h\0\0010\0\x12MIT-MAGIC-COOKIE-1\0\1c"
    yield from map(bytes.fromhex, ("8200820182018102", "8202818182 0107", "82028201 01"))


def main(program: str, folder: str, *more_folders: str) -> None:
    more = [path for it in more_folders for path in sorted(Path(it).rglob("*")) if path.is_file()]
    # Each target's seeds, and the sources whose strings make its dictionary.
    targets: dict[str, tuple[Any, list[str]]] = {
        "grammars": (strings("model/tests/grammar/*", "model/src/grammar/*/tests"), ["model/src/grammar/*"]),
        "config": (config(more), ["config/src/**/*"]),
        "commands": (commands(), ["commands/src/**/*"]),
        "crontabs": (iter(strings("commands/src/scrontab/*")), ["commands/src/scrontab/*"]),
        "completions": (
            (line for text in TRANSCRIPTS for line in re.findall(r"JobId=.* UserId=.*", text)),
            ["commands/src/sacct/completion"],
        ),
        "scripts": (scripts(more), ["commands/src/sbatch/*", "commands/src/job_options/*"]),
        "multi-prog": (["0 a 'b c' %t\n1-2,3 d %o \\\n e\n", "0 a\n* b\n"], ["commands/src/srun/multi_prog"]),
        "dumps": (
            [path.read_bytes() for path in more if path.suffix == ".cfg"]
            + ["\n".join(re.findall(r"\b(?:Cluster|Parent|Account|User|QOS) - .*", it)) for it in TRANSCRIPTS],
            ["commands/src/sacctmgr/*", "model/src/accounting/admin/*"],
        ),
        "archives": (archives(), []),
        "traces": (traces(more), ["simulator/src/trace/*"]),
        "rest": (rest(program), ["rest/src/**/*"]),
        "requests": ([bytes.fromhex("82018382 820101 820080 8200818200 8103 f6"), bytes.fromhex("820281820101")], []),
        "messages": ([], []),
        "keys": (keys(), ["protocol/src/token/*", "protocol/src/auth/jwks"]),
        "handshake": (handshake(), []),
        "configless": (configless(), ["protocol/src/configless/*"]),
        "pmi": (pmi(), ["mpi/src/pmi/*"]),
        "node": (node(), []),
    }
    for name, (seeds, sources) in targets.items():
        corpus = Path(folder, name, "corpus")
        corpus.mkdir(parents=True)
        for seed in seeds:
            content = (seed.encode() if isinstance(seed, str) else seed)[:MOST_BYTES]
            (corpus / hashlib.sha1(content).hexdigest()).write_bytes(content)
        words = {"=", *(it for it in strings(*sources) if re.fullmatch(r"[!#-\[\]-~]{2,30}", it))}
        corpus.with_name("dictionary").write_text("".join(f'"{word}"\n' for word in sorted(words)))


if __name__ == "__main__":
    main(*sys.argv[1:])
