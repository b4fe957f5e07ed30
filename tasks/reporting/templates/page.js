for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const key = (row) => row.cells[column].dataset.sort ?? row.cells[column].textContent;
    const sort = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const order = (a, b) => (isNaN(key(a) - key(b)) ? key(a).localeCompare(key(b)) : key(a) - key(b));
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => sign * order(a, b)));
    };
    heading.tabIndex = 0;
    heading.addEventListener("click", sort);
    heading.addEventListener("keydown", (event) => event.key === "Enter" && sort());
  });
}

const panel = document.getElementById("threshold-panel");
if (panel) {
  const { hits, alarms, start } = JSON.parse(panel.dataset.counts);
  const part = (id) => document.getElementById(id);
  const rate = (top, bottom) => (bottom ? (top / bottom).toFixed(3) : "–");
  let [tp, fp] = start;
  panel.addEventListener("input", (event) => {
    if (event.target.id === "threshold") {
      const step = Math.round(event.target.valueAsNumber * (hits.length - 1));
      [tp, fp] = [hits[step], alarms[step]];
      part("threshold-value").textContent = event.target.valueAsNumber.toFixed(3);
    }
    const [fn, tn] = [hits[0] - tp, alarms[0] - fp];
    const cost = rate(fn * part("cost-miss").value + fp * part("cost-alarm").value, hits[0] + alarms[0]);
    const rates = { recall: rate(tp, tp + fn), precision: rate(tp, tp + fp), specificity: rate(tn, tn + fp) };
    for (const [id, value] of Object.entries({ tp, fp, fn, tn, cost, ...rates })) part(id).textContent = value;
  });
}
