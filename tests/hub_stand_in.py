"""The few read-only routes of the Hub that its client needs, served from memory."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit


def hub_handler(repositories, downloads):
    """`repositories` maps (id, revision) to {path: bytes}. Each file sent is added to `downloads`."""
    commits = {key: hashlib.sha1(repr(key).encode()).hexdigest() for key in repositories}

    def entry(path, content):
        return {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            route = r"(?:/api)?(?:/datasets|/models)?/([^/]+/[^/]+)(?:/([a-z-]+)/([^/]+)/?(.*))?"
            match = re.fullmatch(route, unquote(urlsplit(self.path).path))
            repo, verb, revision, path = match.groups() if match else (None,) * 4
            key = next(
                (key for key in commits if key[0] == repo and (revision or "main") in (key[1], commits[key])), None
            )
            if key is None:
                known = any(key[0] == repo for key in commits)
                return self.reply(404, b"{}", {"X-Error-Code": "RevisionNotFound" if known else "RepoNotFound"})
            files = repositories[key]
            if verb == "resolve":
                return self.send_file(files, path, commits[key])
            if verb == "tree":
                answer = [entry(name, content) for name, content in files.items() if name.startswith(path)]
            elif verb == "paths-info":
                asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
                answer = [entry(name, files[name]) for name in asked if name in files]
            else:
                answer = {"id": repo, "sha": commits[key], "siblings": [{"rfilename": name} for name in files]}
            self.reply(200, json.dumps(answer).encode())

        do_HEAD = do_POST = do_GET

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
