/*
 * Known Vulkan work, off screen, for guests with Venus:
 *
 *   vulkan FRAMES SIDE    0 frames means for ever
 *
 * Each frame clears a square image to a colour of its own, copies it to a mapped buffer, waits, and
 * checks the result. That buffer, of 4 * SIDE * SIDE bytes, is the only memory that it maps.
 */
#include <string.h>
#include <vulkan/vulkan.h>

#include "tests/load/jobs/jobs.h"
#include "tests/load/number.h"

#define BYTES_PER_PIXEL 4
#define CHECK(call) check(call, #call)

struct canvas {
	VkPhysicalDevice gpu;
	VkDevice device;
	VkQueue queue;
	VkCommandBuffer commands;
	VkFence done;
	VkImage image;
	VkBuffer buffer;
	uint32_t side;
	const uint8_t *pixels;
};

static void check(VkResult result, const char *call)
{
	if (result < 0)
		errx(1, "%.*s failed with %d", (int)strcspn(call, "("), call, result);
}

static void open_device(struct canvas *canvas)
{
	VkApplicationInfo application = { .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
					  .apiVersion = VK_API_VERSION_1_1 };
	VkInstanceCreateInfo instance_info = { .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
					       .pApplicationInfo = &application };
	VkDeviceQueueCreateInfo queue = { .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
					  .queueCount = 1,
					  .pQueuePriorities = &(float){ 1 } };
	VkDeviceCreateInfo device = { .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
				      .queueCreateInfoCount = 1,
				      .pQueueCreateInfos = &queue };
	VkPhysicalDeviceProperties properties;
	VkInstance instance;
	uint32_t count = 1;

	CHECK(vkCreateInstance(&instance_info, NULL, &instance));
	CHECK(vkEnumeratePhysicalDevices(instance, &count, &canvas->gpu));
	if (!count)
		errx(1, "there is no Vulkan device; boot the guest with --gpu venus");
	vkGetPhysicalDeviceProperties(canvas->gpu, &properties);
	if (!strstr(properties.deviceName, "Venus"))
		errx(1, "the first device is %s; name Venus's driver in VK_DRIVER_FILES",
		     properties.deviceName);
	CHECK(vkCreateDevice(canvas->gpu, &device, NULL, &canvas->device));
	vkGetDeviceQueue(canvas->device, 0, 0, &canvas->queue);
}

static void create_commands(struct canvas *canvas)
{
	VkCommandPoolCreateInfo pool = { .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
					 .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT };
	VkCommandBufferAllocateInfo commands = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1
	};
	VkFenceCreateInfo fence = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };

	CHECK(vkCreateCommandPool(canvas->device, &pool, NULL, &commands.commandPool));
	CHECK(vkAllocateCommandBuffers(canvas->device, &commands, &canvas->commands));
	CHECK(vkCreateFence(canvas->device, &fence, NULL, &canvas->done));
}

static VkDeviceMemory allocate(const struct canvas *canvas, const VkMemoryRequirements *needs,
			       VkMemoryPropertyFlags flags)
{
	VkMemoryAllocateInfo request = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
					 .allocationSize = needs->size };
	VkPhysicalDeviceMemoryProperties offer;
	VkDeviceMemory memory;

	vkGetPhysicalDeviceMemoryProperties(canvas->gpu, &offer);
	for (uint32_t i = 0; i < offer.memoryTypeCount; i++) {
		if (!(needs->memoryTypeBits & 1U << i) ||
		    (offer.memoryTypes[i].propertyFlags & flags) != flags)
			continue;
		request.memoryTypeIndex = i;
		CHECK(vkAllocateMemory(canvas->device, &request, NULL, &memory));
		return memory;
	}
	errx(1, "the device has no suitable memory");
}

static void create_image(struct canvas *canvas)
{
	VkImageCreateInfo image = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
		.imageType = VK_IMAGE_TYPE_2D,
		.format = VK_FORMAT_R8G8B8A8_UINT,
		.extent = { canvas->side, canvas->side, 1 },
		.mipLevels = 1,
		.arrayLayers = 1,
		.samples = VK_SAMPLE_COUNT_1_BIT,
		.usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
	};
	VkMemoryRequirements needs;

	CHECK(vkCreateImage(canvas->device, &image, NULL, &canvas->image));
	vkGetImageMemoryRequirements(canvas->device, canvas->image, &needs);
	CHECK(vkBindImageMemory(canvas->device, canvas->image, allocate(canvas, &needs, 0), 0));
}

static void create_buffer(struct canvas *canvas)
{
	VkBufferCreateInfo buffer = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
		.size = (VkDeviceSize)canvas->side * canvas->side * BYTES_PER_PIXEL,
		.usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT,
	};
	VkMemoryRequirements needs;
	VkDeviceMemory memory;
	void *pixels;

	CHECK(vkCreateBuffer(canvas->device, &buffer, NULL, &canvas->buffer));
	vkGetBufferMemoryRequirements(canvas->device, canvas->buffer, &needs);
	memory = allocate(canvas, &needs,
			  VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
				  VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
	CHECK(vkBindBufferMemory(canvas->device, canvas->buffer, memory, 0));
	CHECK(vkMapMemory(canvas->device, memory, 0, VK_WHOLE_SIZE, 0, &pixels));
	canvas->pixels = pixels;
}

static void record_frame(const struct canvas *canvas, uint8_t red)
{
	VkCommandBufferBeginInfo begin = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO };
	VkImageMemoryBarrier discard = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
		.dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
		.newLayout = VK_IMAGE_LAYOUT_GENERAL,
		.image = canvas->image,
		.subresourceRange = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1 },
	};
	VkMemoryBarrier written = { .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
				    .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
				    .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT };
	VkBufferImageCopy whole = { .imageSubresource = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1 },
				    .imageExtent = { canvas->side, canvas->side, 1 } };
	VkPipelineStageFlags transfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
	VkCommandBuffer commands = canvas->commands;

	CHECK(vkBeginCommandBuffer(commands, &begin));
	vkCmdPipelineBarrier(commands, transfer, transfer, 0, 0, NULL, 0, NULL, 1, &discard);
	vkCmdClearColorImage(commands, canvas->image, VK_IMAGE_LAYOUT_GENERAL,
			     &(VkClearColorValue){ .uint32 = { red } }, 1,
			     &discard.subresourceRange);
	vkCmdPipelineBarrier(commands, transfer, transfer, 0, 1, &written, 0, NULL, 0, NULL);
	vkCmdCopyImageToBuffer(commands, canvas->image, VK_IMAGE_LAYOUT_GENERAL, canvas->buffer, 1,
			       &whole);
	vkCmdPipelineBarrier(commands, transfer, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &written, 0,
			     NULL, 0, NULL);
	CHECK(vkEndCommandBuffer(commands));
}

static void draw_frame(const struct canvas *canvas, uint8_t red)
{
	VkSubmitInfo submit = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
				.commandBufferCount = 1,
				.pCommandBuffers = &canvas->commands };
	size_t last = ((size_t)canvas->side * canvas->side - 1) * BYTES_PER_PIXEL;

	record_frame(canvas, red);
	CHECK(vkQueueSubmit(canvas->queue, 1, &submit, canvas->done));
	CHECK(vkWaitForFences(canvas->device, 1, &canvas->done, VK_TRUE, UINT64_MAX));
	CHECK(vkResetFences(canvas->device, 1, &canvas->done));
	if (canvas->pixels[last] != red)
		errx(1, "the host drew %u, not %u", canvas->pixels[last], red);
}

int main(int argc, char **argv)
{
	struct canvas canvas = { 0 };
	unsigned int frames;

	if (argc != 3)
		errx(2, "usage: vulkan FRAMES SIDE");
	frames = number_parse(argv[1]);
	canvas.side = number_parse(argv[2]);
	open_device(&canvas);
	create_commands(&canvas);
	create_image(&canvas);
	create_buffer(&canvas);
	for (unsigned int i = 0; job_continues(i, frames); i++)
		draw_frame(&canvas, (uint8_t)(i + 1));
	return 0;
}
