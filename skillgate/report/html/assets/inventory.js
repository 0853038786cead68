{
  const search = document.querySelector("search");
  const typed = (name) => search.querySelector(`[name=${name}]`).value.trim().toLowerCase();
  const holdings = [...document.querySelectorAll(".holding")];

  function filter() {
    const tests = ["network", "command"].filter(typed).map((kind) => (row) =>
      row.dataset.kind === kind && row.querySelector("code").textContent.toLowerCase().includes(typed(kind)));
    const onlySends = search.querySelector("[name=sends]").checked;
    const sends = (row) => row.dataset.kind === "network" && row.dataset.use === "send";
    if (onlySends && !typed("network")) tests.push(sends);
    let shown = 0;
    for (const holding of holdings) {
      const rows = [...holding.querySelectorAll("tr")];
      for (const row of rows) {
        const isLeftOut = onlySends && row.dataset.kind === "network" && !sends(row);
        row.hidden = isLeftOut || (tests.length > 0 && !tests.some((test) => test(row)));
      }
      holding.hidden = !holding.dataset.skill.toLowerCase().includes(typed("skill"))
        || !holding.dataset.digest.includes(typed("digest"))
        || !tests.every((test) => rows.some((row) => !row.hidden && test(row)));
      holding.open = tests.length > 0;
      shown += !holding.hidden;
    }
    search.querySelector("output").value = `${shown} of ${holdings.length} shown`;

    // The search box is not printed, so this line says what it has done.
    const terms = [...search.querySelectorAll("label")].flatMap((label) => {
      const input = label.querySelector("input"), name = label.textContent.trim();
      if (input.type === "checkbox") return input.checked ? [name] : [];
      return typed(input.name) ? [`${name}: ${input.value.trim()}`] : [];
    });
    const note = document.querySelector("#searched");
    note.hidden = terms.length === 0;
    note.textContent = `This list is filtered (${terms.join("; ")}), which leaves out ${holdings.length - shown} of ${holdings.length}.`;
  }

  search.addEventListener("input", filter);
  search.hidden = false;
  filter();
}
