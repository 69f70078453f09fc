"""Opening the board, as a file or from its server."""

import json
from contextlib import contextmanager


def load(repo, records):
    (repo.path / "beads.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    repo.bd("import", "beads.jsonl")


@contextmanager
def served(repo, *flags):
    with repo.running("serve", *flags) as server:
        yield server.stdout.readline().strip()


def written(repo):
    path = repo.path / "board.html"
    repo.bd("board", "-o", str(path))
    return path.as_uri()


def titles(page, region):
    return page.get_by_role("region", name=region, exact=True).locator(".title")


def card(page, bead):
    return page.locator(f'main [data-bead="{bead}"]')


def panel(page):
    return page.locator("#details")
