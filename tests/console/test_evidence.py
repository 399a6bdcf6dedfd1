import re

from console_driver import NARROW, console
from whyred.console.text import shorten, shorten_id


async def test_the_full_screen_has_every_condition_and_the_source(demo):
    async with console(demo, (300, 70)) as ui:
        await ui.press("6", "enter", "enter")
        found = ui.app.screen.entry.judgement
        answers = {"met": "yes", "unmet": "no ", "unknown": "?  "}
        for condition in (each for rule in found.rules for each in rule.conditions):
            assert f"{answers[condition.state]} {condition.name}?" in ui.text
        assert "> 10" in ui.text
        assert "3 library frames" in ui.text
        assert "socket.py" not in ui.text
        await ui.press("x")
        assert "socket.py:836" in ui.text


async def test_code_in_the_trace_is_highlighted(demo):
    async with console(demo, (150, 45)) as ui:
        await ui.settle(findings=True)
        [keyword] = [part for strip in ui.strips for part in strip if part.text == "raise"]
        assert keyword.style.color.number == 5


async def test_diff_source_and_log(demo):
    async with console(demo, NARROW) as ui:
        await ui.press("d")
        assert "+    def covers(self" in ui.text
        await ui.press("escape", "v")
        assert "pedal/tariff.py:23 at" in ui.lines[0]
        assert ">23     raise LookupError" in ui.text
        await ui.press("escape", "l", "space")
        assert "currency = 'chf'" not in ui.text
        await ui.press("g", "/")
        await ui.type("lookuperror")
        await ui.press("enter")
        assert "match 1 of 3" in ui.text
        await ui.press("n")
        assert ">27 E " in ui.text
        await ui.press("N", "N")
        assert "match 3 of 3" in ui.text
        assert "LookupError: no tariff band" in await ui.copied("c")
        await ui.press("escape", "escape", "4", "d")
        assert ui.news == "No commit is suspected for this test."


async def test_step_through_shows_one_fact_a_key_and_the_verdict_last(demo):
    async with console(demo, NARROW) as ui:
        await ui.press("2", "s")
        total = int(ui.lines[0].split()[-1])
        for number in range(1, total):
            assert f"fact {number} of" in ui.lines[0]
            assert "DEFECT" not in ui.text
            await ui.press(["space", "right", "enter"][number % 3])
        assert "DEFECT, medium confidence" in ui.text
        await ui.press("b", "left", "backspace")
        assert f"fact {total - 3} of" in ui.lines[0]
        so_far = await ui.copied("c")
        assert "yes: " in so_far
        assert "confidence" not in so_far
        assert re.search(r"^  ```\n  Result .*\n  Time ", so_far, re.MULTILINE)
        await ui.press("n", "n", "p")
        assert "Problem 3" in ui.lines[0]
        assert "fact 1 of" in ui.lines[0]
        assert "test_cart_holds_a_day_pass" in await ui.copied()
        await ui.press("escape")
        assert ui.cursor.startswith("2 DEFECT")


def test_long_names_keep_their_parameters():
    assert shorten("test_refund_after_coupon[eur]", 16) == "test_r…upon[eur]"
    assert shorten_id("a.b.c.test_pay::test_card", 20) == "…test_pay::test_card"
    assert shorten_id("a.b::test_refund_after_coupon[eur]", 16) == "test_r…upon[eur]"
