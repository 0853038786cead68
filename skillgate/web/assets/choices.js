
// The reviewer's choices. `rows` is the one piece of state: the buttons, the notes, the summary and
// the request are all made from it. A choice is kept under the ids of its changes, which are hashes
// of their content, so it never passes to another version.
let rows = [];

const keyOf = (offer) => `choices ${JSON.stringify([reader.inbox, reader.reviewer, offer.entry])}`;
const savedFor = (offer) => kept.get(keyOf(offer)) ?? {};
const rowOf = (control) => rows.find((row) => row.place.contains(control));

function loadChoices() {
  rows = all(".choice").map((place) => {
    const offer = JSON.parse(place.dataset.offer);
    const { decision, note = "" } = savedFor(offer)[offer.ids] ?? {};
    return { ...offer, place, note, decision: offer.decisions.includes(decision) ? decision : "" };
  });
  draw();
}

function update(row, change) {
  Object.assign(row, change);
  const saved = savedFor(row);
  if (row.decision || row.note) saved[row.ids] = { name: row.name, decision: row.decision, note: row.note };
  else for (const ids of [row.ids, ...earlierVersions(row).map(([earlier]) => earlier)]) delete saved[ids];
  kept.set(keyOf(row), Object.keys(saved).length ? saved : undefined);
}

// Gives what was chosen for versions of a row's skill that the page no longer has.
function earlierVersions(row) {
  const isShown = (ids) => rows.some((other) => other.entry === row.entry && String(other.ids) === ids);
  return Object.entries(savedFor(row)).filter(([ids, { name }]) => name === row.name && !isShown(ids));
}

// Splits the chosen rows into statements. One cannot cover two desks, or one skill twice.
// Rejections go first, because an approval may be applied at once.
function statements() {
  const found = [];
  for (const row of ["reject", "approve"].flatMap((verb) => rows.filter((each) => each.decision === verb))) {
    const fits = (others) => others.every((other) => other.desk === row.desk && other.name !== row.name);
    const statement = found.find(fits);
    if (statement) statement.push(row);
    else found.push([row]);
  }
  return found;
}

function drawRow(row) {
  for (const button of row.place.querySelectorAll("button[value]")) {
    button.setAttribute("aria-pressed", button.value === row.decision);
  }
  row.place.dataset.decision = row.decision;
  const field = row.place.querySelector("textarea");
  if (field.value !== row.note) field.value = row.note;
  const [, earlier] = earlierVersions(row).at(-1) ?? [];
  const reminder = row.place.querySelector(".earlier");
  reminder.hidden = !earlier;
  if (earlier) {
    const note = earlier.note && ` Your note was: ${earlier.note}`;
    reminder.textContent = `For an earlier version you chose ${VERBS[earlier.decision] ?? "nothing"}.${note}`;
  }
}

// A choice or a note on an earlier version also sets a row apart, or a Reject would turn into Approve.
const isUntouched = (row) => !row.decision && !row.note && !earlierVersions(row).length;
const undecided = () => rows.filter((row) => isUntouched(row) && row.decisions.includes("approve"));

function labelOf(row) {
  if (rows.every((other) => other === row || other.name !== row.name)) return row.name;
  const isAlone = rows.every((other) => other === row || other.entry !== row.entry);
  return isAlone ? `${row.name} in ${row.entry}` : `${row.name}, change ${row.ids[0].slice(0, 8)}`;
}

function draw() {
  if (!byId("confirm")) return;
  rows.forEach(drawRow);
  const chosen = rows.filter((row) => row.decision);
  byId("tally").replaceChildren(...chosen.map((row) => describe({ ...row, unit: labelOf(row) })));
  const left = rows.length - chosen.length;
  if (chosen.length && left) byId("tally").append(element("li", `${counted(left, "change")} left as before.`, "quiet"));

  const approved = chosen.filter((row) => row.decision === "approve");
  const rejected = chosen.filter((row) => row.decision === "reject");
  const twice = approved.find((row) => approved.some((o) => o !== row && o.desk === row.desk && o.name === row.name));
  const parts = [["approve", approved], ["reject", rejected]]
    .filter(([, some]) => some.length)
    .map(([verb, some]) => `${verb} ${counted(some.length, "change")}`);
  const prompts = statements().length;
  let label = `Sign: ${parts.join(" and ")}${prompts > 1 ? ` (${prompts} passkey prompts)` : ""}`;
  if (!chosen.length) label = rows.length ? "Nothing is chosen yet" : "Nothing is left for you to decide";
  if (twice) label = `Approve only one version of ${twice.name}`;
  Object.assign(byId("confirm"), { textContent: label, disabled: !chosen.length || Boolean(twice) });

  if (byId("approve-rest")) {
    const { length } = undecided();
    const textContent = `Choose Approve for the ${counted(length, "undecided edit")} above`;
    Object.assign(byId("approve-rest"), { textContent, hidden: length < 2 });
    byId("decision").hidden = !rows.length;
  }
}

onPress(".choice button[value]", (button) => {
  const row = rowOf(button);
  update(row, { decision: row.decision === button.value ? "" : button.value });
  draw();
});

onPress("#approve-rest", () => {
  for (const row of undecided()) update(row, { decision: "approve" });
  draw();
});

addEventListener("input", ({ target }) => {
  if (!target.matches(".choice textarea")) return;
  update(rowOf(target), { note: target.value });
  draw();
});

onPress(".choice .carry", async (button) => {
  const row = rowOf(button);
  await post("/carry-forward", { entry: row.entry, change: row.ids[0] });
  location.reload();
});

onPress("#confirm", async () => {
  const shown = all("[data-changes]").flatMap((change) => change.dataset.changes.split(" "));
  const receipts = [];
  try {
    for (const some of statements()) {
      const choices = Object.fromEntries(some.flatMap(({ ids, decision, note }) => ids.map((id) => [id, { decision, note }])));
      const entries = [...new Set(some.map((row) => row.entry))];
      const request = { entries, shown, choices, in_inbox: Boolean(byId("inbox")) };
      receipts.push(await sign({ prepare: "/prepare", accept: "/accept" }, request, choices));
      for (const row of some) update(row, { decision: "", note: "" });
    }
  } catch (error) {
    if (!receipts.length && error.status !== 409) throw error;
    return reloadWith(receipts, `${receipts.length ? "The rest was not signed. " : ""}${causeOf(error)}`);
  }
  reloadWith(receipts);
});

// Another tab may have chosen, or the browser may have brought this page back as it was left.
for (const event of ["storage", "pageshow"]) addEventListener(event, () => isWorking || loadChoices());
loadChoices();
