
// Keeping an open page true: saying when its content has moved, and keeping the reader's place.
onPress("#reload", () => location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());

const proposal = JSON.parse(byId("proposal")?.dataset.about ?? "null");

async function followProposal() {
  while (byId("moved").hidden) {
    await pause(4000);
    if (document.hidden || isWorking) continue;
    const now = await post("/stamp", { entry: proposal.entry }).catch(() => proposal);
    if (!isWorking) byId("moved").hidden = now.stamp === proposal.stamp;
  }
}

async function followInbox() {
  let shown = byId("inbox").cloneNode(true); // as the server sent it, before any choice was drawn
  for (let isLost = false; ;) {
    await pause(Number(shown.dataset.unrated) ? 1000 : 15000);
    try {
      const fresh = new DOMParser().parseFromString(await (await fetch("/")).text(), "text/html");
      const inbox = fresh.getElementById("inbox");
      if (!inbox) throw new Error("signed out");
      byId("inbox-heading").replaceWith(fresh.getElementById("inbox-heading"));
      document.title = fresh.title;
      if (isLost) tell();
      isLost = false;
      if (inbox.isEqualNode(shown) || isWorking || document.activeElement.matches("textarea")) continue;
      // Rows must not move under the finger of someone who is choosing. Even while the list fills
      // up, an edit that they may have read is never swapped for another.
      const isGone = (row) => !inbox.querySelector(`[data-changes~="${row.ids[0]}"]`);
      if (rows.some(isGone) || (!Number(shown.dataset.unrated) && rows.length)) {
        byId("moved").hidden = false;
      } else {
        shown = inbox.cloneNode(true);
        byId("inbox").replaceWith(inbox);
        loadChoices();
      }
    } catch {
      isLost = true;
      tell("bad", "The server does not answer, or you are signed out. This list may be out of date.");
    }
  }
}

function keepPlace() {
  const key = `place ${JSON.stringify([reader.inbox, proposal.entry])}`;
  const place = kept.get(key);
  const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  const linked = new URLSearchParams(location.search).get("change");
  const change = all("section.change").find((each) => each.dataset.changes.split(" ").includes(linked));
  const folds = all("details");
  if (place?.stamp === proposal.stamp && !arrival && (isReturn || !(location.hash || change))) {
    folds.forEach((fold, index) => { fold.open = place.open.includes(index); });
    scrollTo(0, place.top);
  } else if (change && !arrival && change !== document.querySelector("section.change")) {
    change.scrollIntoView();
  } else if (isReturn) {
    scrollTo(0, 0); // What is new is said at the top.
  }
  const save = () => {
    const open = folds.flatMap((fold, index) => (fold.open ? [index] : []));
    kept.set(key, { stamp: proposal.stamp, top: scrollY, open });
  };
  addEventListener("pagehide", save);
  addEventListener("scrollend", save);
}

if (proposal || arrival) history.scrollRestoration = "manual";
if (proposal) {
  addEventListener("load", keepPlace);
  followProposal();
} else if (arrival) {
  addEventListener("load", () => {
    scrollTo(0, 0);
    history.scrollRestoration = "auto";
  });
}
if (byId("inbox")) followInbox();
