"""Browsers for the tests of pages, and candidates that stopped early."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FIREFOX = next(filter(None, map(shutil.which, ["firefox", "firefox-esr"])), None)
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")

# The width of the page with every section open, and the tables and text that reach past it.
OVERFLOW = """(() => {
  document.querySelectorAll("details").forEach((section) => (section.open = true));
  const root = document.documentElement;
  const cut = [...document.querySelectorAll("table, pre")].filter(
    (one) => one.getBoundingClientRect().left + one.scrollWidth > root.clientWidth + 1);
  return { wider: root.scrollWidth > root.clientWidth, cut: cut.map((one) => one.id || one.className || one.tagName) };
})()"""


_FIREFOX_SETTINGS = {
    "browser.dom.window.dump.enabled": True,
    # It would call home at every start.
    "network.dns.disabled": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def firefox_output(page, profile):
    """What a page passes to `dump` while it loads."""
    profile.mkdir()
    lines = [f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in _FIREFOX_SETTINGS.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--no-remote", "--profile", profile, "--screenshot", profile / "page.png", page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout


def with_partial_scores(trials, *labels):
    stopped = {"status": "raced_out", "reason": "not among the most promising after 1 fold"}
    return tuple(replace(one, fits={0: one.fits[0]}, **stopped) if one.label in labels else one for one in trials)


@contextmanager
def chromium(**options):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_page(**options)
