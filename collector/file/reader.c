#include "collector/file/reader.h"

#include <stdarg.h>
#include <stdio.h>

void trace_reader_warn(struct trace_file_info *info, const char *format, ...)
{
	size_t used = strlen(info->warning);
	va_list args;

	if (used + sizeof("; ") >= sizeof(info->warning))
		return;
	if (used)
		used += (size_t)sprintf(info->warning + used, "; ");
	va_start(args, format);
	vsnprintf(info->warning + used, sizeof(info->warning) - used, format, args);
	va_end(args);
}
