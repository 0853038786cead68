
// Taking an approval back.
if (byId("revoke")) {
  const about = JSON.parse(byId("revoke").dataset.about);
  const key = `revocation ${JSON.stringify([reader.inbox, reader.reviewer, about.digest])}`;
  const note = () => byId("why").value.trim();
  const drawRevocation = () => { byId("revoke").disabled = !note(); };
  byId("why").value = kept.get(key) ?? "";
  byId("why").addEventListener("input", () => {
    kept.set(key, byId("why").value || undefined);
    drawRevocation();
  });
  drawRevocation();

  onPress("#revoke", async () => {
    const chosen = Object.fromEntries(about.shown.map((id) => [id, { decision: "revoke", note: note() }]));
    try {
      const paths = { prepare: "/prepare-revocation", accept: "/accept-revocation" };
      const receipts = [await sign(paths, { ...about, note: note() }, chosen)];
      kept.set(key, undefined);
      kept.set("receipt /history", { receipts, problem: "" });
      location.assign("/history");
    } catch (error) {
      if (error.status !== 409) throw error;
      reloadWith([], error.message);
    }
  });
}
