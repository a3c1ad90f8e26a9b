"""The page of `refmem replay --html`, in Chromium."""

import shutil

import pytest

from refmem.cli import main
from tests.domain.context.dialogue import assistant, small_talk, user

MARKUP = (
    "</script><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
    "<!-- $script &amp; \u2028 乌龙茶"
)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, chats, tmp_path):
    """Opens a page, which must log no error and ask for nothing but itself."""
    page, out, trouble = browser.new_page(), tmp_path / "out.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda asked: asked.url.startswith(out.as_uri()) or trouble.append(asked))

    def show(conversations, *flags, at=""):
        assert main(["replay", chats(*conversations), "--html", str(out), *flags]) == 0
        page.goto(out.as_uri() + at)
        return page

    yield show
    page.close()
    assert trouble == []


def states(page):
    return page.locator("#log .state").all_text_contents()


def test_stepping_shows_messages_leave_the_window(show):
    page = show([small_talk(3)], "--max-messages", "3", "--summarize-at", "off", "--totals")
    assert states(page) == ["in window"] + ["not yet said"] * 5
    page.keyboard.press("ArrowRight")
    page.click("#next")
    assert states(page) == ["left out"] * 2 + ["in window"] * 3 + ["not yet said"]
    assert page.inner_text("#events") == "2 messages left out"
    assert page.is_disabled("#next") and page.url.endswith("#1.3")


def test_the_bar_of_a_call_is_drawn_to_the_scale_of_the_budget(show):
    page = show([[user("word " * 490)]], "--max-tokens", "1000")
    share = page.locator("#budget .window").bounding_box()["width"]
    assert share / page.locator("#budget").bounding_box()["width"] == pytest.approx(0.5, abs=0.02)


def test_a_summary_is_marked_where_it_was_made(show):
    page = show([small_talk(4)], "--max-messages", "4")
    page.locator("#chart button", has_text="◆").first.click()
    assert states(page)[0] == "summarised" and page.inner_text("#summary")
    assert "summary was just made" in page.inner_text("#events")


def test_another_conversation_shows_what_was_recalled_and_why(show):
    page = show([[user("My teapot cracked")], [user("Which teapot?")]], "--user", "alice")
    page.select_option("#conversation", index=1)
    assert page.inner_text("#memories .text") == "My teapot cracked"
    why = page.inner_text("#memories .why")
    assert "conversation 1" in why and "score" in why and "“teapot”" in why


def test_conversation_text_stays_text(show):
    log = [user(MARKUP), assistant(MARKUP), *small_talk(2), user(f"Again: {MARKUP}")]
    chat = {"id": MARKUP, "user_id": MARKUP, "messages": log}
    page = show([chat], "--max-messages", "2", at="#1.4")
    assert page.locator("#log .text").first.text_content() == MARKUP
    assert MARKUP in page.locator("#memories .text").all_text_contents()
    assert page.title() == "chats.jsonl · refmem replay"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_conversation_without_a_call_and_a_wrong_address_still_show(show):
    page = show([[assistant("Welcome")]], at="#9.x")
    assert page.inner_text("#position") == "no calls" and "Welcome" in page.inner_text("#log")
