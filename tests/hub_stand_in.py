"""The routes of the Hub that its client needs to download and to upload, served from memory."""

import base64
import hashlib
import json
import re
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit

TOKENS = {"Bearer hf_writer": 200, "Bearer hf_reader": 403}


def hub_handler(repositories, downloads, created=None, drops=()):
    """`repositories` maps (id, revision) to {path: bytes}. Each file sent is added to `downloads`.

    `created` gets the request that made each repository. A request whose path holds one of `drops` is cut off.
    """
    created, blobs = {} if created is None else created, {}

    def commit_of(key):
        return hashlib.sha1(repr((key, sorted(repositories[key]))).encode()).hexdigest()

    def entry(path, content):
        return {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            route = r"(?:/api)?(?:/datasets|/models|/spaces)?/([^/]+/[^/]+)(?:/([a-z-]+)/([^/]+)/?(.*))?"
            match = re.fullmatch(route, unquote(urlsplit(self.path).path))
            repo, verb, revision, path = match.groups() if match else (None,) * 4
            keys = [key for key in repositories if key[0] == repo]
            key = next((key for key in keys if (revision or "main") in (key[1], commit_of(key))), None)
            if key is None:
                return self.reply(404, b"{}", {"X-Error-Code": "RevisionNotFound" if keys else "RepoNotFound"})
            files = repositories[key]
            if verb == "resolve":
                return self.send_file(files, path, commit_of(key))
            if verb == "tree":
                answer = [entry(name, content) for name, content in files.items() if name.startswith(path)]
            elif verb == "paths-info":
                answer = [entry(name, files[name]) for name in parse_qs(self.body.decode())["paths"] if name in files]
            elif verb in ("preupload", "commit"):
                answer = getattr(self, verb)(files)
            else:
                answer = {"id": repo, "sha": commit_of(key), "siblings": [{"rfilename": name} for name in files]}
                answer["private"] = created.get(repo, {}).get("visibility") == "private"
            self.reply(200, json.dumps(answer).encode())

        do_HEAD = do_GET

        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            if any(part in self.path for part in drops):
                return None
            if "paths-info" not in self.path and (status := TOKENS.get(self.headers["Authorization"], 401)) != 200:
                return self.reply(status, b'{"error": "refused"}')
            if self.path == "/api/validate-yaml":
                return self.reply(200, b"{}")
            if self.path == "/api/repos/create":
                return self.create(json.loads(self.body))
            if self.path.endswith("/info/lfs/objects/batch"):
                objects = json.loads(self.body)["objects"]
                for item in objects:
                    item["actions"] = {"upload": {"href": f"{self.address}/blobs/{item['oid']}"}}
                return self.reply(200, json.dumps({"objects": objects}).encode())
            return self.do_GET()

        def do_PUT(self):
            content = self.rfile.read(int(self.headers["Content-Length"]))
            blobs[hashlib.sha256(content).hexdigest()] = content
            self.reply(200, b"")

        @property
        def address(self):
            return f"http://{self.headers['Host']}"

        def create(self, request):
            repo = f"{request['organization']}/{request['name']}"
            is_new = (repo, "main") not in repositories
            if is_new:
                repositories[repo, "main"], created[repo] = {}, request
            url = f"{self.address}/{'spaces/' * (request.get('type') == 'space')}{repo}"
            self.reply(200 if is_new else 409, json.dumps({"url": url}).encode())

        def preupload(self, files):
            request = json.loads(self.body)
            ignored = request.get("gitIgnore", files.get(".gitignore", b"").decode()).split()
            for file in request["files"]:
                names = f"/{file['path']}", *file["path"].split("/")
                file["shouldIgnore"] = any(fnmatch(name, pattern) for name in names for pattern in ignored)
                file["uploadMode"] = "lfs" if file["path"].endswith((".safetensors", ".png")) else "regular"
            return request

        def commit(self, files):
            for line in map(json.loads, self.body.splitlines()):
                value = line["value"]
                if line["key"] in ("file", "lfsFile"):
                    files[value["path"]] = blobs[value["oid"]] if "oid" in value else base64.b64decode(value["content"])
            return {"commitUrl": f"{self.address}/a/b/commit/{'0' * 40}", "commitOid": "0" * 40}

        def send_file(self, files, path, commit):
            if path not in files:
                return self.reply(404, b"", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
            content = files[path]
            headers = {"X-Repo-Commit": commit, "ETag": f'"{entry(path, content)["oid"]}"'}
            if self.command == "GET":
                downloads.append(path)
            if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
                return self.reply(206, content[int(span[1]) : int(span[2]) + 1], headers)
            self.reply(200, content, headers)

        def reply(self, status, body, headers=()):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(headers)}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    return Hub
