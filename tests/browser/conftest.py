"""A browser at the widths of a phone and a desktop, and the pages that blendfuzz writes for it.

`cargo test --test cli browser` runs these tests. To run some alone:

    BLENDFUZZ=target/debug/blendfuzz /usr/bin/python3 -m pytest tests/browser -k filter

That build must have the `planted` feature, as the one from `cargo test` does. With SCREENSHOTS=DIR, each
test leaves a picture of the page there.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ["BLENDFUZZ"]).resolve()
FAULT = "DestBlend-INV_SRC_ALPHA-as-ONE"
RUN = "run --device cpu --no-corpus --jobs 1 --seed 1 --cases 200"


class Sandbox:
    """A scratch folder in which blendfuzz is run."""

    def __init__(self, path):
        self.path = path

    def shell(self, line, planted="", folder=None):
        variables = {"BLENDFUZZ_PLANT": planted, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        return subprocess.run(
            ["bash", "-c", line], cwd=folder or self.path, env=os.environ | variables, capture_output=True, text=True
        )

    def expect(self, status, arguments, planted=""):
        ended = self.shell(f"blendfuzz {arguments}", planted)
        assert ended.returncode == status, ended

    def edit(self, name, change):
        value = json.loads((self.path / name).read_text())
        change(value)
        (self.path / name).write_text(json.dumps(value))

    def triage(self, status, folders, name):
        self.expect(status, f"triage {folders} --html {name}")
        return (self.path / name).as_uri()


class Page:
    """The browser's tab."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, address):
        self.browser.get("about:blank")
        self.browser.get(address)

    def all(self, selector, within=None):
        return (within or self.browser).find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector, within=None):
        return (within or self.browser).find_element(By.CSS_SELECTOR, selector)

    def rows(self):
        """The findings that can be seen."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll('#findings > *')].filter((row) => row.checkVisibility())"
        )

    def titles(self):
        return [self.one(".title", row).text for row in self.rows()]

    def filter(self, words):
        box = self.one("[name=words]")
        box.clear()
        box.send_keys(words)
        return self.rows()

    def unfold_all(self):
        self.browser.execute_script("document.querySelectorAll('details').forEach((own) => (own.open = true))")

    def too_wide(self):
        """What can be read only by panning the page, or a box within it."""
        return self.browser.execute_script("""
            const width = document.documentElement.clientWidth;
            const pans = (own) => getComputedStyle(own).overflowX !== "visible" && own.scrollWidth > own.clientWidth + 1;
            return [...document.querySelectorAll("body *:not(select)")]
              .filter((own) => own.checkVisibility() && (own.getBoundingClientRect().right > width || pans(own)))
              .map((own) => own.outerHTML.slice(0, 100))
              .concat(document.documentElement.scrollWidth > width ? ["the page"] : []);
        """)


@pytest.fixture(scope="session")
def browser():
    driver = shutil.which("chromedriver")
    assert driver, "chromedriver is missing; scripts/test installs it"
    options = webdriver.ChromeOptions()
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    # Chromium has no sandbox for root. A container's /dev/shm is too small for it.
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for argument in ["--headless", "--disable-gpu", "--disable-dev-shm-usage", *quiet, *as_root]:
        options.add_argument(argument)
    with webdriver.Chrome(service=Service(driver), options=options) as browser:
        yield browser


@pytest.fixture(params=[390, 1280])
def page(request, browser):
    metrics = {"width": request.param, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    yield Page(browser)
    if folder := os.environ.get("SCREENSHOTS"):
        browser.save_screenshot(f"{folder}/{request.node.name}.png")
    assert browser.get_log("browser") == []


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("a user's folder"))


@pytest.fixture(scope="session")
def real(sandbox):
    """The page of real findings on several drivers, whose folders have no summary."""
    folders = ["lavapipe-22.3.6", "nvidia-h200", "swiftshader", "wgpu-gl"]
    for folder in folders:
        shutil.copytree(ROOT / "reports" / folder, sandbox.path / folder)
    return sandbox.triage(1, " ".join(folders), "real.html")


@pytest.fixture(scope="session")
def nights(sandbox):
    """The pages on which one bug is new, known and fixed."""
    sandbox.expect(1, f"{RUN} --out new", FAULT)
    sandbox.expect(0, "baseline new --out accepted.toml")
    sandbox.expect(0, f"{RUN} --baseline accepted.toml --out known", FAULT)
    sandbox.expect(1, f"{RUN} --baseline accepted.toml --out fixed")
    statuses = {"new": 1, "known": 0, "fixed": 1}
    return {name: sandbox.triage(status, name, f"{name}.html") for name, status in statuses.items()}


@pytest.fixture(scope="session")
def sweep(sandbox):
    """The page of a sweep on a device that has a bug, lacks three formats, and has 16 samples on none."""
    sandbox.expect(1, "sweep --device cpu --jobs 1 --seed 1 --cases 3000 --out sweep", f"{FAULT},no-float32")

    def add_reasons(summary):
        device = summary["devices"][0]
        reasons = {f"the device cannot render to {format} with 16 samples": 1 for format in device["formats"]}
        device["unsupported_reasons"] |= reasons

    sandbox.edit("sweep/summary.json", add_reasons)
    return sandbox.triage(1, "sweep", "sweep.html")


@pytest.fixture(scope="session")
def unsettled(sandbox):
    """The page of a flaky finding, a pending failure, and a portability note on lavapipe."""
    sandbox.expect(1, f"{RUN} --out flaky", f"flaky,{FAULT}")
    (sandbox.path / "stopped/pending").mkdir(parents=True)
    shutil.copy(ROOT / "tests/samples/v2/pending.json", sandbox.path / "stopped/pending")
    # Direct3D requires 0 × Inf to be NaN, and Vulkan allows anything.
    target = {"format": "R16G16B16A16_FLOAT", "dest": ["Inf", 0, 0, 0]}
    draw = {"blend": {"RenderTarget": [{"BlendEnable": True}]}, "outputs": [[0, 0, 0, 0]]}
    (sandbox.path / "infinity.json").write_text(json.dumps({"targets": [target], "draws": [draw]}))
    sandbox.expect(0, "run --device vulkan:10005 --states infinity.json --jobs 1 --out noted")
    return sandbox.triage(1, "flaky stopped noted", "unsettled.html")


@pytest.fixture(scope="session")
def diff(sandbox):
    """The page that compares lavapipe with a device that draws one state wrongly, and crashes on another."""
    states = [{"BlendEnable": True, "DestBlend": factor} for factor in ["INV_SRC_ALPHA", "DEST_COLOR"]]
    (sandbox.path / "states.json").write_text(json.dumps(states))
    options = "--states states.json --format R8G8B8A8_UNORM --jobs 1 --seed 1 --cases 8"
    sandbox.expect(1, f"diff --device vulkan:10005 --device cpu {options} --out diff", f"{FAULT},segfault")
    return (sandbox.path / "diff/diff.html").as_uri()


@pytest.fixture(scope="session")
def recorded_diff(sandbox):
    """The page that compares a faulty device with a recording of a sound one."""
    options = "--format R8G8B8A8_UNORM --format R8_UINT --jobs 1 --seed 1 --cases 600"
    sandbox.expect(0, f"sweep --device cpu {options} --out recorded --record kept.json")
    sandbox.expect(1, "diff --device cpu --recording kept.json --jobs 1 --out rechecked", FAULT)
    return (sandbox.path / "rechecked/diff.html").as_uri()
