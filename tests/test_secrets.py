import json

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from hypothesis import given
from hypothesis import strategies as st

from prc.secrets import family_of, has_private_key, redact

TOKENS = [
    ("aws-access-key-id", "AKIA" + "Q7" * 8),
    ("github-token", "ghp_" + "a1B2" * 9),
    ("github-token", "github_pat_" + "a1B2" * 6),
    ("anthropic-api-key", "sk-ant-api03-" + "a1B2" * 6),
    ("openai-api-key", "sk-proj-" + "a1B2" * 6),
    ("openai-api-key", "sk-" + "a" * 40),
    ("slack-token", "xoxb-" + "12-aB" * 5),
    ("stripe-key", "sk_live_" + "a1B2" * 6),
    ("google-api-key", "AIza" + "a1B2-" * 7),
    ("gitlab-token", "glpat-" + "a1B2" * 5),
    ("npm-token", "npm_" + "a1B2" * 9),
    ("pypi-token", "pypi-AgE" + "a1B2" * 20),
    ("hugging-face-token", "hf_" + "aB" * 17),
    ("sendgrid-key", "SG." + "a" * 22 + "." + "B" * 43),
    ("signed-jwt", ".".join(("eyJ" + "a1B2" * 4, "eyJ" + "a1B2" * 8, "c3D4" * 10))),
    ("credential-bearing-url", "postgresql+psycopg://app:" + "hunter2@db/x"),
    ("credential-bearing-url", "redis://:" + "hunter2@db"),
]


def pem(key, form):
    return key.private_bytes(forms.Encoding.PEM, form, forms.NoEncryption()).decode()


KEYS = {
    "pkcs8": pem(ed25519.Ed25519PrivateKey.generate(), forms.PrivateFormat.PKCS8),
    "openssh": pem(ed25519.Ed25519PrivateKey.generate(), forms.PrivateFormat.OpenSSH),
    "ec": pem(ec.generate_private_key(ec.SECP256R1()), forms.PrivateFormat.TraditionalOpenSSL),
}
WRAPPINGS = {
    "bare": str,
    "crlf": lambda key: "\ufeff" + key.replace("\n", "\r\n"),
    "json": lambda key: json.dumps({"key": key}),
    "yaml": lambda key: "key: |\n  " + key.replace("\n", "\n  "),
    "diff": lambda key: "-    " + key.replace("\n", "\n-    "),
    "joined": lambda key: " +\n".join(map(json.dumps, key.splitlines())),
    "one line": lambda key: key.replace("\n", " "),
}


@pytest.mark.parametrize(("family", "token"), TOKENS)
@pytest.mark.parametrize("before", ["", "x = '", "-", "+", "Bearer ", "first\\n"])
def test_a_token_is_named_and_blanked(family, token, before):
    text = f"{before}{token}' rest"
    assert family_of(text) == family
    assert token not in redact(text)
    assert redact(text).endswith("' rest")


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_real_key_is_found_however_it_is_stored(kind, wrapping):
    text = WRAPPINGS[wrapping](KEYS[kind])
    assert has_private_key(text.encode())
    assert family_of(text) == "private-key"
    assert KEYS[kind].splitlines()[1] not in redact(text)


@pytest.mark.parametrize("part", [slice(0, 2), slice(2, None)])
def test_half_a_key_is_still_a_secret(part):
    text = "\n".join(KEYS["openssh"].splitlines()[part])
    assert family_of(text) == "private-key"
    assert not has_private_key(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        "class='sk-fading-circle-with-long-name'",
        "task-" + "a1" * 20,
        "XAKIA" + "Q7" * 8,
        "postgres://app:${PASSWORD}@db",
        "f'https://{user}:{password}@host'",
        "mysql://%s:%s@db",
        "https://example.com:8080/@scope",
        "'-----BEGIN PRIVATE KEY-----' + aLongNameOfAVariableThatHoldsTheBody + '-----END PRIVATE KEY-----'",
        "password = read_password()",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert (family_of(text), redact(text), has_private_key(text.encode())) == (None, text, False)


@pytest.mark.parametrize(
    "text",
    [
        "password = 'hunter2'",
        'DB_PASSWORD: str = "hun\\"hunter2"',
        '{"apiKey": "hunter2"}',
        "config['secret_key'] = b'hunter2'",
        "token := `hunter2`",
        "Possible hardcoded password: 'hunter2'",
        "if pwd == 'hunter2",
    ],
)
def test_a_value_given_to_a_telling_name_is_blanked(text):
    assert "hunter2" not in redact(text)


@given(st.lists(st.sampled_from([token for _, token in TOKENS] + [KEYS["ec"]]) | st.text(max_size=9)))
def test_nothing_is_found_after_redacting(parts):
    assert family_of(redact(" ".join(parts))) is None


@pytest.mark.parametrize(
    "unit", ["sk-a-", "-sk-", "http://a:", "password", "\n ", "-----BEGIN PRIVATE KEY-----", "token='"]
)
def test_repeated_near_misses_finish(unit):
    assert family_of(redact(unit * 30_000)) is None
