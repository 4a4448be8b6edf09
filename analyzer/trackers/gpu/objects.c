#include "analyzer/trackers/gpu/objects.h"

#include <stdlib.h>

static struct object *find(struct object *table, uint32_t id)
{
	struct object *object = NULL;

	if (id)
		HASH_FIND(hh, table, &id, sizeof(id), object);
	return object;
}

const struct object *objects_find(const struct objects *objects, enum object_class class,
				  uint32_t id)
{
	return find(objects->tables[class], id);
}

static struct object *lookup(const struct objects *objects, enum object_class class, uint32_t id)
{
	struct object *object = find(objects->tables[class], id);

	return object ? object : find(objects->released[class], id);
}

static struct object **table_of(struct objects *objects, enum object_class class,
				const struct object *object)
{
	return object->released ? &objects->released[class] : &objects->tables[class];
}

/* Removes the object from its table, or allocates one. The caller must put() it back. */
static struct object *take(struct objects *objects, enum object_class class, uint32_t id)
{
	struct object *object = lookup(objects, class, id), **table;

	if (!object) {
		object = memory_zeroed(1, sizeof(*object));
		*object = (struct object){ .id = id, .created_ns = UNKNOWN };
		return object;
	}
	table = table_of(objects, class, object);
	HASH_DELETE(hh, *table, object);
	return object;
}

static void put(struct objects *objects, enum object_class class, struct object *object)
{
	struct object **table = table_of(objects, class, object), *oldest;

	HASH_ADD(hh, *table, id, sizeof(object->id), object);
	if (HASH_COUNT(*table) <= (object->released ? OBJECTS_RELEASED_MAX : OBJECTS_MAX))
		return;
	oldest = *table;
	HASH_DELETE(hh, *table, oldest);
	objects->anomalies->objects_evicted += !oldest->released;
	objects->anomalies->releases_evicted += oldest->released;
	free(oldest);
}

static void forget_class(struct objects *objects, enum object_class class)
{
	for (const struct object *object = objects->tables[class]; object; object = object->hh.next)
		objects->anomalies->objects_forgotten += object_is_live(object);
	HASH_RELEASE(objects->tables[class], free);
	HASH_RELEASE(objects->released[class], free);
}

void objects_forget(struct objects *objects, uint64_t until_ns)
{
	forget_class(objects, OBJECT_RESOURCE);
	forget_class(objects, OBJECT_CONTEXT);
	objects->loss_end_ns = MAX(objects->loss_end_ns, until_ns);
}

static struct object *create(struct objects *objects, enum object_class class, uint32_t id,
			     const struct command *command, struct lifetime_fault *fault)
{
	struct object *object = take(objects, class, id);

	if (object->serial && object_is_live(object))
		*fault = (struct lifetime_fault){ LIFETIME_CREATED_TWICE, class, id,
						  object->created_ns };
	*object = (struct object){ .id = id,
				   .serial = ++objects->last_serial,
				   .created_ns = command->queued_ns,
				   .creator = command->owner };
	put(objects, class, object);
	return object;
}

static void release(struct objects *objects, enum object_class class, uint32_t id,
		    const struct command *command, struct lifetime_fault *fault)
{
	struct object *object = take(objects, class, id);

	if (object->released && !object->refused)
		*fault = (struct lifetime_fault){ LIFETIME_RELEASED_TWICE, class, id,
						  object->released_ns };
	object->released = true;
	object->released_ns = command->queued_ns;
	put(objects, class, object);
}

static void use(struct object *object, enum object_class class, uint32_t type,
		struct lifetime_fault *fault)
{
	/* The driver detaches a DRM file's buffers even if it never created the file's context. */
	bool harmless = class == OBJECT_CONTEXT && type == GPU_CTX_DETACH_RESOURCE;

	if (!object)
		return;
	if (object->released && !object->refused && !harmless)
		*fault = (struct lifetime_fault){ LIFETIME_USED_LATE, class, object->id,
						  object->released_ns };
	if (type == GPU_CTX_ATTACH_RESOURCE)
		object->attachments++;
	else if (type == GPU_CTX_DETACH_RESOURCE && object->attachments)
		object->attachments--;
	else if (type == GPU_RESOURCE_ATTACH_BACKING || type == GPU_RESOURCE_DETACH_BACKING)
		object->backed = type == GPU_RESOURCE_ATTACH_BACKING;
}

static void follow_context(struct objects *objects, const struct command *command,
			   const struct body *body, struct lifetime_fault *fault)
{
	if (command->type == GPU_CTX_CREATE) {
		struct object *context =
			create(objects, OBJECT_CONTEXT, command->context, command, fault);

		memcpy(context->name, body->name, sizeof(body->name));
		context->kind = body->capset;
	} else if (command->type == GPU_CTX_DESTROY) {
		release(objects, OBJECT_CONTEXT, command->context, command, fault);
	} else {
		use(lookup(objects, OBJECT_CONTEXT, command->context), OBJECT_CONTEXT,
		    command->type, fault);
	}
}

static void follow_resource(struct objects *objects, const struct command *command,
			    const struct body *body, struct lifetime_fault *fault)
{
	if (gpu_creates_resource(command->type))
		create(objects, OBJECT_RESOURCE, body->resource, command, fault)->shape =
			body->shape;
	else if (command->type == GPU_RESOURCE_UNREF)
		release(objects, OBJECT_RESOURCE, body->resource, command, fault);
	else
		use(lookup(objects, OBJECT_RESOURCE, body->resource), OBJECT_RESOURCE,
		    command->type, fault);
}

struct lifetime_fault objects_queued(struct objects *objects, const struct command *command,
				     const struct body *body)
{
	struct lifetime_fault fault = { 0 };

	if (command->queued_ns < objects->loss_end_ns)
		return fault;
	if (command->context)
		follow_context(objects, command, body, &fault);
	if (body->resource)
		follow_resource(objects, command, body, &fault);
	else if (gpu_creates_resource(command->type) || command->type == GPU_RESOURCE_UNREF)
		forget_class(objects, OBJECT_RESOURCE); /* it could have been any of them */
	return fault;
}

/* The object that @command meant, unless its id has since gone to another. */
static struct object *meant_by(const struct objects *objects, enum object_class class, uint32_t id,
			       const struct command *command)
{
	struct object *object = lookup(objects, class, id);

	return object && object->created_ns <= command->queued_ns ? object : NULL;
}

void objects_answered(struct objects *objects, struct command *command)
{
	struct object *resource, *context;

	if (!gpu_is_error(command->reply))
		return;
	resource = meant_by(objects, OBJECT_RESOURCE, command->resource, command);
	context = meant_by(objects, OBJECT_CONTEXT, command->context, command);
	command->follows_failure =
		(context && context->refused) || (resource && resource->refused) ||
		(resource && resource->map_refused && command->type == GPU_RESOURCE_UNMAP_BLOB);
	if (context && command->type == GPU_CTX_CREATE)
		context->refused = true;
	if (resource && gpu_creates_resource(command->type))
		resource->refused = true;
	if (resource && command->type == GPU_RESOURCE_MAP_BLOB)
		resource->map_refused = true;
}
