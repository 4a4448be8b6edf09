#include "collector/file/perfetto/store.h"

#include <stdlib.h>
#include <unistd.h>

#include "shared/memory.h"
#include "shared/temporary.h"

int store_append(struct store *store, struct store_list *list, struct wire message, bool after_loss,
		 struct problem *problem)
{
	struct store_entry entry = { 0, (uint32_t)wire_size(message), after_loss };
	uint64_t link = store->size + 1;
	int error = temporary_write(store->fd, store->size, &entry, sizeof(entry), problem);

	if (!error)
		error = temporary_write(store->fd, store->size + sizeof(entry), message.at,
					entry.size, problem);
	if (!error && list->last)
		error = temporary_write(store->fd, list->last - 1, &link, sizeof(link), problem);
	if (error)
		return error;
	*list = (struct store_list){ list->first ? list->first : link, link };
	store->size += sizeof(entry) + entry.size;
	return 0;
}

uint8_t *store_take(const struct store *store, struct store_list *list, struct store_entry *entry)
{
	off_t offset = (off_t)list->first - 1;
	uint8_t *message;

	if (!list->first || pread(store->fd, entry, sizeof(*entry), offset) != sizeof(*entry))
		return NULL;
	message = memory_resize(NULL, entry->size, 1);
	if (pread(store->fd, message, entry->size, offset + (off_t)sizeof(*entry)) !=
	    (ssize_t)entry->size) {
		free(message);
		return NULL;
	}
	list->first = entry->next;
	return message;
}
