"""Small packages, and a loopback index that lays them out as the public ones do."""

import base64
import contextlib
import hashlib
import http.server
import io
import json
import tarfile
import threading
import zipfile
from urllib.parse import unquote


def wheel(name, version, code="", requires=(), tag="py3-none-any"):
    """Its file name and bytes."""
    info, data = f"{name}-{version}.dist-info", io.BytesIO()
    needs = "".join(f"Requires-Dist: {need}\n" for need in requires)
    files = {
        f"{name}.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return f"{name}-{version}-{tag}.whl", data.getvalue()


def tarball(name, version, code="", requires=None):
    """Its file name and bytes."""
    data, manifest = io.BytesIO(), {"name": name, "version": version, "dependencies": requires or {}}
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, text in {"package.json": json.dumps(manifest), "index.js": code}.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return f"{name.rpartition('/')[2]}-{version}.tgz", data.getvalue()


class Index(http.server.ThreadingHTTPServer):
    """A simple index under /simple, and an npm registry under /npm."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.pages = f"http://127.0.0.1:{self.server_port}", {}

    def publish(self, *files):
        for name, data in files:
            (self._wheel if name.endswith(".whl") else self._tarball)(name, data)

    def _wheel(self, name, data):
        digest, page = hashlib.blake2b(data, digest_size=32).hexdigest(), f"/simple/{name.partition('-')[0]}/"
        path = f"/packages/{digest[:2]}/{digest[2:4]}/{digest[4:]}/{name}"
        link = f'<a href="{path}#sha256={hashlib.sha256(data).hexdigest()}">{name}</a>'
        self.pages |= {path: data, page: self.pages.get(page, b"") + link.encode()}

    def _tarball(self, name, data):
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            manifest = json.load(archive.extractfile("package/package.json"))
        page = f"/npm/{manifest['name']}"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        manifest["dist"] = {"tarball": f"{self.url}{page}/-/{name}", "integrity": integrity}
        listed = json.loads(self.pages.get(page, "{}")).get("versions", {}) | {manifest["version"]: manifest}
        document = {"name": manifest["name"], "versions": listed, "dist-tags": {}}
        self.pages |= {f"{page}/-/{name}": data, page: json.dumps(document).encode()}


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        page = self.server.pages.get(unquote(self.path))
        self.send_response(404 if page is None else 200)
        self.send_header("Content-Type", "text/html" if "/simple/" in self.path else "application/json")
        self.send_header("Content-Length", str(len(page or b"")))
        self.end_headers()
        return page or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with Index() as index:
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        yield index
        index.shutdown()
