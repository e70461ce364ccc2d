// Explains a cell of a matrix, chosen by a click or by two names. The page is complete without it.
const ANSWERS = { yes: "Yes", declared: "Only by a declared crossing", unknown: "Could not verify", no: "No" };
const MOST_SUGGESTIONS = 20;

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function explain(matrix, row, column) {
  const { passage, pairs, examined } = matrix.cells.find((cell) => cell.row === row && cell.column === column);
  const reasons = [
    ...passage.routes.map((route) => route.join(" → ")),
    ...passage.crossings.map((crossing) => `${crossing.members.join(", ")} may ${crossing.access}: ${crossing.reason}`),
    ...passage.barriers,
  ];
  const list = document.createElement("ul");
  list.append(...reasons.map((reason) => element("li", reason)));
  const answer = [element("b", `${passage.source} to ${passage.target}: ${ANSWERS[passage.answer]}.`), list];
  if (pairs === 1) return answer;
  const [from, to] = [row, column].map((index) => `row ${index + 1} (${matrix.groups[index].boundary})`);
  const counts = `${examined.toLocaleString("en")} of ${pairs.toLocaleString("en")} pairs were examined`;
  return [element("p", `From ${from} to ${to}, ${counts}, and none was worse than this one. "tenancy why" answers for any pair.`), ...answer];
}

JSON.parse(document.getElementById("matrices").textContent).forEach((matrix, index) => {
  const figure = document.querySelector(`[data-matrix="${index}"]`);
  const form = figure.querySelector("form");
  if (!form) return;
  const output = form.querySelector("output");
  const rows = new Map(matrix.groups.flatMap((group, row) => group.members.map((name) => [name, row])));

  function choose(button) {
    figure.querySelector(".chosen")?.classList.remove("chosen");
    button?.classList.add("chosen");
    output.replaceChildren(...(button ? explain(matrix, +button.dataset.row, +button.dataset.column) : []));
  }

  figure.querySelector("table").addEventListener("click", (event) => {
    form.reset();
    choose(event.target.closest("button"));
  });
  form.addEventListener("input", (event) => {
    const similar = [...rows.keys()].filter((name) => name.includes(event.target.value)).slice(0, MOST_SUGGESTIONS);
    form.querySelector("datalist").replaceChildren(...similar.map((name) => element("option", name)));
    const [source, target] = [form.elements.source.value, form.elements.target.value];
    const cell = `[data-row="${rows.get(source)}"][data-column="${rows.get(target)}"]`;
    choose(source === target ? null : figure.querySelector(cell));
  });
  form.hidden = false;
});
