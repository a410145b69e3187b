// The listener's side of a test. The server holds all state; this shows it, plays and answers.

const $ = (id) => document.getElementById(id);
const RETRY_MS = 1000;
const TYPING_MS = 1500; // keys further apart than this begin a new choice
const PAUSED = { rest: false, score: null }; // a rest that the listener asked for

let audio; // made at the first click, as browsers demand
let calibration = null; // its source, while it plays
let columns = 1;
let typed = { text: "", at: 0 };

class Outdated extends Error {}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const isPressed = (id) => $(id).getAttribute("aria-pressed") === "true";
const setPressed = (id, on) => $(id).setAttribute("aria-pressed", on);
const choices = () => [...$("choices").children];

async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const reply = await fetch(path, body && { ...post, body: JSON.stringify(body) });
  if (reply.status === 409) throw new Outdated();
  if (!reply.ok) throw new Error(reply.statusText);
  return reply;
}

async function sourceOf(reply) {
  const buffer = await audio.decodeAudioData(await reply.arrayBuffer());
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
}

async function toggleCalibration() {
  if (isPressed("calibrate")) return stopCalibration();
  setPressed("calibrate", true);
  try {
    await wakeAudio();
    const source = await sourceOf(await request("calibration"));
    // The listener may have stopped it, or gone on, while it loaded.
    if (!isPressed("calibrate") || calibration) return;
    calibration = source;
    source.loop = true;
    source.start();
  } catch {
    stopCalibration();
  }
}

function show(section) {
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
  $("calibrate").hidden = !calibrating;
  show("notice");
  $("proceed").focus();
  await new Promise((resolve) => ($("proceed").onclick = resolve));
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
function columnsFor(count) {
  return Math.ceil(count / Math.ceil(count / 6));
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
  columns = columnsFor(state.buttons.length);
  $("choices").style.setProperty("--columns", columns);
  $("choices").replaceChildren(...state.buttons.map((one) => buttonFor(one, !state.typed)));
  const what = state.typed ? "letters" : "number";
  $("keys").textContent = `Click, or type the ${what} or use the arrows, then Enter. Esc pauses.`;
  $("prompt").textContent = "Listen";
  $("unheard").hidden = true;
  show("trial");
}

async function play(state) {
  const source = await sourceOf(await request("play", { ticket: state.ticket }));
  await new Promise((resolve) => {
    source.onended = resolve;
    source.start();
  });
}

// Resolves to the chosen button's place, or to null.
async function choose(interrupted) {
  $("prompt").textContent = interrupted
    ? "The last sound cannot be repeated. What did you hear?"
    : "What did you hear?";
  $("unheard").hidden = !interrupted;
  typed = { text: "", at: 0 };
  const choice = await new Promise((resolve) => {
    $("unheard").onclick = () => resolve(null);
    choices().forEach((button, place) => {
      button.disabled = false;
      button.onclick = () => resolve(place);
    });
  });
  for (const button of choices()) button.disabled = true;
  $("unheard").hidden = true;
  return choice;
}

// The response stays in the page until the server has it, however long that takes.
async function save(response) {
  for (;;) {
    try {
      return await (await request("respond", response)).json();
    } catch (error) {
      if (error instanceof Outdated) throw error;
      $("prompt").textContent = "Your answer is not saved yet. Please call the experimenter.";
      await sleep(RETRY_MS);
    }
  }
}

async function trial(state) {
  showTrial(state);
  if (!state.played) {
    await sleep(1000 * state.gap);
    if (isPressed("pause")) return state;
    await play(state);
  }
  const began = performance.now();
  const choice = await choose(state.played);
  const seconds = state.played ? null : Math.round(performance.now() - began) / 1000;
  return save({ ticket: state.ticket, choice, seconds });
}

async function run() {
  let state = await (await request("state")).json();
  for (let first = true, last = null; ; first = false) {
    showHeader(state);
    if (state.phase === "done") return notice("Finished", "All your answers are saved. Thank you.");
    if (state.phase === "failed") {
      return notice("End of the practice", `${scoreText(state)}\n\nPlease call the experimenter.`);
    }
    const due = state !== last && (state.rest || state.score !== null);
    if (first) await welcome(state);
    else if (due || isPressed("pause")) await rest({ ...state, ...(due ? {} : PAUSED) });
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

for (;;) {
  try {
    await run();
  } catch (error) {
    const text =
      error instanceof Outdated
        ? "The test was restarted, or went on in another tab."
        : "The test cannot go on just now. Please call the experimenter.";
    await notice("Interrupted", `${text} Your earlier answers are saved.`, "Try again");
  }
}
