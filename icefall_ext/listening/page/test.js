// The listener's side of a test. The server holds all state; this shows it, plays and answers.

const $ = (id) => document.getElementById(id);
const RETRY_MS = 1000;
const PATIENCE_MS = 3000; // for the server, before the listener is told
const TIMEOUT_MS = 30000; // for the server, before a request counts as failed
const SETTLE_MS = 500; // longer than a double click, whose second half must hit nothing
const MEMORY_MS = 60000; // after a sound, in which it can be answered
const TYPING_MS = 1500; // keys further apart than this begin a new choice
const NARROWEST_BUTTON = 52; // pixels
const PAUSED = { rest: false, score: null }; // a rest that the listener asked for
const PAGE = crypto.randomUUID();
const CALL = "Please call the experimenter.";

let audio; // made at the first click, as browsers demand
let calibration = null; // its source, while it plays
let columns = 1;
let typed = { text: "", at: 0 };
let actedAt = -Infinity; // when a click or a key last ended a screen
let awaited = null; // the ticket whose sound this page has asked for, and not yet begun to play

class Outdated extends Error {}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const isPressed = (id) => $(id).getAttribute("aria-pressed") === "true";
const setPressed = (id, on) => $(id).setAttribute("aria-pressed", on);
const choices = () => [...$("choices").children];

// The browser stores the last sound that was heard to its end, and each listener's unsaved answer.
const recall = (key) => JSON.parse(localStorage.getItem(key));
const remember = (key, value) => localStorage.setItem(key, JSON.stringify(value));
const unsavedKey = (ticket) => `unsaved-${ticket.split("-")[0]}`;

function trouble(text) {
  Object.assign($("trouble"), { textContent: text, hidden: !text });
}

// Resolves to the reply's bytes, and to whether they were so late that the listener was told.
async function request(path, body, message = `The test does not respond. ${CALL}`) {
  const post = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  let late = false;
  const timer = setTimeout(() => {
    late = true;
    trouble(message);
  }, PATIENCE_MS);
  try {
    const reply = await fetch(path, { ...post, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (reply.status === 409) throw new Outdated();
    if (!reply.ok) throw new Error(reply.statusText);
    const bytes = await reply.arrayBuffer();
    trouble("");
    return { bytes, late };
  } finally {
    clearTimeout(timer);
  }
}

const stateOf = ({ bytes }) => JSON.parse(new TextDecoder().decode(bytes));

async function sourceOf({ bytes }) {
  const buffer = await audio.decodeAudioData(bytes);
  const source = new AudioBufferSourceNode(audio, { buffer });
  source.connect(audio.destination);
  return source;
}

async function wakeAudio() {
  audio ??= new AudioContext();
  await audio.resume();
}

function stopCalibration() {
  calibration?.stop();
  calibration = null;
  setPressed("calibrate", false);
  $("calibrate").textContent = "Play the calibration sound";
}

async function toggleCalibration() {
  if (isPressed("calibrate")) return stopCalibration();
  setPressed("calibrate", true);
  $("calibrate").textContent = "Stop the calibration sound";
  try {
    await wakeAudio();
    const source = await sourceOf(await request("calibration"));
    // The listener may have stopped it, or gone on, while it loaded.
    if (!isPressed("calibrate") || calibration) return;
    calibration = source;
    source.loop = true;
    localStorage.removeItem("heard");
    source.start();
  } catch {
    stopCalibration();
    trouble(`The calibration sound cannot be played. ${CALL}`);
  }
}

function show(section) {
  if (section === "notice" || $("trial").hidden) scrollTo(0, 0);
  $("notice").hidden = section !== "notice";
  $("trial").hidden = section !== "trial";
}

function showHeader(state) {
  const part = state.phase === "practice" ? "Practice" : `Block ${state.block} of ${state.blocks}`;
  $("place").textContent = state.trial ? `${part} · trial ${state.trial} of ${state.trials}` : "";
  $("listener").textContent = `Listener ${state.listener}`;
  $("synthetic").hidden = !state.synthetic;
  $("progress").hidden = !state.trial;
  if (state.trial) Object.assign($("progress"), { max: state.trials, value: state.trial - 1 });
}

// Resolves when the listener goes on. Without an action it is the last screen.
async function notice(title, text, action = "", calibrating = false) {
  $("title").textContent = title;
  $("text").textContent = text;
  $("proceed").textContent = action;
  $("proceed").hidden = !action;
  $("proceed").disabled = true;
  $("volume").hidden = !calibrating;
  show("notice");
  await sleep(SETTLE_MS);
  $("proceed").disabled = false;
  $("proceed").focus({ preventScroll: true });
  await new Promise((resolve) => ($("proceed").onclick = resolve));
  $("proceed").disabled = true;
  actedAt = performance.now();
  stopCalibration();
  setPressed("pause", false);
  await wakeAudio();
}

function scoreText(state) {
  // Rounded down, so that a score under the pass mark never looks equal to it.
  const score = Math.floor(state.score * 10) / 10;
  return `You identified ${score}% in the practice round. The pass mark is ${state.passMark}%.`;
}

function welcome(state) {
  const parts = [state.instructions];
  if (state.phase === "practice") {
    parts.push(`A practice round comes first. Its pass mark is ${state.passMark}%.`);
  }
  const begun = state.trial > 1 || state.block > 1 || state.played;
  if (begun) parts.push("Your earlier answers are saved, and you go on where you stopped.");
  return notice("Listening test", parts.join("\n\n"), begun ? "Continue" : "Start", true);
}

function rest(state) {
  if (state.score !== null && state.phase === "test") {
    return notice("Practice passed", `${scoreText(state)}\n\nThe test comes next.`, "Continue");
  }
  if (state.score !== null) {
    const left = `Attempts left: ${state.attemptsLeft}.`;
    return notice("One more practice round", `${scoreText(state)} ${left}`, "Continue");
  }
  const text = "Your answers are saved. Rest for as long as you like.";
  if (!state.rest) return notice("Paused", text, "Continue");
  const title = state.trial === 1 ? `End of block ${state.block - 1}` : "Time for a break";
  return notice(title, text, "Continue");
}

// Up to six across, and as few empty cells as may be: 24 in 6, 14 and 10 in 5, 12 in 6.
// There are fewer where a word would break, or a button be too narrow for a finger.
function arrange() {
  const buttons = choices();
  const fits = (one) => one.scrollWidth <= one.clientWidth && one.offsetWidth >= NARROWEST_BUTTON;
  for (let most = 6; most >= 1 && buttons.length; most--) {
    columns = Math.ceil(buttons.length / Math.ceil(buttons.length / most));
    $("choices").style.setProperty("--columns", columns);
    $("choices").classList.toggle("single", columns === 1);
    if (buttons.every(fits)) return;
  }
}

function buttonFor({ label, example, key }, showKey) {
  const button = document.createElement("button");
  for (const [tag, text] of [["kbd", showKey && key], ["b", label], ["small", example]]) {
    if (text) button.append(Object.assign(document.createElement(tag), { textContent: text }));
  }
  button.dataset.key = key.toLowerCase();
  button.disabled = true;
  return button;
}

function showTrial(state) {
  $("choices").replaceChildren(...state.buttons.map((one) => buttonFor(one, !state.typed)));
  const what = state.typed ? "letters" : "number";
  $("keys").textContent = `Click, or type the ${what} or use the arrows, then Enter. Esc pauses.`;
  $("prompt").textContent = "Listen";
  $("unheard").hidden = true;
  show("trial");
  arrange();
}

async function play(state) {
  awaited = state.ticket;
  const reply = await request("play", { ticket: state.ticket, page: PAGE });
  const source = await sourceOf(reply);
  if (reply.late) {
    await notice("Ready again", "The next sound comes when you continue.", "Continue");
    showTrial(state);
    await sleep(1000 * state.gap);
  }
  awaited = null;
  await new Promise((resolve) => {
    source.onended = resolve;
    source.start();
  });
  remember("heard", { ticket: state.ticket, at: Date.now() });
}

// For how many more milliseconds the trial's sound can be answered.
function timeLeft(state) {
  const heard = recall("heard");
  return heard?.ticket === state.ticket ? heard.at + MEMORY_MS - Date.now() : 0;
}

// Resolves to the chosen button's place, to null for "not heard", or to undefined if time runs out.
async function choose(state, interrupted) {
  $("prompt").textContent = interrupted
    ? "The last sound cannot be repeated. What did you hear?"
    : "What did you hear?";
  const unsettled = actedAt + SETTLE_MS - performance.now();
  if (unsettled > 0) await sleep(unsettled);
  $("unheard").hidden = !interrupted;
  typed = { text: "", at: 0 };
  let timer;
  const choice = await new Promise((resolve) => {
    timer = setTimeout(resolve, timeLeft(state));
    $("unheard").onclick = () => resolve(null);
    choices().forEach((button, place) => {
      button.disabled = false;
      button.onclick = () => resolve(place);
    });
  });
  clearTimeout(timer);
  actedAt = performance.now();
  for (const button of choices()) button.disabled = true;
  $("unheard").hidden = true;
  // The timer stands still while the computer sleeps, and the clock does not.
  return timeLeft(state) > 0 ? choice : undefined;
}

// The response stays in the browser until the server has it, through reloads and restarts.
// Resolves to the next state, which says whether the listener was kept waiting.
async function save(response) {
  const message = `Your answer is not saved yet, and this page keeps it. ${CALL}`;
  remember(unsavedKey(response.ticket), response);
  for (let failed = false; ; failed = true) {
    try {
      const reply = await request("respond", response, message);
      localStorage.removeItem(unsavedKey(response.ticket));
      return { ...stateOf(reply), late: failed || reply.late };
    } catch (error) {
      if (error instanceof Outdated) throw error;
      trouble(message);
      await sleep(RETRY_MS);
    }
  }
}

async function trial(state) {
  const interrupted = state.played && awaited !== state.ticket;
  showTrial(state);
  if (!interrupted) {
    await sleep(1000 * state.gap);
    if (isPressed("pause")) return state;
    await play(state);
  }
  const began = performance.now();
  const choice = timeLeft(state) > 0 ? await choose(state, interrupted) : undefined;
  if (choice === undefined) {
    const next = await save({ ticket: state.ticket, choice: null, seconds: null });
    const text = "The last sound was cut off or is too long ago, so it needs no answer.";
    await notice("One sound is skipped", text, "Continue");
    return { ...next, late: false };
  }
  const seconds = interrupted ? null : Math.round(performance.now() - began) / 1000;
  return save({ ticket: state.ticket, choice, seconds });
}

// The server's state, once it has any answer that this browser still holds for its listener.
async function resume() {
  const state = stateOf(await request("state"));
  const unsaved = recall(unsavedKey(state.ticket));
  if (!unsaved) return state;
  try {
    return await save(unsaved);
  } catch {
    localStorage.removeItem(unsavedKey(state.ticket)); // That trial has its answer already.
    return stateOf(await request("state"));
  }
}

async function run() {
  let state = await resume();
  for (let first = true, last = null; ; first = false) {
    showHeader(state);
    if (state.phase === "done") return notice("Finished", "All your answers are saved. Thank you.");
    if (state.phase === "failed") return notice("End of the practice", `${scoreText(state)}\n\n${CALL}`);
    const due = state !== last && (state.rest || state.score !== null);
    if (first) {
      await welcome(state);
      if (state.score !== null && !state.played) await rest(state);
    } else if (due) await rest(state);
    else if (isPressed("pause") || state.late) await rest({ ...state, ...PAUSED });
    last = state;
    state = await trial(state);
  }
}

function typeKey(key) {
  const now = performance.now();
  const before = now - typed.at < TYPING_MS ? typed.text : "";
  for (const text of [before + key, key]) {
    const match =
      choices().find((button) => button.dataset.key === text) ??
      choices().find((button) => button.dataset.key.startsWith(text));
    if (match) {
      typed = { text, at: now };
      return match.focus();
    }
  }
}

function onKey(event) {
  // A held Enter must not carry over from a response into the screen after it.
  if (event.repeat && !event.key.startsWith("Arrow")) return event.preventDefault();
  if ($("trial").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (event.key === "Escape") {
    $("pause").click();
  } else if (step) {
    event.preventDefault();
    const place = choices().indexOf(document.activeElement);
    choices()[place < 0 ? 0 : place + step]?.focus();
  } else if (event.key.length === 1 && event.key !== " ") {
    event.preventDefault();
    typeKey(event.key.toLowerCase());
  }
}

$("calibrate").onclick = toggleCalibration;
$("pause").onclick = () => setPressed("pause", !isPressed("pause"));
document.addEventListener("keydown", onKey);
addEventListener("resize", arrange);

for (;;) {
  try {
    await run();
  } catch (error) {
    if (error instanceof Outdated) awaited = null;
    trouble("");
    const text =
      error instanceof Outdated
        ? "The test was restarted, or went on in another tab."
        : `The test cannot go on just now. ${CALL}`;
    await notice("Interrupted", `${text} Your earlier answers are saved.`, "Try again");
  }
}
