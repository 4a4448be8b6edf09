#include "collector/events/format.h"

#include <errno.h>
#include <event-parse.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shared/memory.h"

#define LINE_SIZE 160
#define WORD "[A-Za-z_][A-Za-z0-9_]*"
#define SPACE "[ \t]*"
#define NUMBER "(0|[1-9][0-9]?[0-9]?[0-9]?[0-9]?[0-9]?[0-9]?)"
/* Kernels before 2.6.32 do not say "signed". */
#define FIELD_LINE                                                                      \
	"^field:" SPACE "(__(data|rel)_loc " WORD "\\[] |(" WORD " )+(\\* )?)" WORD     \
	"(\\[[A-Z0-9_]*])?;" SPACE "offset:" NUMBER ";" SPACE "size:" NUMBER ";(" SPACE \
	"signed:[01];)?$"

static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

const char *format_name(const char *text, size_t *length)
{
	if (strncmp(text, "name: ", 6) != 0)
		return NULL;
	*length = strcspn(text + 6, "\n");
	return text + 6;
}

int format_id(const char *text)
{
	const char *line = strstr(text, "\nID: ");
	unsigned long id;
	char *end;

	if (!line)
		return -EINVAL;
	id = strtoul(line + 5, &end, 10);
	return end > line + 5 && *end == '\n' && id <= UINT16_MAX ? (int)id : -EINVAL;
}

static bool is_plain_field(const char *line)
{
	static regex_t pattern;
	static bool compiled;

	if (!compiled && regcomp(&pattern, FIELD_LINE, REG_EXTENDED | REG_NOSUB))
		memory_check(NULL);
	compiled = true;
	/* The library takes this word for the start of a bracketed list. */
	return !regexec(&pattern, line, 0, NULL, 0) && !strstr(line, "__attribute__");
}

static bool declares(const char *line, const char *name)
{
	size_t length = strlen(name);
	const char *end = strchr(line, ';');

	if (end && end[-1] == ']')
		end = memrchr(line, '[', (size_t)(end - line));
	return end && (size_t)(end - line) > length && *(end - length - 1) == ' ' &&
	       !memcmp(end - length, name, length);
}

static bool find_line(const char *text, const char *name, char line[LINE_SIZE])
{
	size_t length;

	for (const char *at = strstr(text, "field:"); at; at = strstr(at + length, "field:")) {
		length = strcspn(at, "\n");
		if (length >= LINE_SIZE)
			continue;
		memcpy(line, at, length);
		line[length] = '\0';
		if (declares(line, name))
			return is_plain_field(line);
	}
	return false;
}

static struct format_field parse_line(const char *line, const char *name)
{
	struct tep_handle *tep = memory_check(tep_alloc());
	const struct tep_format_field *field = NULL;
	struct format_field result = { 0 };
	struct tep_event *event;
	char text[2 * LINE_SIZE];
	int size = snprintf(text, sizeof(text),
			    "name: one\nID: 1\nformat:\n\t%s\n\n\nprint fmt: \"\"\n", line);

	if (!tep_parse_format(tep, &event, text, (unsigned long)size, "checked"))
		field = tep_find_any_field(event, name);
	if (field)
		result = (struct format_field){
			.offset = (uint32_t)field->offset,
			.size = (uint32_t)field->size,
			.found = true,
			.is_signed = field->flags & TEP_FIELD_IS_SIGNED,
			.dynamic = field->flags & TEP_FIELD_IS_DYNAMIC,
			.relative = field->flags & TEP_FIELD_IS_RELATIVE,
		};
	tep_free(tep);
	return result;
}

struct format_field format_find_field(const char *text, const char *name)
{
	struct format_field field = { 0 };
	char line[LINE_SIZE];

	pthread_mutex_lock(&parser_lock);
	if (find_line(text, name, line))
		field = parse_line(line, name);
	pthread_mutex_unlock(&parser_lock);
	return field;
}
