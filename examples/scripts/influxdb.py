#!/usr/bin/env python3
"""Weighs each pod by the GPU headroom that InfluxDB 1.x has on record for it.

It reads points such as `gpu,address=10.0.0.1 busy_percent=40`.
Parameters: `database` (default `telemetry`) and `window` (default `5m`).
"""

import base64
import json
import re
import sys
import urllib.error
import urllib.parse
import urllib.request

TIMEOUT_SECONDS = 3
# A busy pod keeps a little traffic, and the weights are never all zero.
LEAST_WEIGHT = 1


def busy_percent_by_address(source, parameters):
    window = parameters.get("window", "5m")
    if not re.fullmatch(r"[0-9]+[smhd]", window):
        raise ValueError(f"the parameter window must be a duration such as 5m, not {window!r}")
    # now() is InfluxDB's clock. In a simulation, the script's own clock reads scenario time.
    query = f'SELECT mean("busy_percent") FROM "gpu" WHERE time > now() - {window} GROUP BY "address"'
    form = urllib.parse.urlencode({"db": parameters.get("database", "telemetry"), "q": query})
    request = urllib.request.Request(f"{source['endpoint'].rstrip('/')}/query?{form}")
    if source.get("username"):
        credentials = f"{source['username']}:{source.get('password', '')}"
        request.add_header("Authorization", "Basic " + base64.b64encode(credentials.encode()).decode())

    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        result = json.load(response)["results"][0]
    # InfluxDB answers 200 to a statement that fails.
    if "error" in result:
        raise ValueError(f"InfluxDB refused the query: {result['error']}")
    return {series["tags"]["address"]: series["values"][0][1] for series in result.get("series", [])}


def addresses_of(members):
    if isinstance(members, list):
        return members
    return [address for pool in members.values() for address in pool["member_ips"]]


def weigh(request):
    addresses = addresses_of(request["pool_member_ips"])
    busy = busy_percent_by_address(request["data_source"], request.get("parameters", {}))
    known = [busy[address] for address in addresses if address in busy]
    if not known:
        raise ValueError("InfluxDB has no recent point for any pod")
    print(f"points for {len(known)} of {len(addresses)} pods", file=sys.stderr)
    # A pod with no points, such as a new one, counts as average.
    average = sum(known) / len(known)
    return {address: max(LEAST_WEIGHT, round(100 - busy.get(address, average))) for address in addresses}


def answer(request):
    if request["action"] != "run":
        return {"status": "success"}
    try:
        return {"status": "success", "weights": weigh(request)}
    except urllib.error.URLError as error:
        return {"status": "error", "message": f"cannot query InfluxDB: {error}"}
    except ValueError as error:
        return {"status": "error", "message": str(error)}


if __name__ == "__main__":
    json.dump(answer(json.load(sys.stdin)), sys.stdout)
