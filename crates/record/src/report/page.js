"use strict";
const byId = (id) => document.getElementById(id);
const { run, parts, gap, conclusions, hosts, tasks, results, errors, warnings, recap, resumptions } = JSON.parse(byId("data").textContent);

const PAGE_SIZE = 100;
const CAUSES_SHOWN = 5;
// Later ones are drawn on top, so that a failure is never hidden by its neighbours.
const STATES = ["skipped", "ok", "changed", "ignored", "resumed", "unfinished", "unreachable", "timed out", "failed"];
const BAD = new Set(["failed", "timed out", "unreachable"]);
const hostWidth = Math.min(32, hosts.reduce((most, host) => Math.max(most, host.length), 8));
const theme = getComputedStyle(document.documentElement);

function colour(state) {
  const name = BAD.has(state) ? "failed" : { resumed: "ignored", running: "unfinished", interrupted: "changed", held: "changed", incomplete: "changed" }[state] ?? state;
  return theme.getPropertyValue(`--${name}`);
}

// Strings among the children become text, never markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function coloured(state, text = state) {
  const node = element("span", "", text);
  node.style.color = colour(state);
  return node;
}

function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(1)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${two(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h${two((seconds % 3600) / 60)}m`;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const taskOf = (row) => tasks[row.task] ?? { name: `task ${row.task}`, play: "", source: "" };
const sliceOf = ({ slice }) => (slice ? `${slice.number}/${slice.of}` : "");
const tableRow = (cell, values) => element("tr", "", ...values.map((value) => element(cell, "", value)));

function showOutcome() {
  const name = run.playbooks.join(", ");
  if (gap && run.outcome === "ok") run.outcome = "incomplete";
  document.title = `${run.outcome}: ${name}`;
  byId("title").append(coloured(run.outcome), ` ${name}`);
  const facts = [
    `${run.started.slice(0, 19).replace("T", " ")} UTC`,
    duration(run.elapsed_ms),
    counted(hosts.length, "host"),
    counted(results.length, "result"),
    resumptions.length && `resumed ${resumptions.length === 1 ? "once" : `${resumptions.length} times`}`,
    run.check && "check mode",
    run.exit_code && `exit code ${run.exit_code}`,
    !parts.length && run.slice && `slice ${sliceOf(run)}`,
    parts.length ? counted(parts.length, "run") : `run ${run.id}`,
  ];
  byId("facts").append(facts.filter(Boolean).join(" · "));
}

function blockElement({ paragraph, list, table, quote, command }) {
  if (list) return element("ul", "", ...list.map((item) => element("li", "", item)));
  if (table) return element("table", "", tableRow("th", table.headings), ...table.rows.map((it) => tableRow("td", it)));
  if (quote !== undefined) return element("pre", "quote", quote);
  if (command !== undefined) return element("pre", "command", command);
  return element("p", "", paragraph);
}

function showConclusions() {
  for (const { kind, headline, sections } of conclusions) {
    const card = element("div", `conclusion ${kind}`, element("h2", "", headline));
    for (const { title, blocks } of sections) {
      if (title) card.append(element("h3", "", title));
      card.append(...blocks.map(blockElement));
    }
    byId("conclusions").append(card);
  }
}

function showCauses() {
  if (run.outcome === "ok") return;
  const causes = byId("causes");
  for (const error of errors) causes.append(element("div", "cause", element("pre", "", error)));
  // A failure that was rescued is not why the run failed, so those of failed hosts come first.
  const lost = new Set(recap.filter((it) => it.failed + it.unreachable).map((it) => it.host));
  const isLost = (row) => Number(lost.has(hosts[row.host]));
  const rows = results.filter((row) => BAD.has(row.state) || row.state === "unfinished");
  rows.sort((a, b) => isLost(b) - isLost(a) || a.end - b.end);
  // Hosts that failed in the same way share one card.
  const kinds = new Map();
  for (const row of rows) {
    const kind = `${row.task} ${row.cause}`;
    if (!kinds.has(kind)) kinds.set(kind, []);
    kinds.get(kind).push(row);
  }
  const groups = [...kinds.values()];
  for (const [row, ...others] of groups.slice(0, CAUSES_SHOWN)) {
    const { name, source } = taskOf(row);
    const text = row.cause || `unfinished\n${row.output.split("\n").slice(-20).join("\n")}`;
    const alike = others.length ? ` and ${counted(others.length, "other host")}` : "";
    const heading = element("h3", "", `${name} on ${hosts[row.host]}${alike}`);
    causes.append(element("div", "cause", heading, element("p", "quiet", source), element("pre", "", text)));
  }
  const left = groups.slice(CAUSES_SHOWN).flat().length;
  if (left) causes.append(element("p", "quiet", `${left} more are among the results below.`));
  if (conclusions.length && causes.children.length) causes.prepend(element("h2", "", "What the tasks said"));
}

function showParts() {
  if (!parts.length) return;
  const cells = (part) => [part.id, sliceOf(part), coloured(part.outcome), duration(part.elapsed_ms)];
  const rows = [tableRow("th", ["run", "slice", "outcome", "time"]), ...parts.map((it) => tableRow("td", cells(it)))];
  byId("parts").append(element("h2", "", "Runs"), element("div", "scrolls", element("table", "", ...rows)));
}

const timeline = { canvas: byId("timeline"), left: 20 + 7 * hostWidth, top: 22, lane: Math.min(22, 480 / hosts.length) };
const TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600];

function drawTimeline() {
  const { canvas, left, top, lane } = timeline;
  const [width, height] = [canvas.clientWidth, top + lane * hosts.length + 12];
  const total = Math.max(run.elapsed_ms, 1);
  timeline.scale = (width - left - 2) / total;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = colour("quiet");
  const step = 1000 * (TICKS.find((seconds) => seconds * 1000 * timeline.scale >= 90) ?? total / 5000);
  for (let time = 0; time < total; time += step) {
    const x = left + time * timeline.scale;
    pen.fillStyle = colour("rule");
    pen.fillRect(x, 0, 1, height);
    pen.fillStyle = colour("quiet");
    const label = time ? duration(time).replace(".0s", "s").replace("m00s", "m") : "0";
    if (x < width - 50) pen.fillText(label, x + 4, 8);
  }
  pen.fillStyle = colour("resumed");
  for (const time of resumptions) pen.fillRect(left + time * timeline.scale - 1, top - 6, 2, height);
  pen.fillStyle = colour("quiet");
  for (let host = 0; host < hosts.length; host += Math.ceil(14 / lane)) {
    pen.fillText(hosts[host], 0, top + host * lane + Math.max(lane / 2, 6), left - 10);
  }
  const thickness = lane > 6 ? lane - 3 : Math.max(lane, 1);
  for (const state of STATES) {
    pen.fillStyle = colour(state);
    for (const row of results.filter((it) => it.state === state)) {
      const least = BAD.has(state) ? 8 : 1;
      const length = Math.max((row.end - row.start) * timeline.scale - 1, least);
      pen.fillRect(left + row.start * timeline.scale, top + row.host * lane, length, Math.max(thickness, least));
    }
  }
}

function pointedAt({ offsetX, offsetY }) {
  const host = Math.floor((offsetY - timeline.top) / timeline.lane);
  const time = (offsetX - timeline.left) / timeline.scale;
  const within = (slack) => (row) => row.host === host && row.start - slack <= time && time <= row.end + slack;
  return results.find(within(0)) ?? results.findLast(within(4 / timeline.scale));
}

function showSlowest() {
  const slowest = new Map();
  const took = (row) => row.end - row.start;
  for (const row of results) {
    // Each batch, and each host of a free play, gives a task another number.
    const task = `${taskOf(row).source} ${taskOf(row).name}`;
    if (!slowest.has(task) || took(row) > took(slowest.get(task))) slowest.set(task, row);
  }
  const rows = [...slowest.values()].sort((a, b) => took(b) - took(a)).slice(0, 10);
  byId("slowest").append(
    tableRow("th", ["task", "slowest host", "time"]),
    ...rows.map((row) => tableRow("td", [taskOf(row).name, hosts[row.host], duration(took(row))])),
  );
}

function showRecap() {
  const counters = ["ok", "changed", "unreachable", "failed", "skipped", "rescued", "ignored"];
  const columns = counters.filter((name) => name === "ok" || recap.some((tally) => tally[name]));
  const cell = (tally, name) => coloured(tally[name] ? name : "quiet", tally[name]);
  byId("recap").append(tableRow("th", ["host", ...columns]));
  for (const tally of recap.sort((a, b) => b.failed + b.unreachable - a.failed - a.unreachable)) {
    byId("recap").append(tableRow("td", [tally.host, ...columns.map((name) => cell(tally, name))]));
  }
  if (warnings.length) {
    byId("warnings").append(element("h2", "", "Warnings"), element("pre", "", warnings.join("\n")));
  }
}

function resultElement(row, isOpen) {
  const { name, play, source } = taskOf(row);
  const cells = [hosts[row.host], name, duration(row.end - row.start)].map((text) => element("span", "", text));
  const details = element(
    "details",
    "",
    element("summary", "", coloured(row.state), ...cells),
    element("p", "quiet", [play, source].filter(Boolean).join(" · ")),
    element("pre", "", row.output || "No output."),
  );
  details.open = isOpen;
  return details;
}

let matching = [];

function showMore() {
  const list = byId("results");
  const next = matching.slice(list.children.length, list.children.length + PAGE_SIZE);
  list.append(...next.map((row) => resultElement(row, matching.length <= 3)));
  byId("more").hidden = list.children.length >= matching.length;
}

function showResults(rows) {
  matching = rows;
  byId("count").textContent = counted(rows.length, "result");
  byId("results").replaceChildren();
  showMore();
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const state = byId("status").value;
  const text = (row) => (row.text ??= `${hosts[row.host]}\n${taskOf(row).name}\n${row.output}`.toLowerCase());
  showResults(results.filter((row) => (!state || row.state === state) && words.every((it) => text(row).includes(it))));
}

for (const row of results) {
  const state = row.status?.replace("_", " ") ?? "unfinished";
  row.state = row.superseded ? "resumed" : row.ignored && BAD.has(state) ? "ignored" : state;
}
for (const state of STATES) {
  const count = results.filter((row) => row.state === state).length;
  if (count === 0) continue;
  byId("legend").append(coloured(state, `■ ${count.toLocaleString("en")} ${state}`));
  byId("status").append(new Option(state));
}
timeline.canvas.onmousemove = (event) => {
  const row = pointedAt(event);
  timeline.canvas.style.cursor = row ? "pointer" : "";
  if (!row) return;
  byId("pointed").textContent = `${taskOf(row).name} on ${hosts[row.host]}: ${row.state}, ${duration(row.end - row.start)}`;
};
timeline.canvas.onclick = (event) => {
  const row = pointedAt(event);
  if (!row) return;
  showResults([row]);
  byId("browser").scrollIntoView();
};
byId("search").oninput = byId("status").onchange = search;
byId("more").onclick = showMore;
window.onresize = drawTimeline;
// `report.html#etcd` opens with a search for it.
byId("search").value = new URLSearchParams(`q=${location.hash.slice(1)}`).get("q");

document.body.style.setProperty("--host", `${hostWidth + 1}ch`);
showOutcome();
showConclusions();
showCauses();
showParts();
showSlowest();
showRecap();
search();
drawTimeline();
