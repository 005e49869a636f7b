"""Weighs each pod by the room left in its batch, read from Prometheus.

Parameters:
  batch_size  how many requests a pod can hold before it counts as full (default 256)
  smoothing   how far the weights move towards their target in one run, from 0 to 1 (default 0.1)
"""

import base64
import json
import sys
import urllib.parse
import urllib.request
from datetime import datetime, timezone

QUERY = "sum by (instance) (vllm:num_requests_running + vllm:num_requests_waiting)"
# A full pod keeps a little traffic, or nobody would see it recover.
LEAST_ROOM = 0.05


def members_of(request):
    members = request["pool_member_ips"]
    if isinstance(members, list):
        return members
    return [address for pool in members.values() for address in pool["member_ips"]]


def read_loads(source):
    """The requests that each pod holds, by address."""
    url = source["endpoint"].rstrip("/") + "/api/v1/query?" + urllib.parse.urlencode({"query": QUERY})
    query = urllib.request.Request(url)
    if source.get("username"):
        login = base64.b64encode(f"{source['username']}:{source['password']}".encode()).decode()
        query.add_header("Authorization", f"Basic {login}")
    with urllib.request.urlopen(query, timeout=5) as response:
        series = json.load(response)["data"]["result"]
    # An instance is 10.0.0.1:8000 or [fd00::1]:8000.
    return {urllib.parse.urlsplit("//" + one["metric"]["instance"]).hostname: float(one["value"][1]) for one in series}


def run(request):
    parameters = request.get("parameters", {})
    batch_size = float(parameters.get("batch_size", 256))
    smoothing = float(parameters.get("smoothing", 0.1))
    before = json.loads(request.get("state", {}).get("custom_plugin_state", {}).get("rooms", "{}"))
    loads = read_loads(request["data_source"])

    members = members_of(request)
    seen = {address: max(LEAST_ROOM, 1 - loads[address] / batch_size) for address in members if address in loads}
    # A pod that has not been scraped yet counts as an average one.
    average = sum(seen.values()) / len(seen) if seen else 1
    rooms = {}
    for address in members:
        last = before.get(address, average)
        rooms[address] = last + smoothing * (seen.get(address, average) - last)
        print(f"{address} holds {loads.get(address, 'an unknown number of')} requests", file=sys.stderr)

    return {
        "status": "success",
        "message": f"{len(seen)} of {len(members)} pods have metrics",
        # Weights need not add up to anything, so there is no remainder to place.
        "weights": {address: max(1, round(100 * room)) for address, room in rooms.items()},
        "state": {
            "last_run_timestamp": datetime.now(timezone.utc).isoformat(),
            "custom_plugin_state": {"rooms": json.dumps(rooms)},
        },
    }


def main():
    request = json.load(sys.stdin)
    try:
        reply = run(request) if request["action"] == "run" else {"status": "success"}
    except OSError as error:
        reply = {"status": "error", "message": f"Prometheus did not answer: {error}"}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
