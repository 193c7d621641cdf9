import pytest

from tests.detect.checks.support import verdict

PINNED = "alpine@sha256:" + "0" * 64
POD = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n    - name: a\n"
SAFE = POD + "  securityContext: {runAsNonRoot: true}\n"
RESOURCES = "      resources: {requests: &r {cpu: 1}, limits: {<<: *r}}\n"
CRON = "apiVersion: batch/v1\nkind: CronJob\n"
CRON += "spec: {jobTemplate: {spec: {template: {spec: {containers: [{}]}}}}}\n"


@pytest.mark.parametrize(
    ("number", "text", "expected"),
    [
        (26, f"ARG B={PINNED}\nfrom --platform=$P ${{B}} as Build\nFROM build\nFROM scratch\n", "pass"),
        (26, f"\ufeffFROM \\\r\n# why\r\n  {PINNED}\r\n", "pass"),
        (26, f"# escape=`\nFROM `\n {PINNED}\n", "pass"),
        (26, f"FROM {PINNED}\nRUN python <<EOF\nfrom os import path\nEOF\nFROM a:1\n", "fail :5"),
        (26, "ARG B\nFROM $B\n", "fail :2"),
        (26, "# nothing\n", "fail :1"),
        (26, "FROM a\n" * 2000, "unknown "),
        (27, "FROM a AS base\nUSER app\nFROM base\n", "pass"),
        (27, "FROM a AS base\nUSER app\nFROM b\n", "fail :3"),
        (27, "FROM a\nUSER app\nUSER root:app\n", "fail :3"),
        (27, "ARG U=1000\nFROM a\nARG U\nUSER ${U}:0\n", "pass"),
        (27, "FROM a\nENV U 0\nUSER $U\n", "fail :3"),
        (27, "FROM a\nUSER $WHO\n", "fail :2"),
        (27, "FROM a\nUSER ${WHO:-app}\n", "pass"),
        (27, "FROM gcr.io/distroless/static:nonroot\n", "pass"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_dockerfiles(tmp_path, number, text, expected):
    assert verdict(number, tmp_path, {"Dockerfile": text}).replace("Dockerfile", "") == expected


def test_which_files_are_dockerfiles(tmp_path):
    names = "Containerfile Dockerfile.dev api.dockerfile dockerfile.go Dockerfile.dockerignore Dockerfile.j2"
    files = dict.fromkeys([*names.split(), ".devcontainer/Dockerfile"], "FROM a\n")
    assert verdict(26, tmp_path, files) == "fail Containerfile:1 Dockerfile.dev:1 api.dockerfile:1"


@pytest.mark.parametrize(
    ("number", "text", "expected"),
    [
        (29, "\ufeffkind: Pod\napiVersion: v1\nspec: {}\n", "fail :3"),
        (29, "---\n" + SAFE + "---\n" + POD, "fail :13"),
        (29, SAFE + "  initContainers:\n    - securityContext: {runAsUser: 0}\n", "fail :8"),
        (29, SAFE + "  ephemeralContainers:\n    - securityContext: {runAsNonRoot: false}\n", "fail :8"),
        (29, POD + "      securityContext: {runAsUser: 1000}\n", "pass"),
        (29, CRON, "fail :3"),
        (29, "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod}\n", "fail :4"),
        (29, "apiVersion: batch.volcano.sh/v1\nkind: Job\n", "not_applicable"),
        (29, "apiVersion: autoscaling/v2\nkind: HPA\nfor: {{ .x }}\nref:\n  kind: Pod\n", "not_applicable"),
        (29, POD + "      image: {{ .Values.image }}\n", "manual_review "),
        (29, POD + "\tx: 1\n", "unknown :6"),
        (30, POD + RESOURCES, "pass"),
        (30, POD + "      resources: {requests: {cpu: 1}, limits: {}}\n", "fail :5"),
    ],
)
def test_workloads(tmp_path, number, text, expected):
    assert verdict(number, tmp_path, {"app.yaml": text}).replace("app.yaml", "") == expected


def test_a_kustomize_patch_is_not_a_whole_workload(tmp_path):
    files = {"base/a.yaml": SAFE, "prod/a.yaml": POD, "prod/kustomization.yaml": "patches:\n- path: a.yaml\n"}
    assert verdict(29, tmp_path, files) == "pass"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"main.tf": "x", "b.tf": "x"}, "fail b.tf"),
        ({"main.tf": 'module "n" { source = "./net" }', ".terraform.lock.hcl": "x", "net/a.tf": "x"}, "pass"),
        ({"main.tf": "x", "wrap/a.tf": "x", "examples/a/main.tf": 'source = "../../"'}, "not_applicable"),
        ({"main.tf": "x", "prod/a.tf": 'provider "aws" {}\nsource = ".."'}, "fail prod/a.tf"),
    ],
)
def test_terraform(tmp_path, files, expected):
    assert verdict(28, tmp_path, files) == expected
