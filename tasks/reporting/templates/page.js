for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const key = (row) => row.cells[column].dataset.sort ?? row.cells[column].textContent;
    const sort = () => {
      const opposite = { ascending: "descending", descending: "ascending" };
      const direction = opposite[heading.getAttribute("aria-sort")] ?? heading.dataset.first ?? "ascending";
      const sign = direction === "ascending" ? 1 : -1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", direction);
      const order = (a, b) => (isNaN(key(a) - key(b)) ? key(a).localeCompare(key(b)) : key(a) - key(b));
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => sign * order(a, b)));
    };
    heading.tabIndex = 0;
    heading.addEventListener("click", sort);
    heading.addEventListener("keydown", (event) => event.key === "Enter" && sort());
  });
}

// MLflow shows the page in a sandboxed frame, where a link to a fragment goes nowhere.
for (const link of window === top ? [] : document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

// Paper cannot be clicked open.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((section) => (section.open = true));
  addEventListener("afterprint", () => closed.forEach((section) => (section.open = false)), { once: true });
});

const panel = document.getElementById("threshold-panel");
if (panel) {
  const { thresholds, hits, alarms, start } = JSON.parse(panel.dataset.counts);
  const part = (id) => document.getElementById(id);
  const [slider, typed, miss, alarm] = ["threshold", "threshold-value", "cost-miss", "cost-alarm"].map(part);
  const rate = (count, total) => (total ? (count / total).toFixed(3) : "–");

  // The counts at the model's own threshold, or at the nearest one that the page holds.
  const counted = () => {
    if (typed.value === typed.defaultValue) return [typed.value, ...start];
    const distances = thresholds.map((threshold) => Math.abs(threshold - typed.valueAsNumber));
    const step = distances.indexOf(Math.min(...distances));
    return [thresholds[step], hits[step], alarms[step]];
  };

  const show = () => {
    const priced = miss.validity.valid && alarm.validity.valid;
    const fault = !typed.validity.valid ? "A threshold is a number from 0 to 1." : priced ? "" : "A cost is a number, 0 or more.";
    part("threshold-fault").textContent = fault;
    if (!typed.validity.valid) return;
    const [threshold, tp, fp] = counted();
    const [fn, tn] = [hits[0] - tp, alarms[0] - fp];
    const cost = priced ? rate(fn * miss.value + fp * alarm.value, hits[0] + alarms[0]) : "–";
    const rates = { recall: rate(tp, tp + fn), precision: rate(tp, tp + fp), specificity: rate(tn, tn + fp) };
    const counts = Object.entries({ tp, fp, fn, tn }).map(([id, count]) => [id, Math.round(count)]);
    const shown = { ...Object.fromEntries(counts), ...rates, cost, "threshold-flag": threshold };
    for (const [id, value] of Object.entries(shown)) part(id).textContent = value;
    slider.value = threshold;
  };

  panel.addEventListener("input", (event) => {
    if (event.target === slider) typed.value = slider.value;
    show();
  });
  typed.addEventListener("change", () => typed.validity.valid && (typed.value = counted()[0]));
  // After Back, a browser may put the fields' values back with no input event.
  addEventListener("pageshow", show);
}
