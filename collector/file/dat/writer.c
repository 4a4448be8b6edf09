#include "collector/file/dat/writer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#include "collector/file/dat/format.h"
#include "collector/file/dat/metadata.h"
#include "collector/file/dat/space.h"
#include "collector/pages/scrub.h"
#include "shared/memory.h"

/* Pages wait to be compressed together: this much for one stream, and this much for all. */
#define CHUNK_SIZE (64 * KIB)
#define CHUNKS_SIZE MIB
#define ZSTD_LEVEL 1
/* The data section's size until it is known: past the end, so that trace-cmd looks no further. */
#define SIZE_UNKNOWN (UINT64_C(1) << 40)

struct cpu_data {
	struct dat_place place; /* the chunk count, and the chunks */
	uint32_t chunks, counted; /* how many are written, and how many the file says */
	uint8_t *pages;
	size_t waiting;
	uint64_t unmarked; /* lost events that are not yet marked on a page */
};

struct dat_writer {
	struct page_layout layout;
	struct dat_space space;
	struct dat_place formats;
	struct cpu_data *streams;
	size_t chunk_pages, packed_room;
	uint8_t *packed;
	ZSTD_CCtx *zstd;
	struct scrubber *scrubber;
	uint64_t dropped;
	/* The table has two slots. One is written while the header points to the other. */
	struct dat_table table;
	uint64_t pointer_at, slot_at[2];
	unsigned int slot;
	char kernel_release[80];
};

static int write_number(const struct dat_writer *writer, uint64_t offset, size_t size,
			uint64_t value)
{
	uint8_t bytes[8];

	bytes_store(bytes, size, writer->layout.big_endian, value);
	return dat_space_write(&writer->space, offset, bytes, size);
}

static int publish(void *context)
{
	struct dat_writer *writer = context;
	struct dat_bytes bytes = { .big_endian = writer->layout.big_endian };
	uint64_t slot_at = writer->slot_at[!writer->slot];
	int error;

	writer->table.section_at[DAT_EVENT_FORMATS] = writer->formats.offset;
	for (unsigned int i = 0; i < writer->table.cpu_count; i++)
		writer->table.cpus[i].offset = writer->streams[i].place.offset;
	dat_put_options(&bytes, &writer->table);
	error = dat_space_write(&writer->space, slot_at, bytes.data, bytes.size);
	free(bytes.data);
	if (!error)
		error = write_number(writer, writer->pointer_at, 8, slot_at);
	if (!error)
		writer->slot = !writer->slot;
	return error;
}

static struct dat_publisher publisher(struct dat_writer *writer)
{
	return (struct dat_publisher){ publish, writer };
}

static void free_writer(struct dat_writer *writer)
{
	for (unsigned int i = 0; i < writer->table.cpu_count; i++)
		free(writer->streams[i].pages);
	free(writer->streams);
	free(writer->table.cpus);
	free(writer->packed);
	ZSTD_freeCCtx(writer->zstd);
	scrubber_free(writer->scrubber);
	free(writer);
}

static int write_front(struct dat_writer *writer, const struct catalog *catalog)
{
	struct dat_bytes bytes = { .big_endian = writer->layout.big_endian };
	int error;

	dat_put_file_header(&bytes, &writer->layout);
	writer->pointer_at = bytes.size - 8;
	writer->table.section_at[DAT_HEADER_INFO] = bytes.size;
	dat_put_header_info(&bytes, catalog);
	dat_put_empty_sections(&bytes, &writer->table);
	dat_put_strings(&bytes);
	for (size_t i = 0; i < ARRAY_SIZE(writer->slot_at); i++) {
		writer->slot_at[i] = bytes.size;
		dat_put_options(&bytes, &writer->table);
	}
	writer->table.section_at[DAT_BUFFER] = bytes.size;
	dat_put_data_header(&bytes, SIZE_UNKNOWN);
	writer->space.start = writer->space.end = bytes.size;
	error = dat_space_write(&writer->space, 0, bytes.data, bytes.size);
	free(bytes.data);
	return error;
}

int dat_writer_open(struct dat_writer **opened, int fd, const struct catalog *catalog,
		    unsigned int streams, const char *kernel_release)
{
	struct dat_writer *writer;
	size_t page = catalog_layout(catalog)->size;
	int error;

	*opened = NULL;
	if (!streams || streams > CPUS_MAX + 1)
		return -EINVAL;
	writer = memory_zeroed(1, sizeof(*writer));
	writer->layout = *catalog_layout(catalog);
	writer->space.fd = fd;
	writer->scrubber = scrubber_new(&writer->layout);
	writer->streams = memory_zeroed(streams, sizeof(*writer->streams));
	writer->chunk_pages = MAX(1, MIN(CHUNK_SIZE, CHUNKS_SIZE / streams) / page);
	writer->packed_room = ZSTD_compressBound((writer->chunk_pages + 1) * page);
	writer->packed = memory_zeroed(DAT_CHUNK_HEADER_SIZE + writer->packed_room, 1);
	writer->zstd = memory_check(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	snprintf(writer->kernel_release, sizeof(writer->kernel_release), "%s", kernel_release);
	writer->table = (struct dat_table){
		.kernel_release = writer->kernel_release,
		.page_size = writer->layout.size,
		.cpu_count = streams,
		.cpus = memory_zeroed(streams, sizeof(struct dat_cpu)),
	};
	error = write_front(writer, catalog);
	if (!error)
		error = dat_writer_set_catalog(writer, catalog);
	if (error)
		free_writer(writer);
	else
		*opened = writer;
	return error;
}

int dat_writer_set_catalog(struct dat_writer *writer, const struct catalog *catalog)
{
	struct dat_bytes bytes = { .big_endian = writer->layout.big_endian };
	struct dat_place old = writer->formats;
	int error;

	scrubber_learn(writer->scrubber, catalog);
	dat_put_formats(&bytes, catalog);
	writer->formats = (struct dat_place){ writer->space.end, bytes.size, bytes.size };
	error = dat_space_write(&writer->space, writer->space.end, bytes.data, bytes.size);
	if (!error)
		error = publish(writer);
	if (error)
		writer->formats = old;
	else
		writer->space.end += bytes.size;
	free(bytes.data);
	return error;
}

static int append_chunk(struct dat_writer *writer, struct cpu_data *stream)
{
	size_t size = stream->waiting * writer->layout.size;
	size_t packed = ZSTD_compress2(writer->zstd, writer->packed + DAT_CHUNK_HEADER_SIZE,
				       writer->packed_room, stream->pages, size);
	size_t skip = stream->place.used ? 0 : DAT_CHUNK_COUNT_SIZE;
	int error;

	if (ZSTD_isError(packed))
		return -ENOMEM;
	bytes_store(writer->packed, 4, writer->layout.big_endian, packed);
	bytes_store(writer->packed + 4, 4, writer->layout.big_endian, size);
	packed += DAT_CHUNK_HEADER_SIZE;
	error = dat_space_reserve(&writer->space, &stream->place, skip + packed, publisher(writer));
	if (!error)
		error = dat_space_write(&writer->space,
					stream->place.offset + stream->place.used + skip,
					writer->packed, packed);
	if (error)
		return error;
	stream->place.used += skip + packed;
	stream->chunks++;
	return 0;
}

static int write_waiting(struct dat_writer *writer, struct cpu_data *stream)
{
	int error = stream->waiting ? append_chunk(writer, stream) : 0;

	for (size_t i = 0; error && i < stream->waiting; i++)
		writer->dropped +=
			page_count_as_lost(&writer->layout, stream->pages + i * writer->layout.size,
					   &stream->unmarked);
	stream->waiting = 0;
	return error;
}

static uint8_t *hold(const struct dat_writer *writer, struct cpu_data *stream)
{
	/* One extra page leaves room for an empty one that carries a count of lost events. */
	if (!stream->pages)
		stream->pages = memory_zeroed(writer->chunk_pages + 1, writer->layout.size);
	return stream->pages + stream->waiting++ * writer->layout.size;
}

static bool has_room_for_count(const struct page_layout *layout, const void *page)
{
	struct page_walk walk;

	return !page_walk_init(&walk, layout, page) &&
	       (size_t)(walk.end - (const uint8_t *)page) + layout->commit_size <= layout->size;
}

int dat_writer_add(struct dat_writer *writer, unsigned int number, const void *page)
{
	const struct page_layout *layout = &writer->layout;
	struct cpu_data *stream;
	uint8_t *held;

	if (number >= writer->table.cpu_count)
		return -EINVAL;
	stream = &writer->streams[number];
	if (stream->unmarked && !has_room_for_count(layout, page)) {
		struct page_builder empty;

		page_builder_init(&empty, layout, hold(writer, stream));
		page_mark_loss(layout, empty.page, stream->unmarked);
	}
	held = memcpy(hold(writer, stream), page, layout->size);
	scrubber_clean(writer->scrubber, held);
	if (stream->unmarked)
		page_mark_loss(layout, held, stream->unmarked);
	stream->unmarked = 0;
	return stream->waiting >= writer->chunk_pages ? write_waiting(writer, stream) : 0;
}

/* trace-cmd goes by the chunk count, and vgpumon by the size in the table. */
static int commit(struct dat_writer *writer, unsigned int number)
{
	struct cpu_data *stream = &writer->streams[number];
	struct dat_cpu *cpu = &writer->table.cpus[number];

	cpu->lost_after = stream->unmarked;
	if (stream->counted != stream->chunks) {
		int error = write_number(writer, stream->place.offset, DAT_CHUNK_COUNT_SIZE,
					 stream->chunks);

		if (error)
			return error;
		stream->counted = stream->chunks;
		cpu->size = stream->place.used - DAT_CHUNK_COUNT_SIZE;
	}
	return 0;
}

static int first_error(int earlier, int later)
{
	return earlier ? earlier : later;
}

/* Only here do pages become visible, all at once, so that a kill cuts every CPU at one moment. */
int dat_writer_flush(struct dat_writer *writer)
{
	int error = 0;

	for (unsigned int i = 0; i < writer->table.cpu_count; i++)
		error = first_error(error, write_waiting(writer, &writer->streams[i]));
	for (unsigned int i = 0; i < writer->table.cpu_count; i++)
		error = first_error(error, commit(writer, i));
	return first_error(error, publish(writer));
}

void dat_writer_skip(struct dat_writer *writer, unsigned int stream, uint64_t events)
{
	writer->streams[stream].unmarked += events;
}

uint64_t dat_writer_dropped(const struct dat_writer *writer)
{
	return writer->dropped;
}

/* Failing costs only disk space, so it is no error. */
static void compact(struct dat_writer *writer)
{
	size_t count = writer->table.cpu_count;
	struct dat_place **places = memory_zeroed(count + 1, sizeof(struct dat_place *));

	for (size_t i = 0; i < count; i++)
		places[i] = &writer->streams[i].place;
	places[count] = &writer->formats;
	if (!dat_space_compact(&writer->space, places, count + 1, publisher(writer)))
		write_number(writer, writer->space.start - 8, 8,
			     writer->space.end - writer->space.start);
	free(places);
}

int dat_writer_close(struct dat_writer *writer, bool whole)
{
	int error = dat_writer_flush(writer);

	compact(writer);
	writer->table.whole = whole && !error;
	error = first_error(error, publish(writer));
	free_writer(writer);
	return error;
}
