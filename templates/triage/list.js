
// Without scripts the findings still open and close. With them, they also sort, filter and follow links.
const filters = document.getElementById("filters");
const list = document.getElementById("findings");
const findings = [...list.children];
const partsOf = (finding, selector) => [...finding.querySelectorAll(`:scope > summary ${selector}`)];
const texts = new Map(findings.map((finding) => {
  const shown = partsOf(finding, ":is(.badge, .title, .cause, .kind, .blame, .device)").map((part) => part.textContent);
  return [finding, [...shown, finding.dataset.keywords].join(" ").toLowerCase()];
}));

function show() {
  const { words, status, device, shared, order, shown } = filters.elements;
  const wanted = words.value.toLowerCase().split(/\s+/);
  for (const finding of findings) {
    finding.hidden = !(
      wanted.every((word) => texts.get(finding).includes(word)) &&
      (!status.value || partsOf(finding, ".state .badge").some((badge) => badge.textContent === status.value)) &&
      (!device.value || partsOf(finding, ".device").some((own) => own.dataset.label === device.value)) &&
      (!shared.checked || finding.dataset.owners > 1)
    );
  }
  const key = (finding) => finding.dataset[order.value] ?? partsOf(finding, `.${order.value}`)[0]?.textContent ?? "";
  const sign = "descending" in order.selectedOptions[0].dataset ? -1 : 1;
  const sorted = [...findings].sort((a, b) => sign * key(a).localeCompare(key(b), "en", { numeric: true }));
  // Moving an element takes the focus from it.
  if (sorted.some((finding, index) => finding !== list.children[index])) list.append(...sorted);
  shown.value = `${findings.filter((finding) => !finding.hidden).length} of ${findings.length} shown`;
}

// Each history entry keeps its own filters. The form does not, or the browser would restore it behind our back.
function remember(address = location.href) {
  history.replaceState(Object.fromEntries(new FormData(filters)), "", address);
}

function setFilters(values) {
  filters.reset();
  for (const [name, value] of Object.entries(values ?? {})) {
    const control = filters.elements[name];
    if (control.type === "checkbox") control.checked = true;
    else control.value = value;
    // A page that was written again may have lost a device.
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  }
  show();
}

const linkTo = (element) => `#${encodeURIComponent(element.id)}`;

function arrive() {
  const target = [...document.querySelectorAll(".finding")].find((finding) => linkTo(finding) === location.hash);
  const isNewEntry = !history.state;
  setFilters(history.state);
  document.getElementById("no-such-finding").hidden = !!target || !/^#(finding|pending)-/.test(location.hash);
  if (target) target.open = true;
  if (isNewEntry) target?.scrollIntoView();
  remember();
}

function refilter() {
  show();
  // The address must not name a finding that is filtered out.
  const isLinkHidden = findings.some((finding) => finding.hidden && linkTo(finding) === location.hash);
  remember(isLinkHidden ? "#" : location.href);
}

filters.addEventListener("input", refilter);
filters.addEventListener("change", refilter);
filters.addEventListener("submit", (event) => event.preventDefault());
for (const finding of findings) {
  finding.firstElementChild.addEventListener("click", () => {
    if (!finding.open) remember(linkTo(finding));
    else if (location.hash === linkTo(finding)) remember("#");
  });
}
addEventListener("popstate", arrive);
filters.hidden = findings.length === 0;
if (findings.length === 1) findings[0].open = true;
arrive();
