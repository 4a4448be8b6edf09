// Sorts a table by the heading that is clicked. The report is complete without this.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
	const numeric = heading.classList.contains("number");
	const previous = heading.getAttribute("aria-sort");
	const descending = previous ? previous === "ascending" : numeric;
	const body = heading.closest("table").tBodies[0];
	const keyed = Array.from(body.rows, (row) => {
		const cell = row.cells[heading.cellIndex];
		return { row, key: numeric ? cell.dataset.value : cell.textContent };
	});

	keyed.sort(({ key: a }, { key: b }) => {
		// An unknown figure goes last in either direction.
		if (a === undefined || b === undefined)
			return (a === undefined) - (b === undefined);
		return (numeric ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
	});
	for (const other of heading.parentNode.cells)
		other.removeAttribute("aria-sort");
	heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
	for (const { row } of keyed)
		body.append(row);
}

for (const heading of document.querySelectorAll("th"))
	heading.addEventListener("click", () => sortBy(heading));
