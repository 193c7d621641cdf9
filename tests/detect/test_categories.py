import pytest

from prc.detect.categories import classified, cwes_in, hard_stop, severity_scored
from prc.model.finding import Finding, Location


def finding(rule="R1", path="app.py", scanner="other", summary="bad", **fields):
    locations = (Location(path, 3),)
    return Finding(scanner=scanner, rule=rule, summary=summary, severity="low", locations=locations, **fields)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"scanner": "ruff", "rule": "S105"}, "secret"),
        ({"scanner": "bandit", "rule": "B324"}, "cryptography"),
        ({"scanner": "bandit", "rule": "B311"}, "cryptography"),
        ({"cwes": (798,)}, "secret"),
        ({"category": "cryptography"}, "cryptography"),
        ({"rule": "node.hardcoded-jwt-token"}, "secret"),
        ({"rule": "InsecureCryptoIv"}, "cryptography"),
        ({"rule": "node_md5"}, "cryptography"),
        ({"rule": "java:S4790"}, "cryptography"),
        ({"scanner": "bandit", "rule": "B501"}, None),
        ({"rule": "java.crypto.ssl.trust-all", "cwes": (295,)}, None),
        ({"scanner": "ruff", "rule": "S506"}, None),
        ({"scanner": "ruff", "rule": "B304"}, None),
        ({"rule": "react/jsx-key"}, None),
        ({"category": "dependency", "cwes": (327,)}, None),
    ],
)
def test_stops_by_rule_and_cwe(fields, code):
    refusal = hard_stop(classified(finding(**fields)))
    assert (refusal and refusal.code) == code


@pytest.mark.parametrize(
    ("code", "paths"),
    [
        (
            "authentication",
            "auth/views.py src/OAuth2Client.java LoginController.java oauth2.py a/jwt_utils.js",
        ),
        ("cryptography", "lib/crypto/aes.go AESCipher.java encryption.py"),
        ("secret", ".env.local deploy/site.pem config/secrets.yml api_keys.py"),
        (
            None,
            "author.py tokenizer.py cachetools/keys.py blog/index.js log/in.py authority.go cryptic.py",
        ),
    ],
)
def test_stops_by_whole_words_of_the_path(code, paths):
    for path in paths.split():
        refusal = hard_stop(finding(path=path))
        assert (refusal and refusal.code) == code, path


def test_a_stop_says_where_and_what_to_do():
    refusal = hard_stop(finding(category="secret"))
    assert (refusal.path, refusal.line) == ("app.py", 3) and "rotate" in refusal.reason


def test_no_summary_keeps_a_secret():
    assert "swordfish" not in classified(finding(cwes=(259,), summary="found swordfish")).summary
    assert "swordfish" not in classified(finding(summary='unused: password = "swordfish-42"')).summary


def test_labels_and_scores():
    assert cwes_in(["external/cwe/cwe-089", "CWE-20: Input", "owasp-2021"]) == (20, 89)
    scores = (0, "3.9", 4.0, "7", 9.8, "", None, "nan")
    assert list(map(severity_scored, scores)) == [
        "info",
        "low",
        "medium",
        "high",
        "critical",
        None,
        None,
        None,
    ]
