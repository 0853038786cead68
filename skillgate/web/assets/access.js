
// Signing in, and enrolling. A link's secret is after the #, which a browser sends to no server.
onPress(".sign-in", async () => {
  await post("/sign-in", await answerTo(await post("/challenge")));
  kept.set("invitation", undefined);
  if (byId("invited")) location.assign("/");
  else location.reload();
});

onPress("#sign-out", async () => {
  await post("/sign-out");
  location.assign("/");
});

async function followLink() {
  const [, secret] = location.hash.match(/^#link=(.+)/) ?? [];
  if (!secret) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (!byId("door")) return;
  try {
    await post("/link", { secret });
    location.reload();
  } catch (error) {
    tell("bad", error.message);
  }
}
addEventListener("hashchange", followLink);
followLink();
if (byId("door")) byId("unfinished").hidden = !kept.get("invitation");

const invitationSecret = () => location.hash.slice(1) || kept.get("invitation") || "";

async function showInvitation() {
  const { name, code, said, commands, counts } = await post("/invitation", { secret: invitationSecret() });
  const texts = { invitee: name, code, where: said, commands: commands.join(" &&\n") };
  for (const [id, text] of Object.entries(texts)) {
    if (byId(id).textContent !== text) byId(id).textContent = text; // An equal text stays selected.
  }
  byId("invited").hidden = Boolean(code);
  byId("proposed").hidden = !code || counts;
  byId("admitted").hidden = !counts;
}

async function followInvitation() {
  await showInvitation().catch((error) => tell("bad", error.message));
  while (byId("admitted").hidden) {
    await pause(3000);
    if (!byId("proposed").hidden) await showInvitation().catch(() => {});
  }
}

if (byId("invited")) {
  addEventListener("hashchange", () => location.reload());
  followInvitation();
}

onPress("#enrol", async () => {
  const name = byId("invitee").textContent;
  const random = () => crypto.getRandomValues(new Uint8Array(32));
  const publicKey = {
    challenge: random(),
    rp: { name: "skillgate" },
    user: { id: random(), name, displayName: name },
    pubKeyCredParams: [{ type: "public-key", alg: -7 }],
    authenticatorSelection: { residentKey: "required", userVerification: "required" },
  };
  const made = await passkeys().create({ publicKey });
  const trial = await answerTo(await post("/challenge"), [{ type: "public-key", id: made.rawId }]);
  await post("/enrol", { secret: invitationSecret(), key: encoded(made.response.getPublicKey()), trial });
  kept.set("invitation", invitationSecret());
  await showInvitation();
});
