#include "cli/tui/terminal.h"

#define NCURSES_WIDECHAR 1

#include <curses.h>
#include <fcntl.h>
#include <langinfo.h>
#include <linux/major.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "shared/memory.h"

/* Each of these is a macro in term.h. */
#undef lines
#undef columns
#undef tone

/* From the kernel's Documentation/admin-guide/devices.txt. */
#define FIRST_SERIAL_MINOR 64
#define USB_SERIAL_MAJOR 188
#define LOW_DENSITY_SERIAL_MAJOR 204 /* ttyAMA and others */
#define HYPERVISOR_CONSOLE_MAJOR 229

#define ESCAPE_DELAY_MS 50
#define BADGE_PAIRS TONE_COLORS

static SCREEN *screen;
static enum charset charset;
static bool colored;

/* What terminal_abandon() needs. It is filled in before the view's thread can get stuck. */
static struct {
	struct termios modes;
	int fd; /* the terminal again, without blocking */
	char sequence[128];
	size_t size;
} rescue = { .fd = -1 };

/* Asks the driver, since /dev/console and /dev/tty hide which line they are. */
static bool is_serial_line(void)
{
	unsigned int device;

	if (ioctl(STDOUT_FILENO, TIOCGDEV, &device))
		return false;
	return (major(device) == TTY_MAJOR && minor(device) >= FIRST_SERIAL_MINOR) ||
	       major(device) == USB_SERIAL_MAJOR || major(device) == LOW_DENSITY_SERIAL_MAJOR ||
	       major(device) == HYPERVISOR_CONSOLE_MAJOR;
}

static enum charset choose_charset(void)
{
	if (strcmp(nl_langinfo(CODESET), "UTF-8") != 0 || is_serial_line())
		return CHARSET_ASCII;
	return strncmp(termname(), "linux", strlen("linux")) ? CHARSET_UNICODE : CHARSET_CONSOLE;
}

bool terminal_is_usable(void)
{
	bool can;
	int error;

	if (tcgetattr(STDOUT_FILENO, &rescue.modes) || setupterm(NULL, STDOUT_FILENO, &error) != OK)
		return false;
	can = cursor_address != NULL;
	del_curterm(cur_term);
	return can;
}

static void ignore_signal(int number)
{
}

/* ncurses takes over those of these signals that have no handler when it starts. */
static SCREEN *start_curses(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGTSTP, SIGWINCH };
	struct sigaction taken = { .sa_handler = ignore_signal }, before[ARRAY_SIZE(numbers)];
	SCREEN *started;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &taken, &before[i]);
	started = newterm(NULL, stdout, stdin);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &before[i], NULL);
	return started;
}

static int add_to_rescue(int byte)
{
	if (rescue.size < sizeof(rescue.sequence))
		rescue.sequence[rescue.size++] = (char)byte;
	return byte;
}

static void prepare_rescue(void)
{
	const char *const undo[] = { exit_attribute_mode, cursor_normal, keypad_local,
				     exit_ca_mode };
	const char *path = ttyname(STDOUT_FILENO);

	rescue.size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(undo); i++)
		if (undo[i])
			tputs(undo[i], 1, add_to_rescue);
	rescue.fd = path ? open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
}

static void start_colors(void)
{
	const char *no_color = getenv("NO_COLOR");
	short background;

	colored = !(no_color && *no_color) && has_colors() && start_color() == OK;
	if (!colored)
		return;
	background = use_default_colors() == OK ? -1 : COLOR_BLACK;
	for (unsigned int tone = TONE_RED; tone < TONE_COLORS; tone++) {
		short color = (short)tone_color(tone, COLORS);

		init_pair((short)tone, color, background);
		init_pair((short)(BADGE_PAIRS + tone), COLOR_BLACK, color);
	}
}

void terminal_open(void)
{
	screen = memory_check(start_curses());
	charset = choose_charset();
	prepare_rescue();
	start_colors();
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	leaveok(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	typeahead(-1);
	curs_set(0);
}

void terminal_suspend(void)
{
	if (isendwin())
		return;
	/* Clear the line of keys: with no alternate screen, the shell's prompt will be there. */
	move(LINES - 1, 0);
	clrtoeol();
	refresh();
	endwin();
}

void terminal_resume(void)
{
	refresh();
	/* ncurses would do this only at its next read, one arrow key too late. */
	keypad(stdscr, TRUE);
	terminal_resize();
}

void terminal_close(void)
{
	terminal_suspend();
	delscreen(screen);
	if (rescue.fd >= 0)
		close(rescue.fd);
	rescue.fd = -1;
}

void terminal_abandon(void)
{
	/* Output that nobody reads would leave no room for the sequence. */
	tcflush(rescue.fd, TCOFLUSH);
	tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
	(void)!write(rescue.fd, rescue.sequence, rescue.size);
}

void terminal_resize(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	terminal_invalidate();
}

void terminal_invalidate(void)
{
	clearok(curscr, TRUE);
}

struct sheet terminal_sheet(void)
{
	return sheet_make((unsigned int)MIN(COLS, SHEET_MAX_COLUMNS), charset);
}

unsigned int terminal_lines(void)
{
	return (unsigned int)LINES;
}

static void set_tone(unsigned int tone)
{
	attr_t attributes = (tone & TONE_BOLD ? A_BOLD : 0) | (tone & TONE_DIM ? A_DIM : 0) |
			    (tone & TONE_REVERSE ? A_REVERSE : 0);
	unsigned int color = colored ? tone & TONE_COLOR_MASK : 0;

	if (color && (tone & TONE_REVERSE))
		wattr_set(stdscr, A_NORMAL, (short)(BADGE_PAIRS + color), NULL);
	else
		wattr_set(stdscr, attributes, (short)color, NULL);
}

void terminal_paint(const struct sheet *sheet)
{
	if (isendwin())
		return;
	erase();
	for (int y = 0; y < LINES && (size_t)y < sheet->count; y++) {
		const struct line *line = &sheet->lines[y];

		move(y, 0);
		for (unsigned int i = 0; i < line->count; i++) {
			set_tone(line->glyphs[i].tone);
			addnwstr(&line->glyphs[i].character, 1);
		}
	}
	set_tone(TONE_PLAIN);
	refresh();
}

int terminal_key(void)
{
	static const int keys[][2] = {
		{ ERR, PRESS_NONE },
		{ KEY_UP, PRESS_UP },
		{ KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },
		{ KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },
		{ KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },
		{ KEY_END, PRESS_END },
		{ KEY_BTAB, PRESS_BACK_TAB },
		{ KEY_BACKSPACE, PRESS_BACKSPACE },
		{ '\b', PRESS_BACKSPACE },
		{ 0x7f, PRESS_BACKSPACE },
		{ KEY_ENTER, PRESS_ENTER },
		{ '\r', PRESS_ENTER },
		{ '\n', PRESS_ENTER },
		{ KEY_F(1), PRESS_HELP },
	};
	int key = isendwin() ? ERR : getch();

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i][0] == key)
			return keys[i][1];
	return key > 0xff ? PRESS_OTHER : key;
}

bool terminal_is_gone(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return !isatty(STDIN_FILENO) || poll(&input, 1, 0) > 0;
}
