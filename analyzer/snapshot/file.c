#include "analyzer/snapshot/file.h"

#include <errno.h>
#include <string.h>

#include "analyzer/snapshot/migrate.h"
#include "shared/memory.h"
#include "shared/text.h"

#define SNAPSHOT_LIMIT_MIB 64
/* Three bytes of JSON can take hundreds in memory, so the size alone does not bound that. */
#define SNAPSHOT_LIMIT_OBJECTS 500000
#define SNAPSHOT_LIMIT_VALUES 4000000
/* vgpumon writes no longer string. The limit matters since a table may repeat one in every row. */
#define SNAPSHOT_LIMIT_STRING 4096
/* The longest list that vgpumon writes has a row for each CPU. Anything in a list may get a row. */
#define SNAPSHOT_LIMIT_LIST 16384
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source {
	struct input *input;
	size_t objects, values;
	int error;
};

void report_json(FILE *out, const json_t *snapshot)
{
	json_dumpf(snapshot, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
	fputc('\n', out);
}

static size_t mark_length(const struct input *input)
{
	return input_starts_with(input, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}

static size_t skip_spaces(const struct input *input, size_t at)
{
	while (at < input->head_size && input->head[at] && strchr(" \t\r\n", input->head[at]))
		at++;
	return at;
}

/* A brace is not enough: Jira's "{code}" starts with one, and so may a Perfetto trace's "\n{". */
bool snapshot_sniff(const struct input *input)
{
	size_t at = skip_spaces(input, mark_length(input));

	if (at == input->head_size || input->head[at] != '{')
		return false;
	at = skip_spaces(input, at + 1);
	return at == input->head_size || input->head[at] == '"' || input->head[at] == '}';
}

static size_t source_read(void *buffer, size_t room, void *data)
{
	struct source *source = data;
	ssize_t got = input_read(source->input, buffer, room);

	for (ssize_t i = 0; i < got; i++) {
		char byte = ((const char *)buffer)[i];

		source->objects += byte == '{';
		source->values += byte == '[' || byte == ',';
	}
	if (got < 0)
		source->error = (int)-got;
	else if (source->input->bytes_read > SNAPSHOT_LIMIT_MIB * MIB)
		source->error = EFBIG;
	else if (source->objects > SNAPSHOT_LIMIT_OBJECTS || source->values > SNAPSHOT_LIMIT_VALUES)
		source->error = E2BIG;
	return source->error ? (size_t)-1 : (size_t)got;
}

static json_t *printable_string(const char *bytes)
{
	char text[SNAPSHOT_LIMIT_STRING + 1];

	return memory_check(json_string(text_escape(text, sizeof(text), bytes)));
}

/* A new reference to @value with every string and key printable. jansson bounds the depth. */
static json_t *printable(json_t *value) /* NOLINT(misc-no-recursion) */
{
	json_t *result, *member;
	const char *key;
	size_t index;

	switch (json_typeof(value)) {
	case JSON_STRING:
		return printable_string(json_string_value(value));
	case JSON_ARRAY:
		while (json_array_size(value) > SNAPSHOT_LIMIT_LIST)
			json_array_remove(value, json_array_size(value) - 1);
		json_array_foreach(value, index, member)
			json_array_set_new(value, index, printable(member));
		return json_incref(value);
	case JSON_OBJECT:
		result = memory_check(json_object());
		json_object_foreach(value, key, member) {
			json_t *name = printable_string(key);

			json_object_set_new(result, json_string_value(name), printable(member));
			json_decref(name);
		}
		return result;
	default:
		return json_incref(value);
	}
}

static int check_format(const json_t *root, struct problem *problem)
{
	const char *format = json_string_value(json_object_get(root, "format"));
	json_int_t version = json_integer_value(json_object_get(root, "version"));

	if (!format || strcmp(format, SNAPSHOT_FORMAT) != 0)
		return problem_set(
			problem, -EINVAL,
			"this is JSON, but not a snapshot: its \"format\" is not \"%s\". "
			"Save one with --json or SIGUSR1",
			SNAPSHOT_FORMAT);
	if (version > SNAPSHOT_VERSION)
		return problem_set(problem, -ENOTSUP,
				   "this snapshot has format version %" JSON_INTEGER_FORMAT
				   ", and this vgpumon reads up to version %d. Use a newer vgpumon",
				   version, SNAPSHOT_VERSION);
	if (version < 1 || !json_is_object(json_object_get(root, "total")))
		return problem_set(problem, -EINVAL,
				   "this snapshot has no valid \"%s\". Use the file as vgpumon "
				   "wrote it, or save it again",
				   version < 1 ? "version" : "total");
	return 0;
}

static int parse_failure(const struct source *source, const json_error_t *error,
			 struct problem *problem)
{
	if (source->input->error) {
		*problem = source->input->problem;
		return source->input->error;
	}
	if (source->error == EFBIG)
		return problem_set(problem, -EFBIG,
				   "this JSON file is over the limit of %d MiB for a snapshot. "
				   "If it is one, remove its indentation with `jq -c .`",
				   SNAPSHOT_LIMIT_MIB);
	if (source->error == E2BIG)
		return problem_set(problem, -E2BIG,
				   "this JSON file has too many values for a snapshot: over %d, or "
				   "over %d objects. Save one with --json or SIGUSR1",
				   SNAPSHOT_LIMIT_VALUES, SNAPSHOT_LIMIT_OBJECTS);
	if (json_error_code(error) == json_error_end_of_input_expected)
		return problem_set(problem, -EINVAL,
				   "more follows the first JSON value, at line %d, so this is not "
				   "one snapshot. Save one with --json or SIGUSR1",
				   error->line);
	return problem_set(problem, -EINVAL,
			   "the snapshot is cut short or damaged at line %d, column %d (%s). "
			   "Copy or save it again",
			   error->line, error->column, error->text);
}

int snapshot_load(json_t **snapshot, struct input *input, struct problem *problem)
{
	struct source source = { .input = input };
	json_error_t error = { 0 };
	json_t *root = NULL;
	int result;

	input->bytes_read = mark_length(input); /* skips it */
	if (input->size > SNAPSHOT_LIMIT_MIB * MIB)
		source.error = EFBIG;
	else
		root = json_load_callback(source_read, &source, 0, &error);
	if (!root || source.error)
		result = parse_failure(&source, &error, problem);
	else
		result = check_format(root, problem);
	*snapshot = result ? NULL : printable(root);
	snapshot_migrate(*snapshot);
	json_decref(root);
	return result;
}
