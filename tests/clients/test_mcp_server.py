"""`git bd mcp`, driven by the official MCP client and checked against the tracker."""

import json

import pytest
from mcp import McpError

from mcp_client import connect


def serve(repo, *flags):
    return connect(["git", "bd", "mcp", "--actor", "agent", *flags], repo.path, repo.env)


@pytest.fixture
def mcp(shop):
    with serve(shop) as client:
        yield client


def call(client, tool, /, **arguments):
    return json.loads(client.text(tool, **arguments))


def code(client, tool, /, **arguments):
    return json.loads(client.error(tool, **arguments))["code"]


def ids(listing):
    return [bead["id"] for bead in listing["beads"]]


def test_all_the_schemas_are_under_2000_tokens(mcp):
    listing = mcp.listing()
    assert len(listing.model_dump_json(by_alias=True, exclude_none=True).encode()) < 2000 * 4
    assert {tool.name for tool in listing.tools if tool.annotations.readOnlyHint} == {
        "prime",
        "ready",
        "list",
        "context",
    }


def test_reading(mcp, shop):
    assert ids(call(mcp, "ready")) == [bead["id"] for bead in shop.json("ready", "--sort", "priority")]
    assert ids(call(mcp, "ready", labels=["web"], parent="t-cart")) == ["t-page"]
    cut = call(mcp, "list", limit=1)
    assert (len(cut["beads"]), cut["total"]) == (1, 5)
    assert ids(call(mcp, "list", status="closed")) == ["t-store"]
    assert ids(call(mcp, "list", query="rounded", assignee=None)) == ["t-tax"]
    assert mcp.text("context", id="t-pay") == shop.bd("context", "t-pay")


def test_a_bead_from_filing_to_closing(mcp, shop):
    bead = call(mcp, "create", title="Coupons", type="feature", priority=1, parent="t-cart", labels=["web"])["id"]
    call(mcp, "update", id="t-logo", title="Logo", needs=[bead])
    assert code(mcp, "claim", id="t-logo") == "already_claimed"
    assert call(mcp, "claim", id=bead, lease="30m")["assignee"] == "agent"
    call(mcp, "report", id=bead, text="Progress: 60%")
    assert shop.show(bead)["progress"] == 60
    assert "Progress: 60%" in mcp.text("prime")
    assert [held["id"] for held in call(mcp, "finish")["still_held"]] == [bead]
    assert call(mcp, "close", id=bead, output="coupons.rs", partial="no expiry")["status"] == "closed"
    assert "Output: coupons.rs" in mcp.text("context", id="t-logo")
    assert call(mcp, "finish")["still_held"] == []


def test_blocking_and_handing_off_reach_the_remote(mcp, shop, tmp_path):
    shop.git("init", "-q", "--bare", str(tmp_path))
    shop.git("remote", "add", "origin", str(tmp_path))
    assert call(mcp, "finish")["synced"]
    assert call(mcp, "claim")["id"] == "t-page"
    blocker = call(mcp, "block", id="t-page", missing="A design")["blocker"]["id"]
    assert call(mcp, "claim")["id"] == blocker
    assert call(mcp, "handoff", id=blocker, to="bob", text="Sketched")["assignee"] == "bob"
    assert call(mcp, "claim") is None
    assert shop.git("rev-parse", "refs/beads/data").strip() in shop.git("ls-remote", "origin")


def test_memories(mcp, shop):
    assert call(mcp, "remember", text="Prices are in cents", key="prices") == {"key": "prices", "replaced": False}
    assert shop.bd("recall", "prices") == "Prices are in cents\n"
    assert "Prices are in cents" in mcp.text("prime")
    assert call(mcp, "list", query="cents")["memories"] == {"prices": "Prices are in cents"}


def test_a_mistake_is_an_error_that_changes_nothing_and_the_server_goes_on(mcp, shop):
    before = shop.bd("export")
    assert code(mcp, "context", id="t-nosuch") == "not_found"
    assert code(mcp, "close", id="t-pay") == "blocked"
    assert code(mcp, "update", id="t-page", title="New", needs=["t-pay"]) == "cycle"
    assert code(mcp, "create", title="x", priority=9) == "invalid_input"
    for arguments in [{}, {"title": ["x"]}, {"title": "x", "colour": "red"}, {"title": "x", "labels": {"web": 1}}]:
        assert code(mcp, "create", **arguments) == "usage"
    with pytest.raises(McpError, match="no tool named"):
        mcp.text("nosuch")
    assert shop.bd("export") == before
    assert call(mcp, "ready")["total"] == 3


def test_readonly_refuses_writes(shop):
    with serve(shop, "--readonly") as client:
        assert code(client, "create", title="x") == "read_only"


def test_it_starts_before_there_is_a_tracker(sandbox):
    repo = sandbox.repo()
    with serve(repo) as client:
        assert code(client, "ready") == "no_tracker"
        repo.bd("init")
        assert call(client, "ready") == {"beads": [], "total": 0}
