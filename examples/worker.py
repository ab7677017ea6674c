import json
import os
import urllib.request

URL = os.environ.get("PERDURE_URL", "http://127.0.0.1:8080") + "/api/v1"
HEADERS = {"Authorization": "Bearer " + os.environ.get("PERDURE_TOKEN", "")}


def post(path, body):
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), HEADERS)
    return json.load(urllib.request.urlopen(request, timeout=60))


while True:
    for job in post("/jobs/take", {"type": "reserve", "limit": 10, "wait": "30s"})["jobs"]:
        try:
            verb, report = "complete", {"variables": {"reserved": job["variables"]["total"]}}
        except Exception as error:
            verb, report = "fail", {"message": repr(error)}
        print(post("/jobs/reports", {"reports": [{"job": job["job"], verb: {"lease": job["lease"], **report}}]}))
