
// Without scripts the page shows everything. With them, rows fold, sort and filter.
function enliven(table) {
  const findings = [...table.tBodies];
  const [filters, words, status, shown] = ["filters", "words", "status", "shown"].map((id) => document.getElementById(id));

  for (const finding of findings) {
    const [brief, detail] = finding.rows;
    const open = (isOpen) => {
      detail.hidden = !isOpen;
      brief.querySelector("button").setAttribute("aria-expanded", isOpen);
    };
    brief.addEventListener("click", () => {
      open(detail.hidden);
      if (!detail.hidden) history.replaceState(null, "", `#${encodeURIComponent(finding.id)}`);
    });
    open(findings.length === 1 || location.hash === `#${encodeURIComponent(finding.id)}`);
  }

  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => heading.querySelector("button")?.addEventListener("click", () => {
    const ascending = heading.getAttribute("aria-sort") !== "ascending";
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const key = (finding) => finding.rows[0].cells[column].dataset.key ?? finding.rows[0].cells[column].textContent;
    const order = (a, b) => key(a).localeCompare(key(b), "en", { numeric: true });
    table.append(...[...findings].sort((a, b) => (ascending ? order(a, b) : order(b, a))));
  }));

  const searched = (finding) => finding.querySelectorAll(".brief > td, .sighting > summary, .matters > *");
  const texts = findings.map((finding) => [...searched(finding)].map((part) => part.textContent).join(" ").toLowerCase());
  const filter = () => {
    const wanted = words.value.toLowerCase().split(/\s+/);
    findings.forEach((finding, index) => {
      const hasStatus = !status.value || finding.dataset.status === status.value;
      finding.hidden = !hasStatus || !wanted.every((word) => texts[index].includes(word));
    });
    shown.value = `${findings.filter((finding) => !finding.hidden).length} of ${findings.length} shown`;
  };
  filters.addEventListener("input", filter);
  filters.hidden = false;
  filter();
}

document.querySelectorAll("table#findings").forEach(enliven);
