
// Talking to the server, to the passkey and to the reviewer.
const byId = (id) => document.getElementById(id);
const encoded = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));
const decoded = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const reader = JSON.parse(byId("reader").dataset.reader);

// As on the server, an invisible character in a name is spelt out.
function element(tag, text, className = "") {
  const spell = (found) => `<U+${found.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}>`;
  const textContent = text.replace(/(?![ \n])[\p{C}\p{Z}]/gu, spell);
  return Object.assign(document.createElement(tag), { textContent, className });
}

function tell(tone = "", ...sentences) {
  byId("status").className = tone;
  byId("status").replaceChildren(...sentences.map((sentence) => element("p", sentence)));
}
byId("status").addEventListener("click", () => tell());

async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  let response, answer;
  try {
    response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
    answer = await response.json();
  } catch {
    throw new Error("The server did not answer. Reload the page to see what was recorded.");
  }
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function passkeys() {
  if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys here.");
  return navigator.credentials;
}

async function answerTo({ ticket, challenge }, allowCredentials = []) {
  const publicKey = { challenge: decoded(challenge), userVerification: "required", allowCredentials };
  const { response } = await passkeys().get({ publicKey });
  const parts = [response.authenticatorData, response.clientDataJSON, response.signature];
  return { ticket, assertion: parts.map(encoded) };
}

function causeOf(error) {
  const isDeclined = error.name === "NotAllowedError";
  return isDeclined ? "The passkey was not used, so nothing was signed. You can try again." : error.message;
}

// Runs `work` when a matching button is pressed, even one that is added later.
let isWorking = false;
function onPress(selector, work) {
  addEventListener("click", async (event) => {
    const button = event.target.closest?.(selector);
    if (!button || isWorking) return;
    isWorking = true;
    tell();
    try {
      await work(button);
    } catch (error) {
      tell("bad", causeOf(error));
    }
    isWorking = false;
  });
}

const VERBS = { approve: "Approve", reject: "Reject", revoke: "Take back the approval of" };

function describe({ decision, unit, note }) {
  const line = element("li", "", decision);
  line.append(element("b", VERBS[decision]), " ", element("code", unit));
  if (note) line.append(element("p", note, "said"));
  return line;
}

// Has the passkey sign one statement. `lines` are read by the server from the statement's bytes,
// and the passkey is asked only if they are exactly what the reviewer chose.
async function sign(paths, request, chosen) {
  const dialog = byId("signing");
  dialog.querySelector("ul").replaceChildren();
  dialog.showModal();
  try {
    const prepared = await post(paths.prepare, request);
    const matches = ({ id, decision, note, reviewer }) =>
      chosen[id]?.decision === decision && chosen[id].note === note && reviewer === reader.reviewer;
    if (prepared.lines.length !== Object.keys(chosen).length || !prepared.lines.every(matches)) {
      throw new Error("The statement is not what this page shows, so it was not signed. Reload the page.");
    }
    dialog.querySelector("ul").replaceChildren(...prepared.lines.map(describe));
    const answer = dialog.open && await answerTo(prepared);
    if (!dialog.open) throw new Error("You cancelled, so nothing was signed.");
    return await post(paths.accept, answer);
  } finally {
    dialog.close();
  }
}

// The page is loaded again after signing, so that all of it is up to date. The receipt waits for that.
const RECEIPT = `receipt ${location.pathname}${location.search}`;

function reloadWith(receipts, problem = "") {
  kept.set(RECEIPT, { receipts, problem });
  location.reload();
}

const arrival = kept.get(RECEIPT);
if (arrival) {
  kept.set(RECEIPT, undefined);
  const box = byId("receipt");
  for (const { lines, said } of arrival.receipts) {
    const list = element("ul", "");
    list.append(...lines.map(describe));
    box.append(element("h2", `Signed by ${lines[0].reviewer}`), list, ...said.map((s) => element("p", s, "quiet")));
  }
  if (arrival.problem) box.append(element("p", arrival.problem, "remark bad"));
  box.className = `card summary notice ${arrival.problem ? "bad" : "good"}`;
}
