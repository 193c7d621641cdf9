"""`prc review`, on a pseudo-terminal."""

import prc
from tests.cli.test_command import on_a_terminal
from tests.engine.support import fates, project, ruff
from tests.review.shop import FILES, RULES, shop
from tests.support import picture, run_prc


def test_each_answer_has_its_effect(tmp_path):
    root = shop(tmp_path, **{"production-readiness.yaml": "# ours\nproject: {id: shop}\n"})
    ruff(root, RULES, unsafe_fixes=True)
    answers = {
        "E711": "k\na",
        "RUF015": "a\nn\n\nit must raise",
        "F401": "s",
        "UP025": "n\nold habit",
        "W291": "K",
    }
    code, seen = on_a_terminal(["review", "--target", root], "\n".join([*answers.values(), "y\n"]).encode())
    assert code == 0, seen
    assert "+    return next(iter(items))" in seen and "IndexError" in seen and "no code changed" in seen
    assert "[5/7]" in seen and "[6/7]" not in seen
    assert (root / "a.py").read_text() == FILES["a.py"].replace("1 \n", "1\n")
    assert "is None" in (root / "lib/unseen.py").read_text()
    assert (root / "production-readiness.yaml").read_text().startswith("# ours\nproject: {id: shop}\nsupp")
    assert {name: status for name, (status, _) in fates(ruff(root, "UP025,RUF015")).items()} == {
        "UP025@4": "suppressed",
        "RUF015@2": "suppressed",
    }


def test_quitting_or_having_no_terminal_changes_nothing(tmp_path):
    root = project(tmp_path, {"a.py": "a = 1 \nb = 2  # \x1b]0;title\x07 \n"})
    ruff(root, "W291")
    before = picture(root)
    code, seen = on_a_terminal(["review", "--target", root], b"n\nart\nq\n")
    assert code == 0 and "Nothing was changed" in seen and "\x1b]0" not in seen
    assert "needs a terminal" in run_prc("review", cwd=root).stderr
    assert picture(root) == before


def test_after_an_apply_only_the_rest_is_asked_about_even_with_no_tests(tmp_path):
    root = project(tmp_path, {"a.py": "a = 1 \n", "unseen.py": FILES["lib/unseen.py"]})
    prc.apply(ruff(root, "W291,E711", unsafe_fixes=True))
    code, seen = on_a_terminal(["review", "--target", root], b"a\nn\n")
    assert code == 5 and "[1/1]" in seen and "== None" in (root / "unseen.py").read_text()
    command = seen.partition("as a command: prc")[2].split()
    assert (
        run_prc(*command, "--yes", cwd=root).returncode == 0 and "is None" in (root / "unseen.py").read_text()
    )
