"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const filters = document.querySelector("#filters");
const metric = document.querySelector("#metric select");
const table = document.querySelector("#results");
const results = [...table.tBodies];

function applyFilters() {
  const wanted = [...new FormData(filters)].filter(([, value]) => value);
  for (const item of [...results, ...all(".bar")]) {
    item.hidden = !wanted.every(([name, value]) => item.dataset[name] === value);
  }
  for (const chart of all("#charts figure")) {
    const bars = all(".bar:not([hidden])", chart);
    const longest = bars.reduce((most, bar) => Math.max(most, bar.dataset.length), 0) || 100;
    chart.hidden = !bars.length;
    for (const bar of bars) {
      bar.querySelector("svg").setAttribute("viewBox", `0 0 ${1.25 * longest} 10`);
    }
  }
  for (const block of all(".block")) {
    block.hidden =
      block.dataset.metric !== metric.value || !block.querySelector("figure:not([hidden])");
  }
  const shown = results.filter((result) => !result.hidden).length;
  document.querySelector("#count").value = `${shown} of ${results.length} results`;
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of all("thead th", table)) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const words = new Intl.Collator("en", { numeric: true });
  const keyed = [...table.tBodies].map((result) => {
    const cell = result.rows[0].cells[heading.cellIndex];
    return { result, text: cell.textContent, value: cell.dataset.value };
  });
  keyed.sort((a, b) => {
    if (a.value === undefined) return sign * words.compare(a.text, b.text);
    // Results without a figure come last in either direction.
    return a.value && b.value ? sign * (a.value - b.value) : !a.value - !b.value;
  });
  // Taking them all out first keeps this quick with thousands of rows.
  table.replaceChildren(table.tHead);
  for (const { result } of keyed) table.append(result);
}

for (const heading of all("thead th", table)) {
  heading.addEventListener("click", () => sortBy(heading));
}
filters.addEventListener("change", applyFilters);
metric.addEventListener("change", applyFilters);
filters.hidden = metric.parentElement.hidden = false;
applyFilters();
