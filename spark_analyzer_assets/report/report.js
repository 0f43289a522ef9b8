"use strict";
// Names come from Spark and are untrusted: they reach the page only as text nodes, and Plotly only escaped.

const report = JSON.parse(document.getElementById("data").textContent);
const PAGE_ROWS = 50;
const MOST_SAVINGS = 3;
const COLOURS = ["#2f6fdb", "#e8833a", "#2a9d8f", "#d1495b", "#8a63d2", "#c9a227", "#5ab1e0", "#9aa5b1"];
const COLUMNS = {
  status: "Status", job: "Job", rule: "Problem", owner: "Team",
  weekly: "Core-hours a week", runs: "Runs", lastSeen: "Last seen",
};
const FILTERS = ["owner", "rule", "status"];
const days = Array.from({ length: report.dayCount }, (_, index) =>
  new Date(Date.parse(report.firstDay) + index * 86400000).toISOString().slice(0, 10));
const view = { sortBy: "weekly", descending: true, rows: PAGE_ROWS, problems: [] };

const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const figure = (value, digits) => value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const count = (value) => figure(value, 0);
const amount = (value) => (value > 0 && value < 0.01 ? "< 0.01" : figure(value, value && value < 10 ? 2 : 0));
const forPlotly = (text) => [...text].slice(0, 40).join("").replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter((child) => child !== null));
  return node;
}

function link(label, url) {
  if (!/^https?:\/\//.test(url ?? "")) return element("span", "run", label);
  return Object.assign(element("a", "", label), { href: url, target: "_blank", rel: "noreferrer" });
}

function plot(target, traces, layout) {
  const base = {
    height: 250, margin: { l: 36, r: 16, t: 8, b: 28 }, barmode: "stack", dragmode: false,
    font: { family: "system-ui, sans-serif", size: 12, color: "#46525f" },
    showlegend: false, hoverlabel: { namelength: -1 },
    xaxis: { type: "date", tickformat: "%b %-d", fixedrange: true, ...(days.length < 8 && { dtick: 86400000 }) },
    yaxis: { gridcolor: "#edf0f4", rangemode: "tozero", fixedrange: true, automargin: true },
  };
  Plotly.react(target, traces, { ...base, ...layout }, { displayModeBar: false, responsive: true });
}

function dailyWaste(problems) {
  const values = days.map(() => 0);
  for (const problem of problems) for (const [day, waste] of problem.daily) values[day] += waste;
  return values;
}

function drawWasteBy(key) {
  const groups = new Map();
  for (const problem of view.problems) {
    if (!groups.has(problem[key])) groups.set(problem[key], []);
    groups.get(problem[key]).push(problem);
  }
  const series = [...groups].map(([name, problems]) => ({ name, problems, y: dailyWaste(problems) }));
  series.sort((a, b) => sum(b.y) - sum(a.y));
  if (series.length > COLOURS.length) {
    const rest = series.splice(COLOURS.length - 1);
    series.push({ name: `${rest.length} others`, y: dailyWaste(rest.flatMap((entry) => entry.problems)) });
  }
  const traces = series.map(({ name, y }, index) =>
    ({ type: "bar", name: forPlotly(name), x: days, y, yhoverformat: ",.2f", marker: { color: COLOURS[index] } }));
  plot(byId(`by-${key}`), traces, { height: 200 });
  // Our own legend, because Plotly's takes its room from the bars and hides entries on a phone.
  byId(`legend-${key}`).replaceChildren(...series.map(({ name }, index) => {
    const entry = element("li", "", name);
    entry.style.setProperty("--colour", COLOURS[index]);
    return entry;
  }));
}

function drawSavings() {
  const fixed = view.problems.filter((problem) => problem.saving).sort((a, b) => b.lastSeen.localeCompare(a.lastSeen));
  byId("wins").hidden = !fixed.length;
  byId("savings").replaceChildren(...fixed.slice(0, MOST_SAVINGS).map((problem) =>
    element("p", "", element("b", "", problem.job), `: ${problem.rule}. ${problem.saving}`)));
}

function drawTiles() {
  const having = (...statuses) => view.problems.filter((problem) => statuses.includes(problem.status));
  const open = having("new", "ongoing", "worse", "relapsed");
  const weekly = sum(open.map((problem) => problem.weekly));
  const tiles = [
    [amount(weekly), "core-hours wasted a week"],
    ...(report.price === null ? [] : [[amount(weekly * report.price), `${report.currency} a week`]]),
    [count(open.length), open.length === 1 ? "open problem" : "open problems"],
    [count(having("new", "worse", "relapsed").length), "new or worse"],
    [count(having("fixed").length), "fixed"],
  ];
  byId("tiles").replaceChildren(...tiles.map(([total, label]) =>
    element("div", "tile", element("b", "", total), element("span", "quiet", label))));
}

function openDetail(row, problem) {
  const part = (heading, ...content) => (content[0] ? [element("h3", "", heading), element("p", "", ...content)] : []);
  const captioned = (caption, chart) => element("figure", "", element("figcaption", "", caption), chart);
  const [trend, evidence] = [element("div", "trend"), element("div", "evidence")];
  const cell = element("td", "",
    element("div", "pair",
      element("div", "",
        ...part("Muted", problem.muteReason),
        ...part(problem.saving || problem.ending ? "What was wrong" : "What is wrong", problem.message),
        ...part("Why it costs", report.why[problem.rule])),
      element("div", "advice",
        ...part("So far", problem.progress),
        ...part("Measured saving", problem.saving),
        ...part("How it ended", problem.ending),
        ...part("The fix", problem.advice),
        ...part("Ticket", problem.ticket && link(...problem.ticket)))),
    element("div", "pair", captioned(problem.evidence.title, evidence), captioned("Core-hours wasted a day", trend)),
    element("p", "quiet", `First seen ${problem.firstSeen} UTC. Recent runs: `, ...problem.recent.map((run) => link(...run))));
  cell.colSpan = Object.keys(COLUMNS).length;
  row.after(element("tr", "detail", cell));

  const bars = problem.evidence.bars;
  const height = Math.max(150, bars.length * 26);
  plot(trend, [{ type: "bar", x: days, y: dailyWaste([problem]), yhoverformat: ",.2f", marker: { color: COLOURS[0] } }], { height });
  plot(evidence, [{
    type: "bar", orientation: "h", textposition: "outside", cliponaxis: false, hoverinfo: "skip",
    y: bars.map((bar) => bar[0]), x: bars.map((bar) => bar[1]), text: bars.map((bar) => forPlotly(bar[2])),
    marker: { color: bars.map((_, index) => (index === bars.length - 1 ? COLOURS[3] : COLOURS[7])) },
  }], {
    height, margin: { l: 8, r: 64, t: 8, b: 8 },
    xaxis: { visible: false, fixedrange: true }, yaxis: { fixedrange: true, autorange: "reversed", automargin: true, ticksuffix: " " },
  });
}

function closeDetail(detail) {
  detail.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
  detail.remove();
}

function problemRow(problem) {
  const shown = {
    ...problem, weekly: amount(problem.weekly), runs: count(problem.runs), lastSeen: problem.lastSeen.slice(0, 10),
    rule: element("div", "", problem.rule, element("div", "subject quiet", problem.subject)),
    status: element("span", `badge ${problem.status}`, problem.status),
  };
  const row = element("tr", "problem", ...Object.keys(COLUMNS).map((key) => element("td", key, shown[key])));
  row.tabIndex = 0;
  row.ariaExpanded = "false";
  row.onclick = () => {
    const isOpen = row.ariaExpanded === "true";
    row.ariaExpanded = String(!isOpen);
    if (isOpen) closeDetail(row.nextElementSibling);
    else openDetail(row, problem);
  };
  row.onkeydown = (event) => event.key === "Enter" && row.click();
  return row;
}

function drawTable() {
  const { sortBy, descending } = view;
  const collator = new Intl.Collator();
  const compare = ["weekly", "runs"].includes(sortBy) ? (a, b) => a - b : collator.compare;
  const sorted = [...view.problems].sort((a, b) => compare(a[sortBy], b[sortBy]) * (descending ? -1 : 1));
  document.querySelectorAll("tr.detail").forEach(closeDetail);
  byId("problems").replaceChildren(...sorted.slice(0, view.rows).map(problemRow));
  byId("more").hidden = sorted.length <= view.rows;
  byId("count").textContent = sorted.length ? `${count(sorted.length)}; select one for its fix`
    : report.problems.length ? "none match these filters" : "none found";
  for (const header of byId("columns").children) {
    header.ariaSort = header.className !== sortBy ? null : descending ? "descending" : "ascending";
  }
}

function applyFilters() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const chosen = FILTERS.map((key) => [key, byId(key).value]).filter(([, value]) => value);
  view.rows = PAGE_ROWS;
  view.problems = report.problems.filter((problem) =>
    chosen.every(([key, value]) => problem[key] === value) && words.every((word) => problem.searched.includes(word)));
  byId("charts").hidden = !view.problems.length;
  drawTiles();
  drawSavings();
  drawTable();
  if (view.problems.length) ["rule", "owner"].forEach(drawWasteBy);
}

for (const problem of report.problems) {
  problem.searched = [problem.job, problem.subject, problem.rule, problem.owner, problem.ticket?.[0]].join(" ").toLowerCase();
}
for (const key of FILTERS) {
  const values = [...new Set(report.problems.map((problem) => problem[key]))].sort();
  byId(key).append(...values.map((value) => new Option(value, value)));
}
for (const [key, label] of Object.entries(COLUMNS)) {
  const button = element("button", "", label);
  button.onclick = () => {
    view.descending = view.sortBy === key ? !view.descending : ["weekly", "runs", "lastSeen"].includes(key);
    view.sortBy = key;
    drawTable();
  };
  byId("columns").append(element("th", key, button));
}
byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("more").onclick = () => {
  view.rows += 4 * PAGE_ROWS;
  drawTable();
};
applyFilters();
