const all = (root, selector) => [...root.querySelectorAll(selector)];

// Says under each table or figure that does not fit which way it scrolls.
function hint() {
  const boxes = all(document, ".scroll");
  const ways = boxes.map((box) => [
    box.scrollWidth > box.clientWidth + 1 && "sideways",
    box.scrollHeight > box.clientHeight + 1 && "down",
  ]);
  for (const old of all(document, ".hint")) old.remove();
  boxes.forEach((box, place) => {
    const text = ways[place].filter(Boolean).join(" and ");
    if (!text) return;
    const note = { className: "note hint", textContent: `Scroll ${text} for more.` };
    box.before(Object.assign(document.createElement("p"), note));
  });
}

// Each side's title and matrices, read from the screen so that a download cannot differ from it.
function shownIn(figure) {
  return all(figure, ".side").map((side) => ({
    title: side.querySelector(".chosen").textContent,
    tables: all(side, ".heat"),
  }));
}

function asTsv(figure) {
  const mark = document.body.dataset.mark;
  const text = (cell) => {
    const plain = /^[-+=@]./.test(cell) ? `'${cell}` : cell; // A spreadsheet would compute it.
    return /["\t\n]/.test(plain) ? `"${plain.replaceAll('"', '""')}"` : plain;
  };
  const lines = [["side", "matrix", "presented", "response", "percent", ...(mark ? ["corpus"] : [])]];
  for (const { title, tables } of shownIn(figure)) {
    for (const table of tables) {
      const [header, ...rows] = [...table.rows].map((row) => [...row.cells].map((c) => c.textContent));
      for (const [presented, ...cells] of rows) {
        if (!cells.some(Boolean)) continue; // It was never presented.
        cells.forEach((cell, place) => {
          const row = [title, table.caption.textContent, presented, header[place + 1], cell || "0"];
          lines.push(mark ? [...row, mark] : row);
        });
      }
    }
  }
  return lines.map((line) => `${line.map(text).join("\t")}\n`).join("");
}

function asSvg(figure) {
  const [CELL, LETTER, SPACE] = [24, 7, "http://www.w3.org/2000/svg"];
  const svg = document.createElementNS(SPACE, "svg");
  const add = (tag, attributes, textContent = "") => {
    const element = Object.assign(document.createElementNS(SPACE, tag), { textContent });
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    svg.append(element);
  };
  const addCell = (cell, x, y, width = CELL) => {
    const { backgroundColor, color } = getComputedStyle(cell);
    const fill = cell.className ? backgroundColor : "white";
    add("rect", { x, y, width, height: CELL, fill, stroke: "#eef1f4" });
    const place = { x: x + width / 2, y: y + 16, "text-anchor": "middle" };
    if (cell.textContent) add("text", { ...place, fill: color }, cell.textContent);
  };
  add("rect", { width: "100%", height: "100%", fill: "white" });
  let [left, bottom] = [10, 0];
  for (const { title, tables } of shownIn(figure)) {
    let [y, width] = [20, LETTER * title.length];
    add("text", { x: left, y, "font-weight": "bold" }, title);
    for (const table of tables) {
      const [header, ...rows] = [...table.rows].map((row) => [...row.cells]);
      const margin = 8 + LETTER * Math.max(...header.map((cell) => cell.textContent.length));
      add("text", { x: left, y: (y += 20) }, table.caption.textContent);
      y += margin + 6;
      header.slice(1).forEach(({ textContent }, place) => {
        const x = left + margin + CELL * (place + 0.5);
        const turned = { transform: `translate(${x + 4} ${y - 5}) rotate(-90)` };
        const upright = { x, y: y - 5, "text-anchor": "middle" };
        add("text", textContent.length > 3 ? turned : upright, textContent);
      });
      for (const [head, ...cells] of rows) {
        add("text", { x: left + margin - 5, y: y + 16, "text-anchor": "end" }, head.textContent);
        cells.forEach((cell, place) => addCell(cell, left + margin + CELL * place, y));
        y += CELL;
      }
      width = Math.max(width, margin + CELL * (header.length - 1));
    }
    [left, bottom] = [left + width + 30, Math.max(bottom, y)];
  }
  all(figure, ".scale td").forEach((cell, place) => addCell(cell, 10 + 44 * place, bottom + 14, 44));
  const note = `Rows are presented and columns answered, in percent of the row. ${document.body.dataset.mark}`;
  add("text", { x: 10, y: bottom + 58 }, note);
  const size = { width: Math.max(left, 520), height: bottom + 70 };
  for (const [name, value] of Object.entries(size)) svg.setAttribute(name, value);
  svg.setAttribute("style", "font: 12px sans-serif");
  return new XMLSerializer().serializeToString(svg);
}

function offerDownloads(figure) {
  const forms = { svg: [asSvg, "image/svg+xml"], tsv: [asTsv, "text/tab-separated-values"] };
  for (const link of all(figure, ".as-shown")) {
    const [write, type] = forms[link.dataset.kind];
    URL.revokeObjectURL(link.href);
    link.href = URL.createObjectURL(new Blob([write(figure)], { type }));
    Object.assign(link, { download: `${figure.dataset.name}_shown.${link.dataset.kind}`, hidden: false });
  }
  // The PDF was drawn with the page, so it is offered only while it is what the menus show.
  const isAsFirst = all(figure, "select").every((menu) => menu.selectedOptions[0].defaultSelected);
  figure.querySelector(".as-first").hidden = !isAsFirst;
}

for (const figure of all(document, ".comparison")) {
  figure.addEventListener("change", ({ target: menu }) => {
    const [side, maps] = [menu.parentNode, all(figure, "template")[menu.value]];
    side.querySelector(".choice").replaceChildren(maps.content.cloneNode(true));
    side.querySelector(".chosen").textContent = menu.selectedOptions[0].textContent;
    offerDownloads(figure);
    hint();
  });
  offerDownloads(figure);
}

let folded = [];
addEventListener("beforeprint", () => {
  folded = all(document, "details:not([open])");
  for (const one of folded) one.open = true;
});
addEventListener("afterprint", () => folded.forEach((one) => (one.open = false)));
addEventListener("load", hint);
addEventListener("resize", hint);
document.addEventListener("toggle", hint, true);
