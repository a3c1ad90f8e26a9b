"use strict";
// Whatever comes from a conversation is set as text, never as markup.
const byId = (id) => document.getElementById(id);
const { title, policy, conversations, logs } = JSON.parse(byId("data").textContent);
const STATES = {
  instructions: "instructions",
  summary: "summarised",
  window: "in window",
  lost: "left out",
  later: "not yet said",
};
const ROWS_AROUND = 100; // a browser takes seconds to lay out thousands
const NO_CALL = { after_message: 0, window_from: 0 };
let current = { conversation: -1, call: 0 };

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
    call.summaries_made && ["summary", "◆", "a summary was just made"],
    call.omitted && ["lost", "▾", `${counted(call.omitted, "message")} left out`],
    call.truncated && ["lost", "✂", "the live turn was shortened"],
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

function stateOf(number, role, call) {
  if (number > call.after_message) return "later";
  if (role === "instruction") return "instructions";
  if (number >= call.window_from) return "window";
  return number <= call.summary_through ? "summary" : "lost";
}

function row(number, [role, text], call) {
  const state = stateOf(number, role, call);
  const who = element("span", "who", `${number} · ${role === "instruction" ? "system" : role}`);
  const words = element("p", role === "tool" ? "text tool" : "text", text);
  return element("li", state, who, words, element("span", "state", STATES[state]));
}

function reason(record) {
  const here = record.conversation === current.conversation + 1;
  const source = `from message ${record.message}${here ? "" : ` of conversation ${record.conversation}`}`;
  const signals = Object.entries(record.why).map(([name, part]) => `${name} ${signed(part)}`);
  let why = "kept since this tool loop began";
  if (record.pinned) why = "pinned, so always sent";
  else if (record.score !== null) why = `score ${record.score.toFixed(2)}: ${signals.join(", ")}`;
  const shared = record.shared_words.length && `shares “${record.shared_words.join("”, “")}”`;
  return [`${record.type} ${source}`, why, shared].filter(Boolean).join(" · ");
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
}

function showLog(call) {
  const first = Math.max(0, Math.min(call.window_from, call.after_message) - ROWS_AROUND);
  const near = logs[current.conversation].slice(first, call.after_message + ROWS_AROUND);
  const rows = near.map((message, index) => row(first + index + 1, message, call));
  fill("log", rows);
  const last = rows[call.after_message - first - 1];
  if (last) byId("log").scrollTop = last.offsetTop + last.offsetHeight + 36 - byId("log").clientHeight;
}

function showSent(call) {
  const split = { ...call.split, free: policy.max_tokens - call.tokens };
  const memory = (record) =>
    element("li", "", element("p", "text", record.text), element("p", "why", reason(record)));
  byId("used").textContent = `${figure(call.tokens)} of ${counted(policy.max_tokens, "token")}`;
  byId("summary").textContent = call.summary ?? "";
  fill("budget", shares(split));
  fill("legend", Object.entries(split).map(([part, n]) => element("li", part, `${part} ${figure(n)}`)));
  fill("events", events(call).map(([part, , words]) => element("li", part, words)));
  fill("memories", call.memories.map(memory));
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
  byId("previous").disabled = call === 0;
  byId("next").disabled = call >= calls.length - 1;
  byId("sent").hidden = !calls.length;
  showLog(calls[call] ?? NO_CALL);
  if (!calls.length) return;
  const columns = [...byId("chart").children];
  columns.forEach((each, index) => each.setAttribute("aria-current", index === call));
  columns[call].scrollIntoView({ block: "nearest", inline: "nearest" });
  showSent(calls[call]);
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
byId("ceiling").textContent = `budget ${figure(policy.max_tokens)}`;
byId("policy").textContent = [
  counted(policy.max_tokens, "token"),
  policy.max_messages && counted(policy.max_messages, "message"),
  policy.summarize_at ? `summaries at ${Math.round(100 * policy.summarize_at)}%` : "no summaries",
  policy.long_term ? "long-term memory" : "no long-term memory",
].filter(Boolean).join(" · ");
fill("conversation", conversations.map(option));
byId("conversation").onchange = (event) => show(Number(event.target.value), 0);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
onkeydown = ({ key, target, altKey, metaKey }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && !altKey && !metaKey && target.tagName !== "SELECT") step(by);
};
onhashchange = showAddress;
showAddress();
