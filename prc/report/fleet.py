"""A fleet's result as two tables: by repository, and by rule."""

from collections.abc import Iterator
from html import escape

from prc.model.fleet import Fleet, RepositoryResult
from prc.report import summary
from prc.report.lines import Hint, show_hints
from prc.report.redaction import shown
from prc.report.terminal import Screen

_STYLE = (
    "body{font:15px system-ui;margin:2em}td,th{padding:.2em 1em .2em 0;text-align:left;vertical-align:top}"
)


def fleet_text(fleet: Fleet, *, colour: bool = False) -> str:
    """For a terminal."""
    screen = Screen(colour)
    screen.line((_headline(fleet), "strong"), depth=0)
    for heading, (header, *rows) in _tables(fleet):
        screen.section(heading)
        screen.table([[(cell, "faint") for cell in header], *rows] if rows else [])
    screen.section("Next")
    waiting = any(result.has_changes and not result.pull_request for result in fleet.repositories)
    show_hints(
        screen,
        Hint("prc show RUN", "read one repository's fixes", any(r.run_id for r in fleet.repositories)),
        Hint("prc apply RUN --target FOLDER", "write them to a checkout", waiting),
        Hint("prc fleet ... --draft-pr", "open a pull request for each, with no new run", waiting),
        Hint(
            "prc fleet ... --setup-command CMD --setup-network",
            "install what the tests need: a clone has no .venv or node_modules",
            any(result.terminal_state == "baseline_failed" for result in fleet.repositories),
        ),
    )
    return str(screen)


def fleet_html(fleet: Fleet) -> str:
    """One page, with no script."""

    def row(tag: str, cells: tuple[str, ...]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(shown(cell))}</{tag}>' for cell in cells)}</tr>\n"

    tables = (
        f"<h2>{heading}</h2>\n<table>\n{row('th', header)}{''.join(row('td', cells) for cells in rows)}</table>\n"
        for heading, (header, *rows) in _tables(fleet)
    )
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{_headline(fleet)}</title>\n<style>{_STYLE}</style>\n<h1>{_headline(fleet)}</h1>\n{''.join(tables)}</html>\n"
    )


def _headline(fleet: Fleet) -> str:
    fixed, left = sum(c.fixed for c in fleet.rules.values()), sum(c.left for c in fleet.rules.values())
    count, cancelled = (
        len(fleet.repositories),
        sum(r.terminal_state == "cancelled" for r in fleet.repositories),
    )
    failed = sum(result.failed for result in fleet.repositories) - cancelled
    where = f"{count:,} {'repository' if count == 1 else 'repositories'}"
    where += f", {failed:,} failed" * bool(failed) + f", {cancelled:,} cancelled" * bool(cancelled)
    return f"{'Would try to fix' if fleet.dry_run else 'Fixed'} {fixed:,} of {fixed + left:,} findings in {where}"


def _tables(fleet: Fleet) -> Iterator[tuple[str, list[tuple[str, ...]]]]:
    fixed = "to try" if fleet.dry_run else "fixed"
    yield "By repository", [("repository", "state", fixed, "left", "run", ""), *map(_row, fleet.repositories)]
    yield (
        "By rule",
        [("rule", fixed, "left"), *((r, f"{c.fixed:,}", f"{c.left:,}") for r, c in fleet.rules.items())],
    )


def _row(result: RepositoryResult) -> tuple[str, ...]:
    counts = result.rules.values()
    notes = (
        "no new commit" * result.unchanged,
        f"{result.unchecked:,} not checked" * bool(result.unchecked),
        result.pull_request,
        (result.reason or "").replace(":\n", ": ", 1).partition("\n")[0],
    )
    numbers = (f"{sum(c.fixed for c in counts):,}", f"{sum(c.left for c in counts):,}")
    return (
        result.repository,
        result.state,
        *numbers,
        summary.short(result.run_id or ""),
        "; ".join(filter(None, notes)),
    )
