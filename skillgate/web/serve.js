
const byId = (id) => document.getElementById(id);
const encoded = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));
const decoded = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const random = () => crypto.getRandomValues(new Uint8Array(32));

function tell(tone, ...sentences) {
  const line = (textContent) => Object.assign(document.createElement("p"), { textContent });
  byId("status").className = tone;
  byId("status").replaceChildren(...sentences.map(line));
}

async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (response.status === 409) {
    const address = new URL(location.href);
    address.searchParams.set("since", byId("sign").dataset.view);
    address.hash = "";
    const choices = all(".choice :checked").map((r) => [r.closest(".choice").ariaLabel, r.value]);
    sessionStorage.setItem(byId("sign").dataset.view, JSON.stringify([choices, byId("note").value]));
    location.assign(address);
  }
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const CAUSES = {
  NotAllowedError: "The passkey was not used, so nothing was signed. You can try again.",
  TypeError: "The server did not answer. Reload the page to see what was recorded.",
};

function onPress(button, work) {
  button?.addEventListener("click", async () => {
    button.disabled = true;
    tell("info", "Waiting for your passkey…");
    try {
      if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys here.");
      await work();
    } catch (error) {
      tell("bad", CAUSES[error.name] ?? error.message);
    }
    button.disabled = false;
  });
}

function decisions() {
  const chosen = all(".choice :checked").filter((radio) => radio.value);
  return Object.fromEntries(chosen.flatMap((r) => r.name.split(" ").map((id) => [id, r.value])));
}

function showTally() {
  const named = (value) =>
    all(`.choice [value="${value}"]:checked`).map((r) => r.closest(".choice").ariaLabel);
  const parts = [["Approve", "approve"], ["Reject", "reject"], ["Leave out", ""]]
    .map(([verb, value]) => [verb, named(value)])
    .filter(([, names]) => names.length)
    .map(([verb, names]) => `${verb} ${names.length > 4 ? names.length : names.join(", ")}.`);
  byId("tally").textContent = parts.join(" ");
  byId("confirm").disabled = !(byId("reviewer").value && Object.keys(decisions()).length);
}

if (byId("sign")) {
  for (const option of all("#reviewer option")) {
    if (option.dataset.site !== location.hostname) option.remove();
    else if (option.value === localStorage.getItem("skillgate reviewer")) option.selected = true;
  }
  byId("nobody").hidden = byId("reviewer").length > 0;
  byId("reviewer").parentElement.hidden = !byId("nobody").hidden;
  // The page that moved hands on its choices, or a rejection would turn into an approval.
  const kept = sessionStorage.getItem(new URLSearchParams(location.search).get("since"));
  const [choices, note] = JSON.parse(kept) ?? [[], ""];
  for (const radio of all(".choice input:enabled")) {
    radio.checked ||= new Map(choices).get(radio.closest(".choice").ariaLabel) === radio.value;
  }
  byId("note").value = note;
  addEventListener("change", showTally);
  showTally();
}

onPress(byId("confirm"), async () => {
  const reviewer = byId("reviewer").value;
  const { view } = byId("sign").dataset;
  const note = byId("note").value;
  const { ticket, challenge } = await post("prepare", { view, reviewer, note, decisions: decisions() });
  const publicKey = { challenge: decoded(challenge), userVerification: "required" };
  const { response } = await navigator.credentials.get({ publicKey });
  const assertion = [response.authenticatorData, response.clientDataJSON, response.signature];
  const { said } = await post("accept", { ticket, assertion: assertion.map(encoded) });
  localStorage.setItem("skillgate reviewer", reviewer);
  byId("sign").hidden = true;
  for (const radio of all(".choice input")) radio.disabled = true;
  tell("good", ...said);
});

onPress(byId("enrol"), async () => {
  const { name } = byId("enrol").dataset;
  const publicKey = {
    challenge: random(),
    rp: { name: "skillgate" },
    user: { id: random(), name, displayName: name },
    pubKeyCredParams: [{ type: "public-key", alg: -7 }],
    authenticatorSelection: { residentKey: "required", userVerification: "required" },
  };
  const { response } = await navigator.credentials.create({ publicKey });
  const { code, said } = await post("enrol", { key: encoded(response.getPublicKey()) });
  localStorage.setItem("skillgate reviewer", name);
  byId("invitation").hidden = true;
  const advice = "Read this code to a reviewer, in person or by phone. They must see the same one.";
  tell("good", code, advice, said);
  byId("status").firstChild.className = "code";
});

async function keepInboxFresh() {
  const pause = Number(byId("inbox").dataset.unrated) ? 1000 : 15000;
  await new Promise((resolve) => setTimeout(resolve, pause));
  try {
    const text = await (await fetch("./")).text();
    const fresh = new DOMParser().parseFromString(text, "text/html");
    const inbox = fresh.getElementById("inbox");
    if (!inbox.isEqualNode(byId("inbox"))) byId("inbox").replaceWith(inbox);
    document.title = fresh.title;
    tell("");
  } catch {
    tell("bad", "The server does not answer at this address, so this list may be out of date.");
  }
  keepInboxFresh();
}
if (byId("inbox")) keepInboxFresh();
