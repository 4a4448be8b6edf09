// Sorting, reading a chart's figures, and choosing a hitch in place. The report is whole without it.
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

const PATH_LINKS = 'a[href^="#hitch-"], a[href^="#slowest-"]';

// Highlights every link to the path that is shown.
function markChosen() {
	const shown = document.querySelector(".path:target") ?? document.querySelector(".path");

	for (const link of document.querySelectorAll(PATH_LINKS))
		link.setAttribute("aria-current", link.getAttribute("href") === `#${shown?.id}`);
}

// Follows a link to a path, but keeps the focus and scrolls no further than it must.
function choose(link) {
	const { scrollX, scrollY } = window;
	const focused = document.activeElement;

	location.replace(link.getAttribute("href"));
	focused.focus({ preventScroll: true });
	scrollTo(scrollX, scrollY);
	document.querySelector(":target").scrollIntoView({ block: "nearest" });
	markChosen();
}

// Goes to a section and leaves the address alone, since that holds the chosen path.
function visit(section) {
	section.tabIndex = -1;
	section.focus({ preventScroll: true });
	section.scrollIntoView();
}

// Shows the tip of one bar or step under a chart, for the pointer, a tap or the keyboard.
function addReadout(plot) {
	const left = (rect) => rect.x.baseVal.valueInSpecifiedUnits;
	const rects = Array.from(plot.querySelectorAll("rect")).sort((a, b) => left(a) - left(b));
	const marks = rects.filter((rect) => rect.closest("a"));
	const readout = document.createElement("output");
	let current;

	function show(rect) {
		current?.classList.remove("current");
		current = rect;
		current?.classList.add("current");
		readout.textContent = current?.textContent.trim() ?? "";
	}
	function distance(rect, x) {
		const box = rect.getBoundingClientRect();
		return Math.max(box.left - x, x - box.right, 0);
	}
	function point({ target, clientX }) {
		const nearer = (a, b) => (distance(b, clientX) < distance(a, clientX) ? b : a);
		const steps = rects.filter((rect) => !rect.matches(".span"));

		show(target.matches(".mark, .span, .still, .press") ? target : steps.reduce(nearer, steps[0]));
	}
	function press(event) {
		const at = rects.indexOf(current);
		const next = {
			ArrowRight: () => rects[at + 1],
			ArrowLeft: () => rects[Math.max(at - 1, 0)],
			ArrowDown: () => marks.find((mark) => rects.indexOf(mark) > at),
			ArrowUp: () => marks.findLast((mark) => rects.indexOf(mark) < at),
			Home: () => rects[0],
			End: () => rects.at(-1),
		}[event.key]?.();

		if (event.key === "Enter" && marks.includes(current))
			choose(current.closest("a"));
		else if (next)
			show(next);
		else
			return;
		event.preventDefault();
	}

	plot.tabIndex = 0;
	plot.role = "group";
	plot.ariaLabel = `${plot.closest("figure").querySelector("b").textContent} chart`;
	plot.append(readout);
	plot.addEventListener("pointermove", point);
	plot.addEventListener("pointerdown", point);
	plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && show());
	plot.addEventListener("keydown", press);
	// Choosing a hitch takes the focus away for a moment, so the position is kept.
	plot.addEventListener("blur", () => readout.replaceChildren());
	plot.addEventListener("focus", () => {
		readout.textContent = current?.textContent.trim() ?? "Left and Right read the figures." +
			(marks.length ? " Up and Down go to a hitch, and Enter shows its path." : "");
	});
}

for (const heading of document.querySelectorAll(".scroll th"))
	heading.addEventListener("click", () => sortBy(heading));
document.querySelectorAll(".plot").forEach(addReadout);
document.addEventListener("click", (event) => {
	const link = event.target.closest(PATH_LINKS) ??
		event.target.closest("#hitches tr")?.querySelector("a");
	const section = event.target.closest("nav a");

	if (link)
		choose(link);
	else if (section)
		visit(document.querySelector(section.hash));
	else
		return;
	event.preventDefault();
});
addEventListener("hashchange", markChosen);
markChosen();
