"use strict";
// Whatever comes from a conversation is set as text, never as markup. What became of a message or
// a record is never worked out here: each call carries the explanation of its context.
const byId = (id) => document.getElementById(id);
const { title, system, policy, conversations, logs } = JSON.parse(byId("data").textContent);
const STATES = { whole: "sent", later: "not yet said" }; // other outcomes go by their own names
const LATER = { outcome: "later", reason: "", sent: null };
const NO_CALL = { split: {}, tokens: 0, degraded: [], memories: [], memories_left_out: [] };
const FOLDED_CHARS = 360;
const LONG_LOG = 500; // beyond this, the browser lays out only the rows in view
let current = { conversation: -1, call: 0 };
let rows = []; // of the log, each with the fate that it shows

const figure = (number) => number.toLocaleString("en");
const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;
const counted = (number, one, many = `${one}s`) => `${figure(number)} ${number === 1 ? one : many}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  if (className.startsWith("text")) made.dir = "auto";
  return made;
}

function shares(split) {
  return Object.entries(split).map(([part, tokens]) => {
    const share = element("span", `share ${part}`);
    share.style.flexBasis = `${(100 * tokens) / policy.max_tokens}%`;
    return share;
  });
}

function events(call) {
  return [
    call.summaries_made && ["summary", "◆", "a new summary"],
    call.omitted && ["lost", "▾", `${counted(call.omitted, "message")} left out`],
    call.truncated && ["shortened", "✂", "the live turn was shortened"],
    call.degraded.length && ["lost", "!", `not available: ${call.degraded.join(", ")}`],
  ].filter(Boolean);
}

function column(call, index) {
  const stack = element("span", "stack", ...shares(call.split));
  const marks = events(call).map(([part, mark]) => element("span", `mark ${part}`, mark));
  const button = element("button", "", stack, String(index + 1), ...marks);
  const heading = `Call ${index + 1}: ${counted(call.tokens, "token")}`;
  button.title = [heading, ...events(call).map((event) => event[2])].join("; ");
  button.setAttribute("aria-label", button.title);
  button.onclick = () => show(current.conversation, index);
  return button;
}

function toggle(closed, open, change) {
  const button = element("button", "", closed);
  button.setAttribute("aria-expanded", false);
  button.onclick = () => {
    const opening = button.textContent === closed;
    button.textContent = opening ? open : closed;
    button.setAttribute("aria-expanded", opening);
    change(opening);
    if (!opening) button.scrollIntoView({ block: "nearest" });
  };
  return button;
}

// The words that were sent, with a way to unfold long ones and to see what a shortened one said.
function body(logged, sent, why) {
  const shown = sent ?? logged;
  const words = element("p", "text", shown);
  const parts = element("div", "body", words);
  if (why) parts.append(element("p", "why", why));
  if (shown.length > FOLDED_CHARS || shown.split("\n", 6).length > 5) {
    words.classList.add("folded");
    parts.append(toggle("Show all", "Show less", (open) => words.classList.toggle("folded", !open)));
  }
  if (sent !== null) {
    const original = element("div", "original", element("p", "text", logged));
    const change = (open) => (open ? parts.append(original) : original.remove());
    parts.append(toggle("Show the original", "Hide the original", change));
  }
  return parts;
}

function row(who, role, text, { outcome, reason, sent }, explained) {
  const state = element("span", "state", STATES[outcome] ?? outcome);
  const parts = [element("span", "who", who), body(text, sent, explained && reason), state];
  const made = element("li", `${outcome.replace(" ", "-")}${role === "tool" ? " tool" : ""}`, ...parts);
  made.title = reason;
  return made;
}

function memory(record) {
  const here = record.conversation === current.conversation + 1;
  const source = `from message ${record.message}${here ? "" : ` of conversation ${record.conversation}`}`;
  const signals = Object.entries(record.why).map(([name, part]) => `${name} ${signed(part)}`);
  const why = [
    record.outcome === "whole" ? record.reason : `${record.outcome}: ${record.reason}`,
    `${record.type} ${source}`,
    record.score !== null && `score ${record.score.toFixed(2)}: ${signals.join(", ")}`,
    record.shared_words.length && `shares “${record.shared_words.join("”, “")}”`,
  ];
  const parts = body(record.text, record.sent, why.filter(Boolean).join(" · "));
  return element("li", record.outcome.replace(" ", "-"), parts);
}

function tally(outcomes) {
  const numbers = { whole: 0, shortened: 0, summarised: 0, replaced: 0, "left out": 0 };
  for (const { outcome, first = 0, last = 0 } of outcomes) numbers[outcome] += last - first + 1;
  const found = Object.entries(numbers).filter(([, number]) => number);
  return found.map(([outcome, number]) => `${figure(number)} ${STATES[outcome] ?? outcome}`).join(" · ");
}

function fill(id, children) {
  byId(id).replaceChildren();
  for (const child of children) byId(id).append(child); // too many to pass as arguments
}

function showConversation(index) {
  const { each_call, tokens, history_tokens, summaries_made } = conversations[index];
  byId("conversation").value = index;
  byId("totals").textContent =
    `${figure(tokens)} in all, against ${figure(history_tokens)} for the whole history · ` +
    `${counted(summaries_made, "summary", "summaries")} (◆)`;
  fill("chart", each_call.map(column));
  rows = logs[index].map(() => ({ element: element("li", ""), fate: null }));
  const given = { outcome: "whole", reason: "given with --system", sent: null };
  const first = system?.trim() ? [row("system", "system", system, given, true)] : [];
  fill("log", [...first, ...rows.map((each) => each.element)]);
  byId("log").classList.toggle("long", rows.length > LONG_LOG);
}

// Only the rows whose fate has changed are drawn again, so that one that is open stays open.
function showLog(stretches) {
  let at = 0;
  logs[current.conversation].forEach(([role, text], index) => {
    const number = index + 1;
    while (stretches[at]?.last < number) at++;
    const stretch = stretches[at] ?? LATER;
    const explained = number === stretch.last;
    const sent = stretch.sent !== null && !explained ? `[sent with message ${stretch.last}]` : stretch.sent;
    const fate = [stretch.outcome, stretch.reason, sent, explained].join("\n");
    if (fate === rows[index].fate) return;
    const made = row(`${number} · ${role}`, role, text, { ...stretch, sent }, explained);
    rows[index].element.replaceWith(made);
    rows[index] = { element: made, fate };
  });
  byId("message-counts").textContent = tally(stretches);
}

function scrollToCall() {
  const call = conversations[current.conversation].each_call[current.call];
  const last = rows[call?.after_message - 1]?.element;
  last?.scrollIntoView({ block: "end" });
  if (last) byId("log").scrollTop += 28; // the start of the reply
}

function showSent(call) {
  const split = { ...call.split, free: policy.max_tokens - call.tokens };
  const records = [...call.memories, ...call.memories_left_out];
  byId("used").textContent = `${figure(call.tokens)} of ${counted(policy.max_tokens, "token")}`;
  byId("summary").textContent = call.summary ?? "";
  byId("memory-counts").textContent = tally(records);
  fill("budget", shares(split));
  fill("legend", Object.entries(split).map(([part, n]) => element("li", part, `${part} ${figure(n)}`)));
  fill("events", events(call).map(([part, , words]) => element("li", part, words)));
  fill("memories", records.map(memory));
}

function show(conversation, call) {
  const within = (index, length) => Math.max(0, Math.min(Math.trunc(index) || 0, length - 1));
  conversation = within(conversation, conversations.length);
  const calls = conversations[conversation].each_call;
  call = within(call, calls.length);
  if (conversation !== current.conversation) showConversation(conversation);
  current = { conversation, call };
  history.replaceState(null, "", `#${conversation + 1}.${call + 1}`);
  byId("position").textContent = calls.length ? `call ${call + 1} of ${calls.length}` : "no calls";
  // A button that is really disabled would lose the keyboard's focus.
  byId("previous").setAttribute("aria-disabled", call === 0);
  byId("next").setAttribute("aria-disabled", call >= calls.length - 1);
  byId("sent").hidden = !calls.length;
  const pane = document.activeElement.closest("#log, #memories, #chart");
  showLog(calls[call]?.messages ?? []);
  showSent(calls[call] ?? NO_CALL);
  const columns = [...byId("chart").children];
  columns.forEach((each, index) => {
    each.setAttribute("aria-current", index === call);
    each.tabIndex = index === call ? 0 : -1; // the chart is one stop for the Tab key
  });
  columns[call]?.scrollIntoView({ block: "nearest", inline: "center" });
  (pane?.id === "chart" ? columns[call] : pane)?.focus({ preventScroll: true });
  scrollToCall();
}

function showTab(chosen) {
  document.querySelector("main").dataset.tab = chosen.value;
  for (const tab of byId("tabs").children) tab.setAttribute("aria-pressed", tab === chosen);
  scrollToCall();
}

function showAddress() {
  const [conversation, call] = location.hash.slice(1).split(".");
  show(conversation - 1, call - 1);
}

const step = (by) => show(current.conversation, current.call + by);
const option = ({ id, user, calls }, index) =>
  new Option([index + 1, id, user, counted(calls, "call")].filter(Boolean).join(" · "), index);

document.title = `${title} · refmem replay`;
byId("title").textContent = title;
byId("policy").textContent = [
  `a budget of ${counted(policy.max_tokens, "token")}`,
  policy.max_messages && counted(policy.max_messages, "message"),
  policy.summarize_at ? `summaries at ${Math.round(100 * policy.summarize_at)}%` : "no summaries",
  policy.long_term ? "long-term memory" : "no long-term memory",
].filter(Boolean).join(" · ");
fill("conversation", conversations.map(option));
byId("conversation").onchange = (event) => show(Number(event.target.value), 0);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
for (const tab of byId("tabs").children) tab.onclick = () => showTab(tab);
onkeydown = (event) => {
  const ends = event.target.closest("#timeline") ? { Home: -1e9, End: 1e9 } : {};
  const by = { ArrowLeft: -1, ArrowRight: 1, ...ends }[event.key];
  if (!by || event.altKey || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault(); // or the list of conversations would take the key as well
  step(by);
};
onhashchange = showAddress;
showAddress();
