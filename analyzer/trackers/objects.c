#include "analyzer/trackers/objects.h"

#include <stdlib.h>

static struct object *lookup(const struct objects *objects, enum object_class class, uint32_t id)
{
	struct object *object = NULL;

	if (id)
		HASH_FIND(hh, objects->tables[class], &id, sizeof(id), object);
	return object;
}

const struct object *objects_find(const struct objects *objects, enum object_class class,
				  uint32_t id)
{
	const struct object *object = lookup(objects, class, id);

	return object && !object->released ? object : NULL;
}

static struct object *replace(struct objects *objects, enum object_class class, uint32_t id)
{
	struct object *object = lookup(objects, class, id);

	if (!object && HASH_COUNT(objects->tables[class]) == OBJECTS_MAX) {
		object = objects->tables[class];
		objects->anomalies->objects_evicted++;
	}
	if (object)
		HASH_DELETE(hh, objects->tables[class], object);
	else
		object = memory_zeroed(1, sizeof(*object));
	*object = (struct object){ .id = id,
				   .serial = ++objects->last_serial,
				   .created_ns = UNKNOWN };
	HASH_ADD(hh, objects->tables[class], id, sizeof(id), object);
	return object;
}

static void forget_class(struct objects *objects, enum object_class class)
{
	for (const struct object *object = objects->tables[class]; object; object = object->hh.next)
		objects->anomalies->objects_forgotten += object_is_live(object);
	HASH_RELEASE(objects->tables[class], free);
}

void objects_forget(struct objects *objects, uint64_t until_ns)
{
	forget_class(objects, OBJECT_RESOURCE);
	forget_class(objects, OBJECT_CONTEXT);
	objects->doubt_end_ns = MAX(objects->doubt_end_ns, until_ns);
}

static struct object *create(struct objects *objects, enum object_class class, uint32_t id,
			     const struct command *command, struct lifetime_fault *fault)
{
	struct object *object = lookup(objects, class, id);

	if (object && object_is_live(object))
		*fault = (struct lifetime_fault){ LIFETIME_CREATED_TWICE, class, id,
						  object->created_ns };
	object = replace(objects, class, id);
	object->created_ns = command->queued_ns;
	object->creator = command->owner;
	return object;
}

static void release(struct objects *objects, enum object_class class, uint32_t id,
		    const struct command *command, struct lifetime_fault *fault)
{
	struct object *object = lookup(objects, class, id);

	if (!object)
		object = replace(objects, class, id);
	if (object->released && !object->refused)
		*fault = (struct lifetime_fault){ LIFETIME_RELEASED_TWICE, class, id,
						  object->released_ns };
	object->released = true;
	object->released_ns = command->queued_ns;
}

static void use(struct object *object, enum object_class class, uint32_t type,
		struct lifetime_fault *fault)
{
	/* A DRM file that never made its context still detaches its buffers from the id it holds.
	 */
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
	if (command->type == GPU_CTX_CREATE)
		memcpy(create(objects, OBJECT_CONTEXT, command->context, command, fault)->name,
		       body->name, sizeof(body->name));
	else if (command->type == GPU_CTX_DESTROY)
		release(objects, OBJECT_CONTEXT, command->context, command, fault);
	else
		use(lookup(objects, OBJECT_CONTEXT, command->context), OBJECT_CONTEXT,
		    command->type, fault);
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

	if (command->queued_ns < objects->doubt_end_ns)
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
