# awk -f options.awk cli/help.c vgpumon.1.scd: prints the manual with the options of --help in
# place of its line @OPTIONS@.

function escape(text) {
	gsub(/[_*]/, "\\\\&", text)
	return text
}

FNR == NR {
	line = substr($0, 2, length($0) - length("\"\\n\""))
	listing = line == "Modes:" || (listing && line != "")
	if (!listing)
		next
	if (line !~ /^ /) {
		options = options "\n## " substr(line, 1, length(line) - 1) "\n"
		next
	}
	term = substr(line, 3, 21)
	sub(/ +$/, "", term)
	gsub(/[A-Z][A-Z|]*$/, "_&_", term)
	gsub(/--[a-z-]+|^-[a-zA-Z]/, "*&*", term)
	if (term != "")
		options = options "\n" term "\n"
	description = escape(substr(line, 24))
	options = options "\t" (description ~ /^[-.]/ ? "\\" : "") description "\n"
	next
}

$0 == "@OPTIONS@" {
	printf "%s", substr(options, 2)
	next
}

{ print }
