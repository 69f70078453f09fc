"""Acting from the page that `git bd serve` serves."""

import json
import subprocess

import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from boards import card, panel, served, titles, written
from sandbox import Repo

WORKER = """
if grep -q 'Answer: 8080'; then echo 8080 > port.txt; else git bd report $BEAD_ID 'Question: Which **port**?'; fi
"""


@pytest.fixture
def live(page, shop):
    with served(shop) as address:
        page.goto(f"{address}#view=board")
        expect(card(page, "t-logo")).to_be_visible()
        yield shop


@pytest.fixture
def origin(tracker):
    """The remote of `tracker`, with its code and its beads."""
    path = tracker.path.with_suffix(".git")
    tracker.git("init", "-q", "--bare", str(path))
    tracker.git("commit", "-q", "--allow-empty", "-m", "Begin")
    tracker.git("remote", "add", "origin", str(path))
    tracker.git("push", "-q", "origin", "main")
    tracker.bd("create", "Pick a port", "--id", "t-port")
    tracker.bd("sync")
    return Repo(path, tracker.env)


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def test_a_question_is_answered_and_a_review_approved_and_the_code_lands(page, tracker, origin):
    tracker.git("config", "beads.check", "test -s port.txt")
    run = ["run", "--review", "--wait", "--until-done", "--", "sh", "-c", WORKER]
    with served(tracker) as address, tracker.running(*run) as runner:
        page.goto(f"{address}#view=inbox")
        expect(page.get_by_role("article", name="Question").locator("strong")).to_have_text("port")
        page.get_by_label("Your answer").fill("8080")
        press(page, "Answer")
        press(page, "Show the changes")
        expect(page.locator(".diff .added")).to_have_text("+8080")
        assert origin.git("ls-tree", "main") == ""
        press(page, "Approve")
        page.get_by_role("link", name="Board").click()
        expect(titles(page, "Done")).to_have_text(["Pick a port"])
        assert runner.wait(60) == 0
    assert origin.git("show", "main:port.txt") == "8080\n"


def test_a_worker_shows_its_log_and_can_be_stopped(page, live):
    with live.running(
        "run", "t-page", "--", "sh", "-c", r"printf '<b>one</b>\n[INFO] \033[1mtwo'; sleep 600"
    ) as runner:
        page.get_by_role("link", name="Workers").click()
        expect(page.get_by_role("log")).to_contain_text("<b>one</b>\n[INFO] two")
        expect(page.get_by_role("article", name="Cart page").locator("time")).not_to_have_text("0:00")
        press(page, "Stop")
        runner.wait(60)
    assert live.show("t-page")["status"] == "open"


def test_an_edit_keeps_what_the_command_line_changed_meanwhile(page, live):
    card(page, "t-page").click()
    press(page, "Edit")
    editor = page.get_by_role("dialog", name="Edit t-page")
    editor.get_by_label("Title").fill("The cart's page")
    editor.get_by_label("Priority").select_option("0")
    live.bd("update", "t-page", "-d", "From the terminal", "-p", "4")
    expect(panel(page)).to_contain_text("From the terminal")
    press(editor, "Save")
    expect(editor.get_by_role("alert")).to_contain_text('changed the priority of t-page to "4"')
    assert live.show("t-page")["title"] == "Cart page"
    press(editor, "Save")
    expect(card(page, "t-page")).to_contain_text("The cart's page")
    bead = live.show("t-page")
    assert (bead["description"], bead["priority"]) == ("From the terminal", 0)


def test_typed_text_outlasts_a_race_an_escape_and_a_detour(page, live):
    card(page, "t-page").click()
    page.get_by_label("Comment", exact=True).fill("A draft")
    panel(page).get_by_role("link", name="Checkout").click()
    expect(page.get_by_label("Comment", exact=True)).to_have_value("")
    page.go_back()
    expect(page.get_by_label("Comment", exact=True)).to_have_value("A draft")

    press(page, "Edit")
    editor = page.get_by_role("dialog", name="Edit t-page")
    editor.get_by_label("Description").fill("Mine")
    page.keyboard.press("Escape")
    live.bd("update", "t-page", "-d", "Theirs")
    press(editor, "Save")
    expect(editor.locator("pre")).to_contain_text("Theirs")
    press(editor, "Save")
    expect(editor).to_be_hidden()
    assert live.show("t-page")["description"] == "Mine"


def test_a_second_clones_change_arrives(page, tracker, origin):
    other = Repo(tracker.path.with_suffix(".other"), tracker.env)
    tracker.git("clone", "-q", str(origin.path), str(other.path))
    other.bd("bootstrap")
    with served(tracker) as address:
        page.goto(address)
        expect(titles(page, "Ready")).to_have_text(["Pick a port"])
        other.bd("claim", "t-port", "--actor", "bob")
        expect(card(page, "t-port")).to_contain_text("@bob")


def test_making_a_bead_with_a_comment_and_an_edge(page, live):
    page.keyboard.press("n")
    page.get_by_label("Title").fill("Coupons")
    page.get_by_label("Part of").fill("t-cart")
    press(page, "Create")
    page.get_by_label("Comment", exact=True).fill("Half typed")
    live.bd("comment", "t-cart.1", "From the terminal")
    expect(panel(page)).to_contain_text("From the terminal")
    press(page, "Comment")
    expect(page.locator(".comment .prose")).to_have_text(["From the terminal", "Half typed"])
    page.get_by_label("The other bead").fill("t-logo")
    press(page, "Add edge")
    expect(titles(page, "Blocked")).to_contain_text(["Coupons"])
    press(page, "Remove the edge with t-logo")
    expect(titles(page, "Ready")).to_contain_text(["Coupons"])


def test_dragging_a_card_its_refusal_and_its_undoing(page, live):
    done = page.get_by_role("region", name="Done")
    card(page, "t-pay").drag_to(done)
    expect(page.get_by_role("alert")).to_contain_text("t-page")
    card(page, "t-logo").drag_to(done)
    expect(titles(page, "Done")).to_contain_text(["New logo"])
    press(page, "Undo")
    expect(titles(page, "Ready")).to_contain_text(["New logo"])


def test_a_read_only_board_offers_commands_and_a_stopped_one_says_so(page, shop):
    shop.bd("fail", "t-logo", "No artwork")
    with served(shop, "--readonly") as address:
        page.goto(address)
        expect(page.get_by_text("git bd reopen t-logo")).to_be_visible()
        expect(page.get_by_role("button")).to_have_count(1)
    expect(page.get_by_text("The server does not answer").first).to_be_visible()


def test_both_pages_open_in_firefox(shop, tmp_path):
    """Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi."""
    (tmp_path / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    command = ["firefox-esr", "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    first_title = """new Promise((resolve) => setInterval(() => {
        const title = document.querySelector(".column.blocked .title");
        if (title && getComputedStyle(title).fontWeight === "500") resolve(title.textContent);
    }, 50))"""
    with served(shop) as address, subprocess.Popen(command, env=shop.env, stderr=subprocess.PIPE, text=True) as firefox:
        try:
            endpoint = next(line.split()[-1] for line in firefox.stderr if "WebDriver BiDi listening" in line)
            with connect(f"{endpoint}/session", proxy=None, open_timeout=60) as socket:

                def call(method, **params):
                    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                    return json.loads(socket.recv(60))["result"]

                call("session.new", capabilities={})
                for url in [address, written(shop)]:
                    tab = call("browsingContext.create", type="tab")["context"]
                    call("browsingContext.navigate", context=tab, url=url, wait="complete")
                    found = call("script.evaluate", expression=first_title, target={"context": tab}, awaitPromise=True)
                    assert found["result"]["value"] == "Checkout"
        finally:
            firefox.terminate()
