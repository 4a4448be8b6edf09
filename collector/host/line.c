#include "collector/host/line.h"

#include <time.h>

#include "shared/util.h"
#include "shared/virtio_gpu.h"

/*
 * Left out are res_map_blob and res_unmap_blob of QEMU 10.2, which do not mark the start of a
 * command: RESOURCE_UNREF also unmaps.
 */
static const struct {
	const char *name;
	uint32_t type;
} commands[] = {
	{ "ctx_submit", GPU_SUBMIT_3D },
	{ "res_flush", GPU_RESOURCE_FLUSH },
	{ "set_scanout", GPU_SET_SCANOUT },
	{ "set_scanout_blob", GPU_SET_SCANOUT_BLOB },
	{ "res_xfer_toh_2d", GPU_TRANSFER_TO_HOST_2D },
	{ "res_xfer_toh_3d", GPU_TRANSFER_TO_HOST_3D },
	{ "res_xfer_fromh_3d", GPU_TRANSFER_FROM_HOST_3D },
	{ "res_create_2d", GPU_RESOURCE_CREATE_2D },
	{ "res_create_3d", GPU_RESOURCE_CREATE_3D },
	{ "res_create_blob", GPU_RESOURCE_CREATE_BLOB },
	{ "res_unref", GPU_RESOURCE_UNREF },
	{ "res_back_attach", GPU_RESOURCE_ATTACH_BACKING },
	{ "res_back_detach", GPU_RESOURCE_DETACH_BACKING },
	{ "ctx_create", GPU_CTX_CREATE },
	{ "ctx_destroy", GPU_CTX_DESTROY },
	{ "ctx_res_attach", GPU_CTX_ATTACH_RESOURCE },
	{ "ctx_res_detach", GPU_CTX_DETACH_RESOURCE },
	{ "get_display_info", GPU_GET_DISPLAY_INFO },
	{ "get_edid", GPU_GET_EDID },
};

static bool take_word(struct slice *text, const char *word)
{
	struct slice rest = *text;

	if (!text_take(&rest, word) || (!text_take_spaces(&rest) && text_length(rest)))
		return false;
	*text = rest;
	return true;
}

/* @key ends in a space. Windows prints addresses without "0x", so they need a @base of 16. */
static bool take_field(struct slice *text, const char *key, unsigned int base, uint64_t *value)
{
	return text_take_through(text, key) && text_take_number(text, base, value);
}

static bool parse_command(struct slice text, struct host_line *line)
{
	line->kind = take_word(&text, "suspended") ? LINE_SUSPENDED : LINE_COMMAND;
	if (line->kind == LINE_SUSPENDED)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(commands) && !line->type; i++)
		if (take_word(&text, commands[i].name))
			line->type = commands[i].type;
	if (text_take(&text, "ctx "))
		text_take_number(&text, 16, &line->ctx);
	/* What follows there is a name that the guest chose. */
	if (line->type != GPU_CTX_CREATE)
		take_field(&text, "res ", 16, &line->res);
	return line->type;
}

static bool parse_event(struct slice text, struct host_line *line)
{
	*line = (struct host_line){ 0 };
	if (take_word(&text, "virtqueue_pop")) {
		line->kind = LINE_POP;
		return take_field(&text, "vq ", 16, &line->vq) &&
		       take_field(&text, "elem ", 16, &line->elem) &&
		       take_field(&text, "in_num ", 10, &line->in_num);
	}
	if (take_word(&text, "virtqueue_fill")) {
		line->kind = LINE_FILL;
		return take_field(&text, "vq ", 16, &line->vq) &&
		       take_field(&text, "elem ", 16, &line->elem) &&
		       take_field(&text, "len ", 10, &line->len);
	}
	line->kind = take_word(&text, "virtio_queue_notify") ? LINE_KICK : LINE_NOTIFY;
	if (line->kind == LINE_KICK || take_word(&text, "virtio_notify"))
		return take_field(&text, "vdev ", 16, &line->vdev) &&
		       take_field(&text, "vq ", 16, &line->vq);
	if (take_word(&text, "virtio_gpu_fence_ctrl")) {
		line->kind = LINE_FENCE;
		return take_field(&text, "fence ", 16, &line->fence) &&
		       take_field(&text, "type ", 16, &line->type);
	}
	if (take_word(&text, "virtio_gpu_update_cursor")) {
		line->kind = LINE_COMMAND;
		line->type = text_take_through(&text, "move") ? GPU_MOVE_CURSOR : GPU_UPDATE_CURSOR;
		return true;
	}
	return text_take(&text, "virtio_gpu_cmd_") && parse_command(text, line);
}

/* GLib leaves the fraction out when it is zero. */
static uint64_t take_fraction_ns(struct slice *text)
{
	uint64_t fraction_ns = 0, unit_ns = NS_PER_S;

	if (text_take(text, "."))
		for (; text_length(*text) && text_digit(*text->at) < 10; text->at++)
			fraction_ns += text_digit(*text->at) * (unit_ns /= 10);
	return fraction_ns;
}

/* Up to QEMU 10.0: "TID@SECONDS.MICROS:". */
static uint64_t parse_unix_time(struct slice text)
{
	uint64_t seconds, time_ns;

	while (text_take_through(&text, "@")) {
		if (!text_take_digits(&text, 10, &seconds) || seconds > UINT32_MAX)
			continue;
		time_ns = seconds * NS_PER_S + take_fraction_ns(&text);
		if (text_take(&text, ":"))
			return time_ns;
	}
	return 0;
}

/* qemu-trace-stap: "PID@NANOSECONDS ". A logger may have put words before it. */
static uint64_t parse_stap_time(struct slice text, uint64_t *process)
{
	const char *space;
	uint64_t pid, time_ns;

	text = text_trim(text);
	space = memrchr(text.at, ' ', text_length(text));
	text.at = space ? space + 1 : text.at;
	if (!text_take_digits(&text, 10, &pid) || !text_take(&text, "@") ||
	    !text_take_digits(&text, 10, &time_ns) || text_length(text) ||
	    time_ns / NS_PER_S > UINT32_MAX)
		return 0;
	*process = pid;
	return time_ns;
}

static bool take_iso_time(struct slice text, uint64_t *time_ns)
{
	static const char *const separators[] = { "-", "-", "T", ":", ":", "" };
	uint64_t field[ARRAY_SIZE(separators)], fraction_ns;
	time_t seconds;

	for (size_t i = 0; i < ARRAY_SIZE(separators); i++)
		if (!text_take_digits(&text, 10, &field[i]) || field[i] > 9999 ||
		    !text_take(&text, separators[i]))
			return false;
	fraction_ns = take_fraction_ns(&text);
	seconds = timegm(&(struct tm){ .tm_year = (int)field[0] - 1900,
				       .tm_mon = (int)field[1] - 1,
				       .tm_mday = (int)field[2],
				       .tm_hour = (int)field[3],
				       .tm_min = (int)field[4],
				       .tm_sec = (int)field[5] });
	if (!text_take(&text, "Z") || (uint64_t)seconds > UINT32_MAX)
		return false;
	*time_ns = (uint64_t)seconds * NS_PER_S + fraction_ns;
	return true;
}

/* From QEMU 10.1: "2025-07-21T09:30:00.123456Z ". A logger may have put words before it. */
static uint64_t parse_iso_time(struct slice text)
{
	uint64_t time_ns = 0;

	while (!take_iso_time(text, &time_ns) && text_take_through(&text, " "))
		continue;
	return time_ns;
}

bool host_line_parse(struct slice text, struct host_line *line)
{
	struct slice rest = text;

	/* The guest's name may stand before the event's, and may itself contain "virt". */
	while (text_take_through(&rest, "virt")) {
		struct slice before = { text.at, rest.at - strlen("virt") };

		if (!parse_event((struct slice){ before.end, text.end }, line))
			continue;
		line->time_ns = parse_unix_time(before);
		if (!line->time_ns)
			line->time_ns = parse_stap_time(before, &line->process);
		if (!line->time_ns)
			line->time_ns = parse_iso_time(before);
		return true;
	}
	return false;
}
