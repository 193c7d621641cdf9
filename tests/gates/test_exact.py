"""Each postcondition against the output of a faulty fixer."""

import pytest

from prc.analysis.manifests import upgraded
from tests.fixers.fixing import check, sides

HEAD = "import flask, jinja2, requests, ssl, tarfile, yaml\napp = flask.Flask('a')\n"
GOOD = "requests.get(u«→, timeout=60»)"


def judge(kind, path, marked):
    old, new = (side.encode() for side in sides(marked))
    return check([f"prc.fixer.{kind}@0.1"], path, old, new)


@pytest.mark.parametrize(
    ("kind", "good", "faulty"),
    [
        (
            "yaml-safe-load",
            "yaml.«load→safe_load»(s)",
            [
                "yaml.«load→unsafe_load»(s)",
                "yaml.«load→safe_load_all»(s)",
                "yaml.«load(s)→safe_load(t)»",
                "«yaml.load→other.safe_load»(s)",
                "json.«load→safe_load»(s)",
                "yaml.«load→safe_load»(s, Loader=Mine)",
                "yaml.«load(s, Loader=Mine)→safe_load(s)»",
                "yaml.load(s, «Mine→yaml.SafeLoader»)",
                "yaml.load(s, yaml.«Loader→FullLoader»)",
                GOOD,
            ],
        ),
        (
            "http-timeout",
            GOOD,
            [
                "requests.get(u«→, timeout=None»)",
                "requests.get(u«→, timeout=60, verify=False»)",
                "requests.get(u«→, timeout=1, timeout=60»)",
                "requests.get(u, timeout=«5→60»)",
                "requests.get(u, **more«→, timeout=60»)",
                "requests.get(u, «data=d→timeout=60»)",
                "requests.get(u, «a=f(), b=g()→b=g(), a=f(), timeout=60»)",
                "requests.«get(u→post(u, timeout=60»)",
                "cache.get(u«→, timeout=60»)",
                "requests.get(u«→, timeout=60  # nosec\n»)",
                "requests.get(u«  # why→, timeout=60»\n)",
                "requests.get(u,«\n→ timeout=60\r\n»)",
                "requests.get(u«)→, timeout=60»",
                GOOD + "«→  # nosec»",
                GOOD + "\nx = «1→True»",
                GOOD + "\nx = «'a'→\"a\"»",
                GOOD + "«\n→\r\n»",
                GOOD + "«\ncheck()→»",
                "requests.get(u)«→\n»",
                "requests.get(u)",
            ],
        ),
        (
            "tls-verify",
            "requests.get(u, verify=«False→True»)",
            [
                "requests.get(u, verify=«False→0»)",
                "requests.get(u, verify=«True→False»)",
                "requests.get(u, stream=«False→True»)",
                "ssl.«_create_unverified_context→_create_stdlib_context»()",
                "ssl.«_create_unverified_context→create_default_context»(protocol)",
            ],
        ),
        (
            "flask-debug-off",
            "app.run(debug=«True→False»)",
            ["app.run(debug=«True→1»)", "loop.run(debug=«True→False»)", "«app.run(debug=True)→pass»"],
        ),
        (
            "jinja-autoescape",
            "jinja2.Environment(«→autoescape=True»)",
            ["jinja2.Environment(«→autoescape=False»)", "jinja2.Environment(autoescape=«choose→True»)"],
        ),
        (
            "tar-data-filter",
            "tarfile.open(p).extractall(«→filter='data'»)",
            ["tarfile.open(p).extractall(«→filter='fully_trusted'»)", "zipped.extractall(«→filter='data'»)"],
        ),
    ],
)
def test_python(kind, good, faulty):
    assert judge(kind, "a.py", HEAD + good) is None
    assert judge(kind, "a.py", "«\ufeff→»" + HEAD + good)
    assert [marked for marked in faulty if judge(kind, "a.py", HEAD + marked) is None] == []


@pytest.mark.parametrize(
    ("code", "marked"),
    [
        ("still-named", "«import a.List;\n→»class A { List l; }"),
        ("still-named", "«import a.List;\n→»/** {@link List} */ class A {}"),
        ("other-change", "«import a.*;\n→»class A {}"),
        ("other-change", "import a.«List→Map»;\nclass A {}"),
        ("other-change", "«import a.List; // why\n→»class A {}"),
        ("other-change", "«import a.List;\n→»class A {«int n;→»}"),
        ("other-change", "«import a.List;\n→»class A {}«→ class B {}»"),
        ("other-change", "«import a.List;\n→»class A {«\n→\r\n»}"),
        ("other-change", 'class A { String s = """\n«import a.List;\n→»"""; }'),
    ],
)
def test_java(code, marked):
    assert judge("java-unused-import", "A.java", marked).code == code


def pom(version, extra=""):
    dependency = f"<groupId>g</groupId><artifactId>a</artifactId><version>{version}</version>"
    return f"<project>{extra}<dependencies><dependency>{dependency}</dependency></dependencies></project>"


RAISED = "<properties><v>«1.2→1.3»</v></properties>"


@pytest.mark.parametrize(
    ("code", "path", "marked"),
    [
        ("downgrade", "requirements.txt", "a==«1.10→1.9»"),
        ("downgrade", "requirements.txt", "a==«1.2→1.2.0»"),
        ("major-upgrade", "requirements.txt", "a==«1.2→2.0»"),
        ("major-upgrade", "requirements.txt", "a==«0.2→0.3»"),
        ("pre-release", "requirements.txt", "a==«1.2→1.3rc1»"),
        ("not-pinned", "requirements.txt", "a«==1.2→»"),
        ("not-pinned", "requirements.txt", "a==«1.2→1.*»"),
        ("excluded-version", "requirements.txt", "a>=«1.2→1.4»,<1.3"),
        ("hashes", "requirements.txt", "a==«1.2→1.3» --hash=sha256:00"),
        ("other-change", "requirements.txt", "a«==1.2→>=1.3»"),
        ("other-change", "requirements.txt", "a~=«1.2.0→1.3»"),
        ("other-change", "requirements.txt", "a«[x]==1.2→==1.3»"),
        ("other-change", "requirements.txt", "a==«1.2→1.3»  # «1.2→1.3»"),
        ("other-change", "requirements.txt", "a==«1.2→1.3\n--no-index»"),
        ("other-change", "requirements.txt", "«a==1.2→b==1.3»"),
        ("other-change", "requirements.txt", "a==«1.2\n→1.3\r\n»"),
        ("other-change", "pyproject.toml", "[project]\nversion='«1.2→1.3»'\ndependencies=['a==1.2']"),
        ("other-change", "pyproject.toml", "[project]\nversion='«1.2→1.3»'\ndependencies=['a==«1.2→1.3»']"),
        ("unparsable", "pyproject.toml", "[project]\ndependencies=['a==«1.2'→1.3»]"),
        ("downgrade", "pom.xml", pom("«1.10→1.9»")),
        ("not-pinned", "pom.xml", pom("«1.2→LATEST»")),
        ("other-change", "pom.xml", pom("«1.2→1.3»", "<version>«1.2→1.3»</version>")),
        ("other-change", "pom.xml", pom("${v}", RAISED + "<version>${v}</version>")),
        ("other-change", "pom.xml", pom("${v}", RAISED + "<parent/>")),
        ("unsupported-manifest", "setup.py", "a==«1.2→1.3»"),
    ],
)
def test_manifests(code, path, marked):
    assert judge("dependency-upgrade", path, marked).code == code


def test_every_moved_dependency_is_reported():
    moved = upgraded("requirements.txt", b"A_a==1.2\nb==1.2\nc>=2\n", b"A_a==1.3\nb==1.2\nc>=2.1\n")
    assert [(one.name, one.version) for one in moved] == [("a-a", "1.3"), ("c", "2.1")]


@pytest.mark.parametrize(
    "authors",
    [
        [],
        ["ruff"],
        ["ruff", "prc.fixer.http-timeout@0.1"],
        ["prc.fixer.java-unused-import@0.1", "prc.fixer.http-timeout@0.1"],
    ],
)
def test_unknown_or_unlike_authors_never_pass(authors):
    old, new = (side.encode() for side in sides(HEAD + GOOD))
    assert check(authors, "a.py", old, new).code == "no-postcondition"
