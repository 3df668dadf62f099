// A table of real text and real links. Cells are set as text, so no name can become markup.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function drawing(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function sparkline(lines) {
  const drawn = lines.map((points) => drawing("polyline", { points }));
  return drawing("svg", { viewBox: "-1 -1 102 26", preserveAspectRatio: "none", "aria-hidden": true }, ...drawn);
}

function cell({ text, style, href, lines }, column, follow) {
  const words = href ? element("a", { href, onclick: follow }, text) : text;
  const made = element("td", { className: style }, lines.length ? sparkline(lines) : words);
  made.dataset.column = column;
  return made;
}

export default function ({ data: { picked, ...data }, parentElement, setStateValue }) {
  const place = parentElement.querySelector(".table");
  place.picked ??= new Set(picked);
  betweenGestures(place, () => draw(place, data, setStateValue));
}

function draw(place, data, setStateValue) {
  // A refresh that changes nothing leaves selected text and keyboard focus alone.
  const described = JSON.stringify(data);
  if (place.described === described) return;
  place.described = described;

  function follow(click) {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    // Streamlit follows the address as it does for Back, in one run where its own switch takes two.
    history.pushState({}, "", click.currentTarget.href);
    dispatchEvent(new PopStateEvent("popstate"));
    document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
  }

  const boxes = new Map();
  function box(ids, ariaLabel) {
    const onchange = ({ target }) => {
      for (const id of ids) {
        place.picked[target.checked ? "add" : "delete"](id);
        boxes.get(id).checked = target.checked;
      }
      setStateValue("picked", [...place.picked]);
    };
    const checked = ids.every((id) => place.picked.has(id));
    return element("input", { type: "checkbox", ariaLabel, checked, onchange });
  }

  const head = data.columns.map((name) => element("th", { scope: "col" }, name));
  const cells = (row) => row.map((each, index) => cell(each, data.columns[index], follow));
  const rows = data.rows.map((row) => element("tr", {}, ...cells(row)));
  // A click anywhere on a row follows its link, unless it ticks a box or ends a selection of text.
  for (const row of rows) {
    row.onclick = ({ target }) => {
      if (!target.closest("a, td:has(input)") && getSelection().isCollapsed) row.querySelector("a")?.click();
    };
  }
  if (data.ids) {
    head.unshift(element("th", {}, box(data.ids, "Select all")));
    data.ids.forEach((id, index) => {
      boxes.set(id, box([id], `Select row ${index + 1}`));
      rows[index].prepend(element("td", {}, boxes.get(id)));
    });
  }
  const header = element("thead", {}, element("tr", {}, ...head));
  const className = data.columns.length > 3 ? "wide" : "";
  place.replaceChildren(element("table", { className }, header, element("tbody", {}, ...rows)));
}
