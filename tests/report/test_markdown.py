import re
from html.parser import HTMLParser

import cmarkgfm
from attrs import evolve
from cmarkgfm.cmark import Options
from hypothesis import example, given
from hypothesis import strategies as st

from prc.report.markdown import markdown, pull_request_body
from tests.report.runs import enlarged, hostile, planted, with_gaps_and_skips

OURS = {
    "h2",
    "h3",
    "p",
    "ul",
    "li",
    "strong",
    "code",
    "pre",
    "hr",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
}
ACTIVE = re.compile(r"[@#<>$\[\]`|~*\\]|GH-\d|:\w+:|://|www\.|[0-9a-f]{7}", re.IGNORECASE)
PIECES = [*"`|\\*_<>[]()!#@$~&:-. \n\t", "``", "```", "a", "1", "www.a.b", "GH-1", "<b>", "deadbeef", "a@b.c"]


class Page(HTMLParser):
    """A body as GitHub's parser reads it, with raw HTML let through so that it would show."""

    def __init__(self, body):
        super().__init__()
        self.tags, self.prose, self.in_code = [], "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(body, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self.in_code = tag == "code"

    def handle_endtag(self, _):
        self.in_code = False

    def handle_data(self, data):
        self.prose += " " if self.in_code else data

    @property
    def blocks(self):
        return [tag for tag in self.tags if tag != "code"]


def test_a_reviewer_reads_what_changed_the_evidence_and_what_was_kept_out(backlog):
    body = markdown(backlog)
    headings = re.findall("^### (.*)", body, re.MULTILINE)
    assert headings == ["What changed", "Kept out", "Not fixed", "Evidence", "Gates"]
    assert "| `UP025` | 1 finding | `shop.py` |" in body
    assert re.search(r"\*\*rejected\*\* E712 at `shop.py:13` breaks .*test_none_is_not_off", body)
    assert "  -    return 'yes' if flag == False else 'no'" in body
    assert backlog.target not in body
    assert str(backlog.folder) not in body


def test_what_needs_a_person_comes_with_its_next_step(backlog):
    manual = evolve(backlog.open_findings[0], status="manual", reason="Rotate the key")
    body = markdown(evolve(backlog, outcomes=(manual,)))
    assert (
        f"1 finding: Rotate the key\n  - **{manual.finding.severity}** "
        in body.partition("### Needs a person")[2]
    )


def test_permissions_that_git_cannot_carry_are_listed(hygiene):
    body = markdown(hygiene({"a.py": ("1\n", 0o666)}))
    assert "Git cannot carry" in body
    assert "- `chmod 0644 ./a.py`" in body


def test_planted_markup_stays_in_code(backlog, tmp_path):
    run = hostile(backlog, tmp_path / "run")
    for page in (Page(markdown(run)), Page(pull_request_body(run))):
        assert set(page.tags) <= OURS
        assert not ACTIVE.search(page.prose)


def test_a_pull_request_only_counts_what_its_commits_do_not_hold(backlog):
    def private(item):
        return item if item.status == "verified" else planted(item, " private")

    run = evolve(
        with_gaps_and_skips(backlog, "private"),
        fixes=tuple(map(private, backlog.fixes)),
        outcomes=tuple(
            evolve(private(o), finding=evolve(private(o).finding, rule="R1")) for o in backlog.outcomes
        ),
        stop_reasons=("private",),
    )
    body = pull_request_body(run)
    assert "1 rejected: R1 (1)" in body and "not checked by the scanners" in body
    for text in ("private", "flag == False", "test_none_is_not_off", "test_broken_already"):
        assert text in markdown(run) and text not in body


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example("\\|")
@example(" `@a` `` ` ")
def test_no_text_changes_the_structure_or_leaves_its_code(backlog, text):
    page = Page(markdown(planted(backlog, text)))
    assert page.blocks == Page(markdown(backlog)).blocks
    assert not ACTIVE.search(page.prose)


def test_a_huge_run_fits_the_limit_and_keeps_every_section(backlog):
    run = planted(enlarged(backlog, 600), " 𝄞|`" * 100)
    body = markdown(evolve(run, stop_reasons=("x " * 1000,) * 100))
    assert len(body.encode()) < 65_536
    assert Page(body).tags.count("h3") == 6
    assert re.search(r"^And \d+ more\.$", body, re.MULTILINE)
