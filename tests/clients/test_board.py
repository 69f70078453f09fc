"""What the board shows in Chromium. Each test runs on the file and on the served page."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from boards import card, load, panel, served, titles, written
from sandbox import Repo

MARKUP = '</script><script>document.title="ran"</script><img src=x onerror=document.title="ran">'


@pytest.fixture(params=["file", "served"])
def show(request, page):
    """Opens a tracker's board, which must ask nothing of any other place, and log no complaint."""
    strays = []
    with ExitStack() as servers:

        def show(repo, fragment="view=board"):
            address = written(repo) if request.param == "file" else servers.enter_context(served(repo))
            page.on("request", lambda sent: sent.url.startswith(address) or strays.append(sent.url))
            page.on("console", lambda message: strays.append(message.text))
            page.goto(f"{address}#{fragment}")
            expect(page.locator("#summary")).to_contain_text("bead")

        yield show
        assert strays == []


def search(page, text):
    page.get_by_role("searchbox").fill(text)


def test_beads_are_in_their_columns_and_an_epic_is_above_them(page, show, shop):
    """B11."""
    show(shop)
    expect(titles(page, "Epics under way")).to_have_text(["Shopping cart"])
    expect(titles(page, "Ready")).to_have_text(["Cart page", "New logo"])
    expect(titles(page, "In progress")).to_have_text(["Tax is rounded twice"])
    expect(titles(page, "Blocked")).to_have_text(["Checkout"])
    expect(titles(page, "Done")).to_have_text(["Store the cart"])
    search(page, "nosuch")
    expect(page.get_by_text("No bead matches")).to_be_visible()


def test_the_address_holds_the_view_the_search_and_the_bead(page, show, shop):
    """B1."""
    show(shop)
    page.get_by_role("searchbox").press_sequentially("EVERY item")
    expect(titles(page, "Results")).to_have_text(["Cart page"])
    card(page, "t-page").click()
    page.reload()
    expect(panel(page).get_by_role("heading", level=2)).to_have_text("Cart page")
    expect(page.get_by_role("searchbox")).to_have_value("EVERY item")
    page.go_back()
    expect(panel(page)).to_be_hidden()
    page.go_back()
    expect(titles(page, "Blocked")).to_have_text(["Checkout"])
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_an_epics_graph_has_its_own_critical_path_and_its_outside_blockers(page, show, shop):
    """B2."""
    for number in range(4):
        shop.bd("create", f"Long {number}", "--id", f"t-l{number}", *(["--deps", f"t-l{number - 1}"] if number else []))
    shop.bd("dep", "add", "t-pay", "t-logo")
    show(shop, "view=graph")
    expect(page.locator(".node.critical .title")).to_have_text([f"Long {number}" for number in range(4)])
    page.get_by_label("Epic").select_option("t-cart")
    path = [re.escape(bead) for bead in shop.json("waves", "t-cart")["critical_path"]]
    assert len(path) == 2
    expect(page.locator(".node.critical .id")).to_have_text([re.compile(bead) for bead in path])
    expect(card(page, "t-logo")).to_be_visible()
    page.get_by_label("With finished beads").check()
    expect(page.locator(".node")).to_have_count(5)


def test_what_needs_a_person_comes_first_and_is_marked_on_its_card(page, show, shop):
    """B3 and B7."""
    shop.bd("report", "t-page", "Question: Which currency?")
    shop.bd("fail", "t-logo", "No artwork")
    shop.bd("create", "Coupons", "--id", "t-idea", "--proposed")
    gate = shop.json("gate", "create", "--blocks", "t-idea")["id"]
    earlier = Repo(shop.path, {**shop.env, "BEADS_NOW": "2024-01-01T00:00:00Z"})
    shop.bd("create", "Left behind", "--id", "t-left")
    earlier.bd("claim", "t-left", "--lease", "1m", "--actor", "carol")
    show(shop, "")
    expect(page.get_by_role("article", name="Question: Cart page")).to_contain_text("Holds up t-pay")
    page.get_by_role("link", name="Board").click()
    for bead, text in [
        ("t-page", "Holds up 1 bead. Which currency?"),
        ("t-page", "Question"),
        ("t-logo", "No artwork"),
        ("t-idea", "Proposal"),
        (gate, "Gate"),
        ("t-left", "Lease expired"),
    ]:
        expect(card(page, bead)).to_contain_text(text)
    expect(card(page, "t-left").get_by_role("deletion")).to_have_text("@carol")


def test_markdown_is_rendered_with_ids_as_links(page, show, shop):
    """B4."""
    shop.bd("update", "t-logo", "-d", "## Plan\n\n- **After** t-pay\n\n| a |\n|---|\n| b |\n\n```\nt-pay\n```")
    show(shop, "bead=t-logo")
    text = panel(page).locator(".prose")
    for selector, words in [("h4", "Plan"), ("li strong", "After"), ("td", "b"), ("pre", "t-pay")]:
        expect(text.locator(selector)).to_have_text(words)
    text.get_by_role("link").click()
    expect(panel(page)).to_contain_text("waits for t-page")


def test_a_search_finds_an_id_first_a_priority_and_a_status(page, show, shop):
    """B5."""
    shop.bd("create", "See t-logo", "--id", "t-logo2", "-p", "0")
    shop.bd("create", "Coupons", "--proposed")
    show(shop)
    for text, found in [
        ("t-logo", ["New logo", "See t-logo"]),
        ("P1", ["Shopping cart", "Store the cart"]),
        ("proposed", ["Coupons"]),
        ("@bob api", ["Tax is rounded twice"]),
    ]:
        search(page, text)
        expect(titles(page, "Results")).to_have_text(found)


def test_on_a_phone_hits_and_the_close_button_stay_in_view(page, show, shop):
    """B6."""
    shop.bd("update", "t-store", "-d", "A line\n\n" * 200 + "The end")
    page.set_viewport_size({"width": 390, "height": 800})
    show(shop)
    page.get_by_role("button", name="Blocked").click()
    expect(card(page, "t-pay")).to_be_in_viewport(ratio=1)
    search(page, "store")
    expect(titles(page, "Results")).to_be_in_viewport(ratio=1)
    card(page, "t-store").click()
    page.get_by_text("The end").scroll_into_view_if_needed()
    expect(page.get_by_role("button", name="Close the panel")).to_be_in_viewport(ratio=1)


def test_the_graph_shows_hits_that_are_all_finished(page, show, shop):
    """B8."""
    show(shop, "view=graph&q=store")
    expect(page.locator(".node:not(.faded) .title")).to_have_text(["Store the cart"])


def test_a_selection_leaves_the_panel_open_and_a_reload_keeps_the_theme(page, show, shop):
    """B9."""
    show(shop, "bead=t-page")
    panel(page).get_by_role("heading", level=2).hover()
    page.mouse.down()
    page.mouse.move(20, 500)
    page.mouse.up()
    expect(panel(page)).to_be_visible()

    body = page.locator("body")
    light = body.evaluate("body => getComputedStyle(body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", light)
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(panel(page)).to_be_visible()
    expect(body).to_have_css("background-color", light)


def test_the_panel_has_all_of_a_beads_facts(page, show, shop):
    """B10."""
    shop.bd("update", "t-cart", "--due", "2099-03-04", "--role", "design", "--estimate", "90")
    shop.bd("dep", "add", "t-pay", "t-store")
    show(shop, "bead=t-cart")
    for text in ["Mar 4, 2099", "design", "90 min", "1/3"]:
        expect(panel(page).locator("dl")).to_contain_text(text)
    panel(page).get_by_role("link", name="Checkout").click()
    blockers = page.get_by_role("region", name="Waits for").get_by_role("link")
    expect(blockers.nth(0)).to_have_accessible_name("Ready t-page Cart page")
    expect(blockers.nth(1)).to_have_accessible_name("Done t-store Store the cart")


def test_the_progress(page, show, shop):
    show(shop, "view=progress")
    expect(page.get_by_role("img", name="Burn-up: 1 of 6 beads done")).to_be_visible()
    expect(page.locator(".tally")).to_have_text("1/3")
    expect(page.get_by_role("heading", name="bob")).to_be_visible()


def test_the_keyboard_alone(page, show, shop):
    show(shop)
    expect(card(page, "t-page")).to_be_visible()
    focused, press = page.locator(":focus"), page.keyboard.press
    for key, title in [("ArrowDown", "Cart page"), ("ArrowDown", "New logo"), ("ArrowRight", "Tax is rounded")]:
        press(key)
        expect(focused).to_contain_text(title)
    press("Enter")
    expect(panel(page).get_by_role("heading", level=2)).to_have_text("Tax is rounded twice")
    press("Escape")
    expect(panel(page)).to_be_hidden()
    expect(focused).to_contain_text("Tax is rounded")

    press("2")
    expect(page.locator("#drawing")).to_be_visible()
    page.keyboard.type("/logo\n")
    expect(focused).to_contain_text("New logo")


def test_tracker_text_stays_text(page, show, tracker):
    bead = "t-<script>alert(1)</script>"
    texts = {name: f"{name} {MARKUP}" for name in ["title", "description", "assignee"]}
    comment = {"author": f"author {MARKUP}", "text": f'comment {MARKUP} <!-- "{{data}}" {{nonce}} {{connect}}'}
    child = {"id": "t-child", "title": "child", "dependencies": [{"depends_on_id": bead, "type": "parent-child"}]}
    label, notes = f"label {MARKUP}", "[link](javascript:alert(1)) ![image](http://example.invalid/x.png)"
    epic = {"id": bead, "issue_type": "epic", "labels": [label], "comments": [comment], "notes": notes, **texts}
    load(tracker, [epic, child])
    show(tracker)
    for key, view in [("1", ".epics"), ("2", "#drawing"), ("3", "div.progress")]:
        page.keyboard.press(key)
        expect(page.locator(view)).to_contain_text(texts["title"])
    page.get_by_role("link", name="title").first.click()
    for text in [bead, label, *texts.values(), *comment.values()]:
        expect(panel(page)).to_contain_text(text)
    expect(panel(page).locator(".prose a")).to_have_text(["Image: image"])
    expect(page.locator("script")).to_have_count(2)
    expect(page.locator("img")).to_have_count(0)
    assert page.title() == f"{tracker.path.name} beads"


def test_an_empty_tracker(page, show, tracker):
    show(tracker)
    for key, text in zip("1i2i3", ["No beads yet", "Nothing needs you"] * 2 + ["No beads yet"], strict=True):
        page.keyboard.press(key)
        expect(page.get_by_text(text)).to_be_visible()


def test_five_thousand_beads(page, show, tracker):
    def bead(number):
        edges = [{"depends_on_id": f"t-n{number - 1}", "type": "blocks"}] if number % 10 else []
        return {"id": f"t-n{number}", "title": f"Step {number} of many", "dependencies": edges}

    load(tracker, map(bead, range(5000)))
    show(tracker)
    expect(page.locator("#summary")).to_contain_text("5,000 beads")
    page.get_by_role("button", name="Show more (460 left)").click()
    expect(titles(page, "Ready")).to_have_count(80)
    page.keyboard.press("2")
    expect(page.locator("#graph-note")).to_contain_text("600 beads; choose an epic or search to see the other 4,400")
    expect(page.locator(".node.critical")).to_have_count(10)
    search(page, "t-n4321")
    expect(page.locator(".node")).to_have_count(10)
    expect(page.locator(".node:not(.faded) .title")).to_have_text("Step 4321 of many")
