/* Known virtio-gpu work, by raw DRM calls, so that no library adds commands of its own. */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>
#include <virtgpu_drm.h>
#include <xf86drm.h>
#include <xf86drmMode.h>

#include "shared/clock.h"
#include "tests/load/jobs/jobs.h"

#define BYTES_PER_PIXEL 4
#define CURSOR_SIDE 64
/* 256 MiB, which is all that QEMU lets a 2D device hold. */
#define REFUSED_SIDE 8192

/* From virglrenderer's protocol. */
#define VIRGL_TARGET_TEXTURE_2D 2
#define VIRGL_FORMAT_B8G8R8A8_UNORM 1
#define VIRGL_BIND_SAMPLER_VIEW (1 << 3)

static void check(int failed, const char *what)
{
	if (failed)
		err(1, "cannot %s", what);
}

static int card_open(const struct job_input *input)
{
	int card = open(input->card, O_RDWR | O_CLOEXEC);

	if (card < 0)
		err(1, "cannot open %s", input->card);
	return card;
}

static bool card_has_3d(int card)
{
	int present = 0;
	struct drm_virtgpu_getparam query = { VIRTGPU_PARAM_3D_FEATURES, (uintptr_t)&present };

	check(drmIoctl(card, DRM_IOCTL_VIRTGPU_GETPARAM, &query), "query the virtio-gpu");
	return present;
}

static int card_open_3d(const struct job_input *input)
{
	int card = card_open(input);

	if (!card_has_3d(card))
		errx(1, "%s has no 3D support; boot the guest with --gpu 3d", input->card);
	return card;
}

static uint32_t dumb_create(int card, uint32_t width, uint32_t height)
{
	struct drm_mode_create_dumb buffer = { .width = width, .height = height, .bpp = 32 };

	check(drmIoctl(card, DRM_IOCTL_MODE_CREATE_DUMB, &buffer), "create a dumb buffer");
	return buffer.handle;
}

static uint32_t texture_create(int card, uint32_t side)
{
	struct drm_virtgpu_resource_create texture = {
		.target = VIRGL_TARGET_TEXTURE_2D,
		.format = VIRGL_FORMAT_B8G8R8A8_UNORM,
		.bind = VIRGL_BIND_SAMPLER_VIEW,
		.width = side,
		.height = side,
		.depth = 1,
		.array_size = 1,
		.size = side * side * BYTES_PER_PIXEL,
		.stride = side * BYTES_PER_PIXEL,
	};

	check(drmIoctl(card, DRM_IOCTL_VIRTGPU_RESOURCE_CREATE, &texture), "create a texture");
	return texture.bo_handle;
}

static void texture_wait(int card, uint32_t handle)
{
	struct drm_virtgpu_3d_wait wait = { .handle = handle };

	check(drmIoctl(card, DRM_IOCTL_VIRTGPU_WAIT, &wait), "wait for a texture");
}

static uint32_t frame_create(int card, const drmModeModeInfo *mode)
{
	uint32_t handle = dumb_create(card, mode->hdisplay, mode->vdisplay);
	uint32_t frame;

	check(drmModeAddFB(card, mode->hdisplay, mode->vdisplay, 24, 32,
			   mode->hdisplay * BYTES_PER_PIXEL, handle, &frame),
	      "add a frame buffer");
	return frame;
}

/* Makes two frames, shows the first, and returns the CRTC that does so. */
static uint32_t screen_set_up(int card, uint32_t frames[2])
{
	drmModeRes *parts = drmModeGetResources(card);
	drmModeConnector *screen = NULL;
	uint32_t crtc;

	if (parts && parts->count_connectors && parts->count_crtcs)
		screen = drmModeGetConnector(card, parts->connectors[0]);
	if (!screen || !screen->count_modes)
		errx(1, "the card has no screen");
	crtc = parts->crtcs[0];
	frames[0] = frame_create(card, screen->modes);
	frames[1] = frame_create(card, screen->modes);
	check(drmModeSetCrtc(card, crtc, frames[0], 0, 0, &screen->connector_id, 1, screen->modes),
	      "set the mode (is another program using the screen?)");
	drmModeFreeConnector(screen);
	drmModeFreeResources(parts);
	return crtc;
}

void job_flip(const struct job_input *input)
{
	struct timespec pause = clock_timespec(input->number[1] * NS_PER_MS);
	drmEventContext events = { .version = 2 };
	int card = card_open(input);
	uint32_t frames[2];
	uint32_t crtc = screen_set_up(card, frames);
	uint32_t cursor = dumb_create(card, CURSOR_SIDE, CURSOR_SIDE);

	check(drmModeSetCursor(card, crtc, cursor, CURSOR_SIDE, CURSOR_SIDE), "set the cursor");
	for (unsigned int i = 0; job_continues(i, input->number[0]); i++) {
		check(drmModePageFlip(card, crtc, frames[(i + 1) % 2], DRM_MODE_PAGE_FLIP_EVENT,
				      NULL),
		      "flip");
		check(drmHandleEvent(card, &events), "wait for a flip");
		check(drmModeMoveCursor(card, crtc, (i + 1) % 400, (i + 1) % 300),
		      "move the cursor");
		nanosleep(&pause, NULL);
	}
}

static void transfer(const struct job_input *input, unsigned long request, bool wait_for_each)
{
	uint32_t side = input->number[1];
	int card = card_open_3d(input);
	/* Both directions take the same layout. */
	struct drm_virtgpu_3d_transfer_to_host move = {
		.bo_handle = texture_create(card, side),
		.box = { .w = side, .h = side, .d = 1 },
	};

	for (unsigned int i = 0; job_continues(i, input->number[0]); i++) {
		check(drmIoctl(card, request, &move), "transfer a texture");
		if (wait_for_each)
			texture_wait(card, move.bo_handle);
	}
	texture_wait(card, move.bo_handle);
}

void job_upload(const struct job_input *input)
{
	transfer(input, DRM_IOCTL_VIRTGPU_TRANSFER_TO_HOST, true);
}

void job_readback(const struct job_input *input)
{
	transfer(input, DRM_IOCTL_VIRTGPU_TRANSFER_FROM_HOST, true);
}

void job_burst(const struct job_input *input)
{
	transfer(input, DRM_IOCTL_VIRTGPU_TRANSFER_TO_HOST, false);
}

void job_hoard(const struct job_input *input)
{
	int card = card_open_3d(input);

	for (unsigned int i = 0; job_continues(i, input->number[0]); i++) {
		texture_create(card, input->number[1]);
		usleep(5000);
	}
	sleep(2);
}

void job_buffers(const struct job_input *input)
{
	int card = card_open(input);

	for (unsigned int i = 0; job_continues(i, input->number[0]); i++)
		dumb_create(card, input->number[1], input->number[1]);
}

void job_reject(const struct job_input *input)
{
	job_buffers(&(struct job_input){ input->card, { input->number[0], REFUSED_SIDE } });
}

static void create_at_rate(const struct job_input *input, bool release)
{
	unsigned int per_second = input->number[1], side = input->number[2];
	int card = card_open(input);
	bool textures = card_has_3d(card);
	uint64_t start_ns = clock_now_ns();

	if (!per_second)
		errx(2, "the rate must be at least 1 a second");
	for (unsigned int i = 0; job_continues(i, input->number[0]); i++) {
		struct timespec next = clock_timespec(start_ns + (i + 1) * NS_PER_S / per_second);
		struct drm_gem_close buffer = {
			.handle = textures ? texture_create(card, side) :
					     dumb_create(card, side, side),
		};

		if (release)
			check(drmIoctl(card, DRM_IOCTL_GEM_CLOSE, &buffer), "free a buffer");
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
}

void job_leak(const struct job_input *input)
{
	create_at_rate(input, false);
}

void job_churn(const struct job_input *input)
{
	create_at_rate(input, true);
}
