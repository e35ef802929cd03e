"""Holds a live cluster's REST API against Slurm's own OpenAPI document.

    sluice up --nodes 2 --accounting -- python3 .ci/check_rest.py FOLDER

FOLDER has Slurm's `openapi-25.05.json`, and its real answers in `samples/`. Every operation of the document must be
served. Every answer must fit that document and our own, except where one of Slurm's own answers does not.
"""

import getpass
import http.client
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from jsonschema import Draft4Validator

Json = Any
# Where in an answer, with * for each index, and which keyword of the schema is broken there.
Breach = tuple[str, str]

USER = getpass.getuser()
PATIENCE_S = 60
SET_UP = f"""
sacctmgr -i add account physics
sacctmgr -i add qos short maxwall=10 maxtrespu=cpu=2
sacctmgr -i add user {USER} account=physics wckey=survey
sbatch --wait --output=/dev/null --wrap 'srun false' || true
sbatch --output=/dev/null --account=physics --time=60 --wrap 'srun sleep 600'
sbatch --output=/dev/null --hold --array=1-3 --wrap true
scontrol update nodename=n2 state=drain reason=fan
scontrol create reservation reservationname=later starttime=now+1week duration=60 nodes=n1 users={USER}
"""
# What stands for a path's parameter in a request that reads.
EXISTING = {
    "job_id": "2",
    "node_name": "n1",
    "partition_name": "main",
    "reservation_name": "later",
    "qos": "short",
    "name": USER,
    "cluster_name": "sluice",
    "id": "1",
    "account_name": "physics",
}
ABSENT = "999999"
# Of Slurm's answers to writes there are no samples. It gives null here after a job's update.
UNSAMPLED_BREACHES = {("results", "type")}


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    description: Json

    def target(self) -> str:
        """A request that writes names nothing that exists, and so leaves the cluster as it is."""
        reads = self.method == "GET"
        path = re.sub(r"\{(\w+)\}", lambda name: EXISTING[name[1]] if reads else ABSENT, self.path)
        if path.endswith("/association/") and reads:
            return f"{path}?account=physics&user={USER}"
        return f"{path}?account={ABSENT}" if self.method == "DELETE" else path


class Server:
    def __init__(self) -> None:
        self.address = urlsplit(os.environ["SLUICE_REST_URL"]).netloc
        self.token = shell("scontrol token").strip().removeprefix("SLURM_JWT=")

    def ask(self, method: str, target: str, body: Json = None) -> Json:
        """The answer, or None if no route gave one. A route that changed nothing gives an empty one."""
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE_S)
        headers = {"X-SLURM-USER-TOKEN": self.token, "Content-Type": "application/json"}
        connection.request(method, target, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read()
        connection.close()
        return json.loads(text or "{}") if response.getheader("Content-Type") == "application/json" else None


def shell(script: str) -> str:
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


def operations(document: Json) -> Iterator[Operation]:
    for path, methods in document["paths"].items():
        for method, description in methods.items():
            yield Operation(method.upper(), path, description)


def breaches(document: Json, operation: Json, answer: Json) -> dict[Breach, str]:
    schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
    validator = Draft4Validator({"allOf": [schema], "components": document["components"]})
    found = {}
    for error in validator.iter_errors(answer):
        if error.instance is None and error.schema.get("nullable"):
            continue
        place = "/".join("*" if isinstance(step, int) else step for step in error.absolute_path)
        keyword = error.message if error.validator == "required" else str(error.validator)
        # Slurm requires a nested field by its path, such as cpus/count.
        nested = re.match(r"'(\w+)/(\w+)", keyword)
        if not (nested and nested[2] in error.instance.get(nested[1], {})):
            found[place, keyword] = error.message[:200]
    return found


def slurms_own_breaches(document: Json, samples: Path) -> set[Breach]:
    """Not every version has samples."""
    found: set[Breach] = set()
    for sample in samples.glob("*.json"):
        version, name = sample.stem.split("-", 1)
        root = "slurmdb" if name.startswith("slurmdb-") else "slurm"
        name = "job/{job_id}" if name in ("job", "error") else name.removeprefix("slurmdb-")
        path = f"/{root}/{version}/{name}"
        methods = document["paths"].get(path) or document["paths"][f"{path}/"]
        found |= breaches(document, methods["get"], json.loads(sample.read_text())).keys()
    return found


def populate() -> None:
    shell(SET_UP)
    deadline = time.monotonic() + PATIENCE_S
    while "2.0" not in shell("squeue --steps --noheader --format=%i").split():
        if time.monotonic() > deadline:
            sys.exit("job 2 did not start its step")
        time.sleep(0.05)


def faults(folder: Path) -> Iterator[str]:
    document = json.loads((folder / "openapi-25.05.json").read_text())
    excused = slurms_own_breaches(document, folder / "samples") | UNSAMPLED_BREACHES
    server = Server()
    our_document = server.ask("GET", "/openapi/v3")
    ours = {(it.method, it.path, it.description["operationId"]): it.description for it in operations(our_document)}
    job = {"script": "#!/bin/sh\n", "current_working_directory": "/", "environment": ["A=b"], "hold": True}
    for operation in operations(document):
        name = f"{operation.method} {operation.path}"
        our_description = ours.get((operation.method, operation.path, operation.description["operationId"]))
        if our_description is None:
            yield f"{name}: our document lacks {operation.description['operationId']}"
            continue
        body = {"job": job} if "submit" in name else {"jobs": [ABSENT]} if name.startswith("DELETE") else {}
        answer = server.ask(operation.method, operation.target(), None if operation.method == "GET" else body)
        if answer is None:
            yield f"{name}: not served"
            continue
        if not answer and operation.method != "GET":
            continue
        # There is no cloud instance to find.
        if operation.method == "GET" and answer["errors"] and "instance" not in name:
            yield f"{name}: {answer['errors'][0]['description']}"
        found = breaches(our_document, our_description, answer)
        # Slurm's document gives this route the schema of /jobs/, which its answer is nothing like.
        if not name.endswith("/jobs/state/"):
            against_slurms = breaches(document, operation.description, answer)
            found |= {breach: message for breach, message in against_slurms.items() if breach not in excused}
        for breach, message in found.items():
            yield f"{name}: {breach[0]}: {message}"


def main() -> None:
    populate()
    found = list(faults(Path(sys.argv[1])))
    shell("scancel --me")
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
