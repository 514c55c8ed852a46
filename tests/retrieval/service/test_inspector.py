"""The inspector in a real Chromium, against the real service."""

import json
import re
from itertools import combinations
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from retrieval.service.routes.session import INSPECTOR
from tests.retrieval.service.support import PATIENCE_SECONDS, base64, eventually, ok

OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
CHAT = [
    ("2026-03-02T10:00Z", "Ana", "kickoff", "The goal is to retire the old ledger by May."),
    ("2026-03-02T23:30Z", "Chen", "kickoff", "I live in Porto."),  # on the 3rd in Paris
    ("2026-03-09T10:00Z", "Ana", "standup", "Which database do we use for billing?"),
    ("2026-03-09T10:01Z", "Bo", "standup", "Billing runs on Postgres, says Marek."),
    ("2026-03-09T10:02Z", "Chen", "standup", "The tests pass now."),
]
GOAL, PORTO, QUESTION, POSTGRES, TESTS = (text for *_, text in CHAT)
HOSTILE = '<img src=x onerror="alert(1)"><script>alert(2)</script></svg><b>&amp;'


class Inspector:
    """A tab, in the terms of someone who uses it."""

    def __init__(self, page, url):
        self.page, self.url, self.main = page, url, page.get_by_role("main")
        self.confirmation, self.alert = page.locator("#confirmation"), page.get_by_role("alert")
        self.requests, self.faults = [], []
        page.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("console", self._note)

    def _note(self, message):
        """Chromium logs a breach of the policy here, and also each refusal by the API."""
        is_refusal = "Failed to load" in message.text and "/v1/" in message.location["url"]
        if message.type in ("error", "warning") and not is_refusal:
            self.faults.append(message.text)

    def sign_in(self, key):
        self.field("Key").fill(key)
        self.page.keyboard.press("Enter")
        self.button("Sign out").wait_for()

    def open(self, view, **parameters):
        self.start_opening(view, **parameters)
        self.settle()

    def start_opening(self, view, **parameters):
        script = """hash => new Promise(done => {
            if (location.hash === hash) return done();
            addEventListener("hashchange", () => done(), {once: true});
            location.hash = hash;
        })"""
        self.page.evaluate(script, f"#/{view}?{urlencode(parameters)}".rstrip("?"))

    def settle(self):
        self.page.locator(".loading").first.wait_for(state="detached")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def section(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def sent(self, method):
        return [each for each in self.requests if each.method == method]

    def hold(self, pattern):
        """Keeps the next such request waiting. The result gives its route."""
        held = []
        self.page.route(pattern, lambda route: held.append(route), times=1)

        def arrived():
            self.page.title()  # Playwright calls handlers only during a call of its own
            return held

        return lambda: eventually(arrived)[0]

    def fail_once(self, pattern, detail="the store is unavailable"):
        problem = {"status": 503, "json": {"detail": detail}}
        self.page.route(pattern, lambda route: route.fulfill(**problem), times=1)

    def tab_to(self, target):
        element = target.element_handle()
        for _ in range(40):
            if element.evaluate("x => x === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"the Tab key does not reach {target}")

    def press_on(self, target):
        self.tab_to(target)
        self.page.keyboard.press("Enter")

    def overflow(self):
        return self.page.locator("html").evaluate("x => x.scrollWidth - x.clientWidth")


@pytest.fixture(scope="module")
def tab(chromium, server):
    """One for all the tests, since a new one takes longer than most of them."""
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)
        page = browser.new_page(locale="en-GB", timezone_id="Europe/Paris", reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.add_init_script("delete Crypto.prototype.randomUUID")  # as on plain HTTP
        inspector = Inspector(page, server.url.rstrip("/") + "/")
        page.goto(inspector.url)
        yield inspector
        browser.close()


@pytest.fixture
def signed_out(tab):
    """Fails a test in which the page logs an error, breaks the policy or calls another host."""
    tab.page.set_viewport_size(DESKTOP)
    yield tab
    faults, addresses = tab.faults.copy(), [each.url for each in tab.requests]
    tab.page.unroute_all(behavior="ignoreErrors")
    tab.button("Sign out").evaluate_all("all => all[0]?.click()")
    tab.faults.clear()
    tab.requests.clear()
    assert faults == []
    assert [each for each in addresses if not each.startswith(tab.url) or "rp_" in each] == []


@pytest.fixture
def ui(signed_out, server, tenant):
    signed_out.sign_in(server.key("brain_admin", tenant))
    return signed_out


@pytest.fixture
def chat(admin):
    fields = ("time", "actor", "thread", "text")
    add(admin, *(dict(zip(fields, x, strict=True), id=f"m{n}") for n, x in enumerate(CHAT, 1)))


def add(client, *records):
    ok(client.post("/v1/records", json=records))


def stored(client, id):
    return ok(client.get(f"/v1/records/{quote(id, safe='')}"))


def add_option(client, id, description, payload, **states):
    body = {"option_id": id, "description": description, "payload": base64(payload), **states}
    ok(client.post("/oak/option/create", json=body))


def link(client, *pairs):
    edit = {"op": "set_identity_edge_weight", "edge_kind": "object_to_object"}
    edits = [edit | {"subject_id": a, "object_id": b, "new_weight": x} for a, b, x in pairs]
    ok(client.post("/v1/graph/patches", json={"edits": edits}))


def test_a_key_is_kept_for_the_tab_until_signing_out(signed_out, server, tenant, chat):
    ui, key = signed_out, server.key("writer", tenant)
    for wrong, cause in [("rp_no_such", "key"), ("ключ", "That is not a key")]:
        ui.field("Key").fill(wrong)
        ui.button("Sign in").click()
        expect(ui.alert).to_contain_text(re.compile(f"Could not sign in.*{cause}"))

    ui.sign_in(key)
    ui.open("record", id="m4")
    ui.page.reload()
    expect(ui.page.get_by_role("article")).to_contain_text(POSTGRES)
    kept = "[Object.values(sessionStorage), localStorage.length, document.cookie]"
    assert ui.page.evaluate(kept) == [[key], 0, ""]

    ui.button("Sign out").click()
    assert ui.page.evaluate(kept) == [[], 0, ""]
    assert not re.search(f"Postgres|m4|{tenant}", ui.page.content() + ui.page.url)
    expect(ui.field("Key")).to_have_value("")


def test_a_revoked_key_leads_back_to_signing_in(signed_out, server, tenant, chat):
    ui, key = signed_out, server.key("reader", tenant)
    ui.sign_in(key)
    ui.open("browse")
    server.run(server.service.keys.revoke(key))
    server.service._known_keys.clear()  # instead of waiting for the cache to expire

    ui.link("Profile").click()

    expect(ui.alert).to_contain_text("may have been revoked")
    assert ui.page.evaluate("sessionStorage.length") == 0
    assert "Postgres" not in ui.page.content()


def test_a_key_is_offered_only_what_it_may_do(signed_out, server, tenant, admin, chat):
    ui, writes = signed_out, re.compile("^(Add record|Correct|Pin|Delete|Extract links)$")
    offered = ui.page.locator("a, button").filter(has_text=writes)
    add_option(admin, "drain", "Drain the server", b"lb drain")

    ui.sign_in(server.key("reader", tenant))
    for view, parameters, shown in [
        ("record", {"id": "m4"}, POSTGRES),
        ("graph", {}, "No links yet"),
        ("add", {}, "This key may not do that"),
    ]:
        ui.open(view, **parameters)
        expect(ui.main).to_contain_text(shown)
        expect(offered).to_have_count(0)

    ui.button("Sign out").click()
    ui.sign_in(server.key("writer", tenant))
    ui.open("record", id="m4")
    expect(offered).to_have_text(["Add record", "Correct", "Pin", "Delete"])
    ui.open("record", id="~option:drain")
    expect(offered).to_have_text(["Add record", "Pin"])


def test_an_answer_has_hits_reasons_coverage_and_passes(ui, admin, chat):
    ui.field("Question").fill("when do we retire the ledger?")
    with ui.page.expect_response("**/v1/search") as searched:
        ui.button("Ask").click()
    answer = searched.value.json()

    hits = ui.section("Hits").locator(".hits > li")
    expect(hits.locator(".excerpt")).to_have_text([hit["passage"] for hit in answer["hits"]])
    expect(hits.first).to_contain_text(GOAL)
    expect(hits.first.get_by_label("Reasons").locator("li")).to_have_text(answer["hits"][0]["why"])
    expect(ui.section("Coverage")).to_contain_text(f"{answer['coverage'].title()} coverage")
    expect(ui.section("Coverage")).to_contain_text(f"{answer['confidence']:.2f}")
    found = [f"{each['found']} found" for each in answer["passes"]]
    expect(ui.section("Passes").locator(".found")).to_have_text(found)
    expect(ui.section("Passes")).to_contain_text("retire ledger")
    assert searched.value.request.post_data_json["tz"] == "Europe/Paris"

    ui.open("ask", q="which planet has rings?")
    expect(ui.section("Coverage")).to_contain_text("The answer is probably not in the records")
    expect(ui.section("Nearest records")).to_be_visible()
    expect(ui.page.locator("#announcement")).to_contain_text("No coverage")


def test_rejected_records_can_be_read_and_opened(ui, admin, chat):
    add(admin, *({"text": f"Ledger note {n}", "time": "2026-01-01"} for n in range(6)))
    ui.page.get_by_text("Search options").click()
    ui.field("Lowest score").fill("1")
    ui.field("Question").fill("old ledger budget")
    ui.page.keyboard.press("Enter")

    rows = ui.section("Rejected").get_by_role("listitem")
    expect(ui.section("Hits")).to_contain_text("No hits")
    expect(ui.field("Notes")).to_contain_text("score")
    expect(rows).to_have_count(8)
    ui.button("Show more").click()
    expect(rows.nth(8)).to_be_focused()
    expect(rows.filter(has_text=GOAL)).to_contain_text("scores too low")
    ui.link(GOAL).click()
    expect(ui.page.get_by_role("article")).to_contain_text(GOAL)

    ui.open("ask", q="what did we discuss on 8 March 2026?")
    expect(ui.field("Notes")).to_contain_text("Relaxed")
    expect(ui.section("Hits")).to_contain_text("outside the constraint")


def test_browsing_by_time_thread_and_filter(ui, chat):
    texts = ui.main.locator(".timeline .excerpt")
    ui.link("Browse").click()
    expect(texts).to_have_text([TESTS, POSTGRES, QUESTION, PORTO, GOAL])
    days = [re.compile(f" {day} March 2026") for day in (9, 3, 2)]
    expect(ui.main.get_by_role("heading", level=2)).to_have_text(days)

    ui.link("standup").first.click()
    expect(texts).to_have_text([QUESTION, POSTGRES, TESTS])
    ui.field("Filter as JSON").fill('{"actor": {"$ne": "Bo"}}')
    ui.page.keyboard.press("Enter")
    expect(texts).to_have_text([QUESTION, TESTS])
    ui.page.go_back()
    expect(texts).to_have_text([QUESTION, POSTGRES, TESTS])
    ui.page.go_forward()
    expect(texts).to_have_text([QUESTION, TESTS])

    ui.open("browse", **{"from": "2026-03-03", "to": "2026-03-03"})
    expect(texts).to_have_text([PORTO])
    ui.open("browse", actor="Nobody")
    expect(ui.main).to_contain_text("No record matches")
    for where, cause in [("{", "not valid JSON"), ('{"colour": 1}', "Cannot filter on 'colour'")]:
        ui.open("browse", where=where)
        expect(ui.alert).to_contain_text(cause)


def test_a_long_list_comes_in_pages_and_back_returns_to_the_place(ui, admin):
    add(admin, *({"text": f"Note {n}", "time": "2026-03-01"} for n in range(52)))
    texts = ui.main.locator(".timeline .excerpt")
    ui.open("browse", order="oldest")
    expect(texts).to_have_count(50)

    ui.link("Next page").click()
    expect(texts).to_have_text(["Note 50", "Note 51"])
    ui.page.go_back()
    expect(ui.link("Next page")).to_be_in_viewport()


def test_a_record_has_its_neighbours_and_history(ui, admin, chat):
    ok(admin.patch("/v1/records/m4", json={"text": "Billing runs on MySQL."}))
    add(admin, {"text": "Billing moved to SQLite.", "replaces": ["m4"]})

    ui.open("record", id="m4")

    expect(ui.page.get_by_role("article")).to_contain_text("superseded")
    turns = ui.section("Neighbours").get_by_role("listitem")
    expect(turns).to_contain_text([QUESTION, "This record", TESTS])
    versions = ui.section("History").get_by_role("listitem")
    expect(versions).to_contain_text([re.compile("SQLite.*current"), "Changed: text", POSTGRES])


def test_any_id_can_be_opened(ui, admin):
    ids = ["a/../b c#d?e=f&g+%2F%", "שלום 🧭\nx", ".."]
    add(admin, *({"id": id, "text": f"Note {n}"} for n, id in enumerate(ids)))

    for n in range(len(ids)):
        ui.open("browse")
        ui.link(f"Note {n}").click()
        expect(ui.page.get_by_role("article")).to_contain_text(f"Note {n}")
    expect(ui.main).to_contain_text("A browser cannot send this id")

    ui.open("record", id=ids[0])
    ui.button("Pin").click()
    expect(ui.confirmation).to_contain_text("Pinned")
    assert [each["id"] for each in ok(admin.get("/v1/pins"))["records"]] == ids[:1]
    ui.button("Unpin").click()
    expect(ui.confirmation).to_contain_text("Unpinned")
    assert ok(admin.get("/v1/pins"))["records"] == []


def test_adding_again_after_a_lost_answer_keeps_the_text_and_adds_once(ui, admin):
    def lose_answer(route):
        request = route.request
        ok(admin.post("/v1/records", content=request.post_data, headers=request.headers))
        route.abort()

    ui.link("Add record").click()
    ui.field("Text").fill("The demo room is 3A.")
    ui.field("Time").fill("2026-07-01T12:00")
    ui.page.route("**/v1/records", lose_answer, times=1)
    ui.button("Add").click()
    expect(ui.alert).to_contain_text("The service did not answer")
    expect(ui.field("Text")).to_have_value("The demo room is 3A.")

    ui.button("Add").click()
    expect(ui.confirmation).to_contain_text("Added the record")
    (record,) = ok(admin.get("/v1/records"))["records"]
    assert (record["text"], record["time"]) == ("The demo room is 3A.", "2026-07-01T10:00:00+00:00")


def test_labels_are_trimmed_and_a_record_stays_within_its_authors_reach(ui, admin):
    ui.link("Add record").click()
    ui.field("Text").fill("The pager is Bo's.")
    ui.field("Actor").fill("Bo ")
    ui.page.get_by_text("More fields").click()
    ui.field("Visibility").select_option("group")
    ui.field("Audience").fill("nobody")
    ui.button("Add").click()
    expect(ui.alert).to_contain_text("would not see the record again")

    ui.field("Visibility").select_option("private")
    ui.field("Audience").fill(" ")
    ui.button("Add").click()
    expect(ui.confirmation).to_contain_text("Added the record")
    assert [each.post_data_json["actor"] for each in ui.sent("POST")] == ["Bo"]


def test_a_correction_changes_only_what_was_touched(ui, admin):
    time = "2026-10-25T01:30:15.123Z"  # in the hour that Paris has twice
    fields = {"text": "one\r\ntwo\nthree\rfour\r\n", "title": "A\r\nB", "time": time, "actor": "Bo"}
    add(admin, {"id": "r", "metadata": {"message": 2**63 - 1}, **fields})
    before = stored(admin, "r")

    ui.open("correct", id="r")
    ui.button("Save correction").click()
    expect(ui.alert).to_contain_text("Nothing was changed")
    ui.field("Actor").fill("")
    ui.button("Save correction").click()
    expect(ui.confirmation).to_contain_text("Corrected the actor.")
    assert [each.post_data_json for each in ui.sent("PATCH")] == [{"actor": None}]

    ui.link("Correct").click()
    ui.field("Text").fill("zero\none\n2\nthree\n4\n")
    ui.page.get_by_text("More fields").click()
    ui.field("Metadata").fill(ui.field("Metadata").input_value().replace("{", '{"seen": 1,'))
    ui.button("Save correction").click()
    expect(ui.confirmation).to_contain_text("Corrected the text and metadata.")
    assert stored(admin, "r") == before | {
        "actor": None,
        "text": "zero\r\none\r\n2\nthree\r4\r\n",
        "metadata": {"seen": 1, "message": 2**63 - 1},
        "corrected": True,
    }


def test_deleting_asks_first(ui, admin, chat):
    dialog = ui.page.locator("dialog:modal")
    ui.open("record", id="m4")
    ui.button("Delete").click()
    expect(dialog).to_contain_text(POSTGRES)
    expect(ui.button("Keep it")).to_be_focused()
    ui.page.keyboard.press("Escape")
    expect(ui.button("Delete")).to_be_focused()
    assert ui.sent("DELETE") == []

    ui.fail_once("**/v1/records/m4")
    ui.button("Delete").click()
    ui.button("Delete for good").click()
    expect(dialog.get_by_role("alert")).to_contain_text("The store is unavailable")
    ui.button("Delete for good").click()
    expect(ui.confirmation).to_contain_text("Deleted the record m4")
    expect(ui.main.locator(".timeline .excerpt")).to_have_text([TESTS, QUESTION, PORTO, GOAL])
    assert admin.get("/v1/records/m4").status_code == 404


def test_the_profile_principles_and_options(ui, admin, chat):
    ok(admin.put("/v1/pins/m1"))
    principle = {"fact_type": "bound", "weight": 1, "l2": "Never reveal a password."}
    ok(admin.put("/v1/principles/core/secrets", json=principle))
    add_option(admin, "drain", "Drain the server", b"lb drain", start_state="errors are rising")
    add_option(admin, "flash", "Flash the board", b"\xff\x00")

    ui.link("Profile").click()
    ui.field("Whose profile").fill("Chen")
    ui.page.keyboard.press("Enter")
    expect(ui.section("Facts and preferences").locator(".excerpt")).to_have_text([PORTO])
    expect(ui.section("Pinned by you").locator(".excerpt")).to_have_text([GOAL])

    ui.link("Options").click()
    expect(ui.main.get_by_role("listitem")).to_contain_text(
        [re.compile("Drain the server.*lb drain.*errors are rising"), "2 bytes of binary data"]
    )

    ui.link("Principles").click()
    expect(ui.section("By weight")).to_contain_text(re.compile("1.00Never reveal.*bound"))
    ui.link("core / secrets").click()
    expect(ui.page.get_by_role("article")).to_contain_text("cannot be corrected here")


def test_the_graph_is_extracted_drawn_and_explored(ui, admin, chat):
    ui.open("graph")
    ui.button("Extract links").click()
    expect(ui.confirmation).to_contain_text("Read 5 new records")

    ui.press_on(ui.button("Marek"))
    expect(ui.button("Marek")).to_have_attribute("aria-pressed", "true")
    expect(ui.button("Postgres")).to_have_class(re.compile("near"))
    expect(ui.section("Neighbours").get_by_role("list")).to_contain_text("Postgres")
    ui.page.get_by_text("edges, as text").click()
    expect(ui.main.locator(".edges > li", has_text="Marek — Postgres")).to_contain_text("m4")


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_big_graph_is_always_drawn_alike_with_no_label_covered(ui, admin, screen):
    def boxes():
        ui.open("graph")
        ui.page.locator(".node").first.wait_for()
        script = "all => all.map(x => x.getBoundingClientRect().toJSON())"
        return ui.page.locator(".node rect").evaluate_all(script)

    link(admin, *((f"Hub {n % 3}", f"A rather long name, number {n}", n + 1) for n in range(110)))
    ui.page.set_viewport_size(screen)
    first = boxes()
    ui.open("ask")

    assert boxes() == first
    assert len(first) > 10
    assert all(box["left"] >= 0 and box["right"] <= screen["width"] for box in first)
    for a, b in combinations(first, 2):
        across = max(a["left"], b["left"]) - min(a["right"], b["right"])
        assert across > 0 or max(a["top"], b["top"]) > min(a["bottom"], b["bottom"])
    ui.page.get_by_text("110 edges, as text").click()
    ui.button("Show more").click()
    expect(ui.main.locator(".edges > li")).to_have_count(110)


@pytest.mark.parametrize(
    ("view", "path", "empty"),
    [
        ("ask", "search", "No hits"),
        ("browse", "records?*", "Nothing is remembered yet"),
        ("profile", "profile", "No lasting facts yet"),
        ("principles", "principles", "No principles yet"),
        ("options", "options?*", "No options yet"),
        ("graph", "graph/edges?*", "No links yet"),
    ],
)
def test_loading_failing_and_being_empty_all_look_different(ui, view, path, empty):
    waiting = ui.hold(f"**/v1/{path}")
    ui.start_opening(view, q="anything")
    route = waiting()
    expect(ui.main.get_by_role("status").first).to_contain_text("Loading")
    expect(ui.main).not_to_contain_text(empty)

    route.fulfill(status=503, json={"detail": HOSTILE})
    expect(ui.alert).to_contain_text(HOSTILE)
    expect(ui.main).not_to_contain_text(empty)

    ui.button("Try again").click()
    expect(ui.main).to_contain_text(empty)
    expect(ui.alert).to_have_count(0)


def test_a_degraded_answer_and_a_proxys_page_are_shown_as_failures(ui, admin, chat):
    answer = ok(admin.post("/v1/search", json={"query": "ledger"}))
    answer["degraded"] = answer["passes"][0]["error"] = "The model is down"
    ui.page.route("**/v1/search", lambda route: route.fulfill(json=answer), times=1)
    ui.open("ask", q="ledger")
    expect(ui.alert).to_contain_text(re.compile("hits may be missing.*The model is down"))
    expect(ui.section("Passes")).to_contain_text(re.compile("failed.*The model is down"))

    ui.page.route("**/v1/search", lambda route: route.fulfill(body="<h1>Log in</h1>"), times=1)
    ui.button("Try again").click()
    expect(ui.alert).to_contain_text("could not be read")


def test_a_late_answer_never_replaces_a_later_view(ui, admin, chat):
    waiting = ui.hold("**/v1/search")
    ui.start_opening("ask", q="ledger")
    slow = waiting()
    with ui.page.expect_event("requestfailed", lambda request: request == slow.request):
        ui.open("ask", q="Postgres")
        slow.continue_()
    expect(ui.main.locator(".hits > li").first).to_contain_text(POSTGRES)
    expect(ui.alert).to_have_count(0)

    ui.open("add")
    waiting = ui.hold("**/v1/records")
    ui.field("Text").fill("A note")
    ui.button("Add").dblclick()
    ui.open("options")
    waiting().fulfill(status=503, json={"detail": "no room"})
    expect(ui.confirmation).to_contain_text("Could not save the record: no room")
    expect(ui.page.get_by_role("heading", level=1)).to_have_text("Options")
    assert len([each for each in ui.sent("POST") if each.url.endswith("/records")]) == 1


def test_stored_text_stays_text_and_fits_a_phone(signed_out, server, tenant):
    ui, name = signed_out, f"{HOSTILE} שלום {'W' * 70}"
    key = server.key("brain_admin", tenant, user=name)
    client = server.client_with(key)
    names = ("id", "actor", "thread", "title", "kind", "key", "key_scope")
    lists = {"keywords": [name], "metadata": {name: [name]}, "source": f"javascript:{name}"}
    add(client, dict.fromkeys(names, name) | lists | {"text": name})
    add(client, {"id": "web", "text": name, "thread": name, "source": "https://wiki.example/a"})
    ok(client.patch(f"/v1/records/{quote(name, safe='')}", json={"text": name + "W" * 5000}))
    ok(client.put(f"/v1/pins/{quote(name, safe='')}"))
    wordings = dict.fromkeys(("fact_type", "l1", "l2", "l3"), name)
    ok(client.put(f"/v1/principles/core/{quote(name, safe='')}", json=wordings))
    add_option(client, name, name, name.encode(), start_state=name, final_state=name)
    link(client, (name, "Bo", -0.5))
    lesson = {"id": name, "text": name, "time": "2026-03-01", "axis": "full", "member_ids": []}
    ui.page.route("**/v1/values?*", lambda route: route.fulfill(json={"values": [lesson]}))

    def assert_harmless(place):
        assert HOSTILE in place.text_content()
        assert ui.page.locator("body :is(img, script, b, [onerror], [href^=javas])").count() == 0
        assert ui.overflow() == 0

    ui.page.set_viewport_size(PHONE)
    ui.sign_in(key)
    assert_harmless(ui.page.get_by_role("banner"))
    for view, parameters, section in [
        ("ask", {"q": name}, "Hits"),
        ("ask", {"q": name, "min_score": 1}, "Rejected"),
        ("browse", {"thread": name, "where": json.dumps({"title": name})}, None),
        ("profile", {}, "Facts and preferences"),
        ("principles", {}, "Lessons"),
        ("options", {}, None),
        ("graph", {"name": name}, None),
        ("record", {"id": name}, "History"),
    ]:
        ui.open(view, **parameters)
        ui.page.locator("details").evaluate_all("all => all.forEach(x => x.open = true)")
        assert_harmless(ui.section(section) if section else ui.main)
        assert ui.alert.count() == 0

    ui.page.get_by_role("article").get_by_role("button", name="Show all").click()
    expect(ui.page.locator("article > .stored")).to_have_text(name + "W" * 5000)
    ui.button("Delete").click()
    assert_harmless(ui.page.get_by_role("dialog"))
    ui.open("correct", id=name)
    expect(ui.field("Actor")).to_have_value(name)
    assert ui.overflow() == 0
    ui.open("record", id="web")
    expect(ui.link("https://wiki.example/a")).to_have_attribute("rel", "noopener noreferrer")


def test_the_policy_refuses_markup_and_inline_scripts(signed_out):
    page = signed_out.page
    for breach in ("document.body.innerHTML = '<b>'", "document.createElement('script').text = 1"):
        with page.expect_console_message():
            refusal = page.evaluate(
                f"() => {{ try {{ {breach} }} catch (x) {{ return `${{x}}` }} }}"
            )
        assert "Trusted" in refusal

    assert signed_out.faults  # so a breach would fail any other test
    signed_out.faults.clear()


def test_the_keyboard_is_enough(signed_out, server, tenant, admin):
    ui, keyboard = signed_out, signed_out.page.keyboard
    expect(ui.field("Key")).to_be_focused()
    keyboard.insert_text(server.key("writer", tenant))
    keyboard.press("Enter")

    ui.press_on(ui.link("Add record"))
    expect(ui.field("Text")).to_be_focused()
    keyboard.insert_text("The room is 3A")
    ui.press_on(ui.button("Add"))
    expect(ui.page.get_by_role("heading", name="Record", exact=True)).to_be_focused()

    ui.press_on(ui.link("Ask"))
    expect(ui.field("Question")).to_be_focused()
    keyboard.type("room\n")
    ui.link("The room is 3A").wait_for()
    expect(ui.field("Question")).to_be_focused()
    ui.press_on(ui.link("The room is 3A"))

    ui.press_on(ui.button("Pin"))
    expect(ui.button("Unpin")).to_be_focused()
    expect(ui.button("Unpin")).to_have_css("outline-style", "solid")
    ui.press_on(ui.button("Delete"))
    ui.press_on(ui.button("Delete for good"))
    expect(ui.page.get_by_role("heading", name="Browse")).to_be_focused()
    assert ok(admin.get("/v1/records"))["records"] == []


def test_the_packages_own_files_are_all_that_it_needs_under_any_path(ui, chat):
    paths = set()

    def as_a_proxy(route):
        paths.add(route.request.url.removeprefix(f"{ui.url}memory/").partition("?")[0])
        route.continue_(url=route.request.url.replace("/memory/", "/", 1))

    ui.page.route(f"{ui.url}memory/**", as_a_proxy)
    ui.page.goto(f"{ui.url}memory/#/browse")
    expect(ui.link(GOAL)).to_be_visible()
    ui.page.evaluate("history.replaceState(null, '', '/')")  # for the next test

    files = [x for x in INSPECTOR.rglob("*.*") if x.name != "index.html"]
    shipped = {f"inspector/{x.relative_to(INSPECTOR).as_posix()}" for x in files}
    assert paths == {"", "v1/me", "v1/records", *shipped}
