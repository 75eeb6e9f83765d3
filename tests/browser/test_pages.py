import re
import shutil
from datetime import datetime, timedelta, timezone

import pytest
from conftest import FAULT
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

SHARED = "alpha-to-coverage-was-applied-to-an-integer-output"


def is_in_view(page, element):
    return page.browser.execute_script(
        "const { top } = arguments[0].getBoundingClientRect(); return top >= 0 && top < innerHeight", element
    )


def shaded(page, map):
    """The titles of the cells whose colour is not that of a cell with no failure."""
    return page.browser.execute_script(
        """const cells = [...arguments[0].querySelectorAll("td[title]:not(.untried)")];
        const colour = (cell) => getComputedStyle(cell).backgroundColor;
        const blank = cells.find((cell) => cell.title.includes(": 0 "));
        return cells.filter((cell) => !blank || colour(cell) !== colour(blank)).map((cell) => cell.title);""",
        map,
    )


@pytest.mark.parametrize("name", ["real", "sweep", "unsettled", "diff", "recorded_diff"])
def test_nothing_needs_panning(page, request, name):
    page.open(request.getfixturevalue(name))
    assert page.too_wide() == []
    page.unfold_all()
    assert page.too_wide() == []


def test_a_sweep_says_which_formats_it_tested_and_why_not_the_rest(page, sweep):
    page.open(f"{sweep}#tested")
    tested = page.one(".formats-tested").text
    assert "R8G8B8A8_UNORM" in tested and "R32_FLOAT" not in tested
    skipped = [item.text for item in page.all(".formats-skipped > li")]
    assert any("cannot render to these formats" in item and "R32_FLOAT" in item for item in skipped), skipped
    assert any("neither blending nor logic ops" in item and "R8_SINT" in item for item in skipped), skipped
    [line] = [item.text for item in page.all(".reasons > li") if "16 samples" in item.text]
    assert re.search(r"the device cannot render to \d\d formats with 16 samples", line)


def test_a_sweeps_map_marks_the_factor_that_fails(page, sweep):
    page.open(f"{sweep}#tested")
    [map] = page.all(".map")
    cells = shaded(page, map)
    assert cells and all(", INV_SRC_ALPHA: " in title for title in cells), cells
    page.one("summary", map).click()
    assert sorted(item.text for item in page.all(".pairs li", map)) == sorted(cells)


def test_a_row_has_its_title_and_numbers_and_a_crash_its_stack(page, real):
    page.open(real)
    [row] = page.filter("NVIDIA SRC_ALPHA_SAT")
    assert "stores 0; expected -0.5" in page.one(".title", row).text
    assert [page.one(selector, row).text for selector in [".expected", ".observed"]] == ["-0.5", "0"]
    [row] = page.filter("SIGSEGV")
    page.one("summary", row).click()
    assert "libvulkan_lvp.so" in page.one(".stack", row).text


def test_pending_flaky_and_noted_rows_are_marked_and_filtered(page, unsettled):
    page.open(unsettled)
    status = Select(page.one("[name=status]"))
    for name, part in [("pending", "blendfuzz minimize stopped/"), ("flaky", "failed "), ("note", "Direct3D")]:
        status.select_by_visible_text(name)
        [row] = page.rows()
        assert name in page.one(".state", row).text
        page.one("summary", row).click()
        assert part in row.text
    status.select_by_index(0)
    for format in ["R16G16B16A16_FLOAT", "r16g16_float"]:
        assert [page.one(".state", row).text for row in page.filter(format)].count("note") == 1


def test_drivers_are_found_by_their_own_names_and_apis_are_told_apart(page, unsettled, real):
    page.open(unsettled)
    assert [page.one(".state", row).text for row in page.filter("lavapipe")] == ["note"]
    page.open(real)
    routes = {route.text for route in page.all(".brief .route")}
    assert {"Vulkan", "wgpu 31 on Vulkan", "wgpu 31 on GL"} <= routes
    device = Select(page.one("[name=device]"))
    device.select_by_index(next(i for i, option in enumerate(device.options) if "on GL" in option.text))
    assert page.rows() and all("wgpu 31 on GL" in row.text for row in page.rows())


def test_findings_that_drivers_share_are_picked_out(page, real):
    page.open(real)
    # One driver, through two backends.
    [lerp] = page.filter("lerp")
    assert len(page.all(".brief .device", lerp)) == 2
    page.open(real)
    page.one("[name=shared]").click()
    assert page.one(f"#finding-{SHARED}") in page.rows()
    assert all(re.search(r"\d drivers", row.text) and "lerp" not in row.text for row in page.rows())


def test_the_list_sorts(page, real):
    page.open(real)
    before = page.titles()
    order = Select(page.one("[name=order]"))
    order.select_by_value("title")
    initials = [title[0] for title in page.titles()]
    assert initials == sorted(initials) and page.titles() != before
    order.select_by_value("owners")
    assert "drivers" in page.one(".state", page.rows()[0]).text
    order.select_by_value("rank")
    assert page.titles() == before


def test_each_device_has_commands_that_run_from_the_folder_named(page, sandbox, real, tmp_path):
    page.open(real)
    page.unfold_all()
    rows = [page.one(f"#finding-{SHARED}"), *page.filter("lerp")]
    page.filter(" ")
    for row in rows:
        sightings = page.all(".sighting", row)
        assert len(sightings) > 1
        for sighting in sightings:
            lines = [line.text for line in page.all(".command code", sighting)]
            assert "in the folder where blendfuzz triage was run" in sighting.text
            report = sandbox.shell(f"{lines[0]} && {lines[-1]}", folder=tmp_path).stdout
            name, route = (page.one(f"summary {part}", sighting).text for part in ["b", ".route"])
            assert report.startswith(f"# {name}: " if route == "Vulkan" else f"# {route} ({name}): "), report


def test_a_command_is_reached_and_copied_by_keyboard(page, real):
    page.open(real)
    [row] = page.filter("SIGSEGV")
    keys = lambda *keys: ActionChains(page.browser).send_keys(*keys).perform()
    command = page.all(".command", row)[1]
    for goal in [page.one("summary", row), page.one("button", command)]:
        for _ in range(20):
            keys(Keys.TAB)
            if page.browser.switch_to.active_element == goal:
                break
        else:
            pytest.fail("Tab does not reach it")
        keys(Keys.ENTER)
    line = page.one("code", command).text
    assert line.startswith("blendfuzz replay") and page.one("button", command).text == "Copied"
    box = page.one("[name=words]")
    box.clear()
    box.send_keys(Keys.CONTROL, "v")
    assert box.get_property("value") == line


def test_a_link_opens_its_finding_in_a_tab_that_shows_the_page(page, real):
    page.open(real)
    last = page.rows()[-1]
    link = page.one(".link", last).get_property("href")
    assert last not in page.filter("SIGSEGV")
    page.browser.get(link)
    assert last.get_property("open") and last.is_displayed() and is_in_view(page, last)
    page.browser.get(f"{real}#finding-absent")
    assert page.one("#no-such-finding").is_displayed()


def test_a_link_outlives_its_findings_status(page, sandbox, nights, real):
    page.open(nights["new"])
    anchor = page.one(".link").get_dom_attribute("href")
    # Among other findings, since a page's only one is open anyway.
    page.open(sandbox.triage(1, "known swiftshader", "later.html") + anchor)
    [row] = page.all("#findings > [open]")
    assert page.one(".state", row).text == "known" and is_in_view(page, row)
    page.open(nights["fixed"] + anchor)
    assert page.one(":target .state").text == "fixed"
    assert not page.one("#no-such-finding").is_displayed()


def test_the_filter_and_the_list_agree_after_back_and_reload(page, real, sweep):
    page.open(real)
    page.filter("integer")
    page.one("[name=shared]").click()
    titles = page.titles()
    assert len(titles) == 1

    def is_restored(_):
        box, shared = page.one("[name=words]"), page.one("[name=shared]")
        return (box.get_property("value"), shared.is_selected(), page.titles()) == ("integer", True, titles)

    for elsewhere in [sweep, f"{real}#tested"]:
        page.browser.get(elsewhere)
        page.browser.back()
        WebDriverWait(page.browser, 20).until(is_restored)
    page.browser.refresh()
    WebDriverWait(page.browser, 20).until(is_restored)


def test_the_page_has_its_date_its_baseline_and_a_legend(page, nights):
    page.open(nights["known"])
    header = page.one("header").text
    began = datetime.fromisoformat(re.search(r"began (\S+ \S+) UTC", header)[1] + "+00:00")
    assert timedelta(0) <= datetime.now(timezone.utc) - began < timedelta(days=1)
    assert "Baseline: accepted.toml" in header
    page.one("#legend summary").click()
    terms = {term.text for term in page.all("#legend dt")}
    assert {option.text for option in page.all("[name=status] option")[1:]} <= terms


def test_folders_with_no_summary_are_named_under_tested(page, unsettled):
    page.open(unsettled)
    assert "There is no summary.json in stopped," in page.one("#tested").text


def test_markup_from_a_driver_stays_text(page, sandbox, nights):
    markup = "\"'></pre></script><img src=x onerror=alert(1)>"
    folder = shutil.copytree(sandbox.path / "new", sandbox.path / "<img>", dirs_exist_ok=True)
    [file] = (folder / "findings").iterdir()

    def spoil(finding):
        sighting = finding["sightings"][0]
        finding["signature"] = sighting["device"]["name"] = sighting["device"]["driver_info"] = markup
        sighting["fault"] = {"kind": "crash", "detail": markup, "output": markup, "stack": [markup]}

    sandbox.edit(file, spoil)
    page.open(sandbox.triage(1, "'<img>' new", "markup.html"))
    [row] = page.filter("onerror")
    page.browser.get(page.one(".link", row).get_property("href"))
    assert [page.one(selector, row).text for selector in [".device b", ".stack"]] == [markup, markup]
    assert page.all("img") == [] and page.too_wide() == []


def test_a_diff_names_the_wrong_device_with_a_command_and_a_crash_with_its_stack(page, sandbox, diff):
    page.open(diff)
    assert "lavapipe" in page.one(".sides").text
    assert "SIGSEGV" in page.one(".alert").text and page.one(".alert .stack").is_displayed()
    row = page.one("#differing .finding")
    assert "R8G8B8A8_UNORM" in row.text and "B is wrong" in row.text
    assert page.one("button.copy", row).is_displayed()
    replayed = sandbox.shell(page.one(".command code", row).text, FAULT, sandbox.path / "diff")
    assert replayed.returncode == 1 and "FAILS" in replayed.stdout, replayed
    assert [title.split(":")[0] for title in shaded(page, page.one(".map"))] == ["ONE, INV_SRC_ALPHA"]


def test_a_diff_with_a_recording_lists_the_equations_that_changed(page, recorded_diff):
    page.open(recorded_diff)
    assert "recorded" in page.one(".sides").text
    assert "DestBlend INV_SRC_ALPHA" in page.one("#differing").text
    assert "R8_UINT" in page.one("#agreeing").text
