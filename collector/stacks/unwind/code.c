#include "collector/stacks/unwind/code.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/stacks/protocol.h"
#include "shared/hash.h"
#include "shared/util.h"

/* It has its own macro of this name, and without the second it declares basename() wrongly. */
#undef ARRAY_SIZE
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define ANONYMOUS_FILE "[anonymous]"
/* Without rules, libdw follows the frame pointer, and has the caller's stack end just above. */
#if defined(__x86_64__)
#define FRAME_POINTER_GIVES_SP true
#else
#define FRAME_POINTER_GIVES_SP false
#endif

struct symbol {
	uint64_t start, size; /* in the process */
	const char *name;
};

struct code_file {
	bool tried;
	Dwfl_Module *module; /* NULL if the file is of no use */
	uint64_t bias; /* an address in the process, less the same one in the file */
	const Elf_Data *starts; /* .eh_frame_hdr, or NULL */
	uint64_t starts_address;
	struct symbol *symbols;
	size_t symbol_count;
};

/* Each function is looked up and demangled only once. */
struct code_function {
	uint64_t start, size; /* in the process; the size is 0 if it has no symbol */
	struct stack_frame frame;
	struct code_function *next;
};

/* Returns the descriptor that vgpumon answers with, or -1. */
static int ask(const struct helper_message *question, size_t frames)
{
	if (write(STDOUT_FILENO, question, helper_message_size(frames)) < 0)
		return -1;
	return descriptor_receive(STDOUT_FILENO);
}

static void put_build_id(Dwfl_Module *module, struct stack_frame *frame)
{
	const unsigned char *bytes;
	GElf_Addr unused;
	size_t count = (size_t)MAX(dwfl_module_build_id(module, &bytes, &unused), 0);

	for (size_t i = 0; i < count && 2 * count < sizeof(frame->build_id); i++)
		sprintf(frame->build_id + 2 * i, "%02x", bytes[i]);
}

/* In place of libdw's own search, which would ask a debuginfod server. */
static int find_symbols(Dwfl_Module *module, void **asked, const char *name, Dwarf_Addr base,
			const char *file, const char *link, GElf_Word checksum, char **found)
{
	struct helper_message question = { .topic = HELPER_WANTS_SYMBOLS };

	/* A second call is for the DWARF that several files share, which has no symbols. */
	if (*asked)
		return -1;
	*asked = module;
	put_build_id(module, question.frames);
	return ask(&question, 1);
}

void code_init(struct code *code, const struct maps *maps)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_symbols };

	*code = (struct code){ .maps = maps,
			       .dwfl = memory_check(dwfl_begin(&callbacks)),
			       .files = memory_zeroed(maps->count, sizeof(struct code_file)) };
}

static bool find_bias(int fd, const struct mapping *mapping, uint64_t *bias)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool found = false;
	GElf_Phdr segment;

	for (int i = 0; !found && gelf_getphdr(elf, i, &segment); i++) {
		found = segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
			overlap_ns(segment.p_offset, segment.p_offset + segment.p_filesz,
				   mapping->offset,
				   mapping->offset + mapping->end - mapping->start);
		*bias = mapping->start - mapping->offset + segment.p_offset - segment.p_vaddr;
	}
	elf_end(elf);
	return found;
}

static void find_starts(struct code_file *file)
{
	/* What linkers write: a version, and the encodings of a pointer, a count and a table. */
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	Elf *elf = dwfl_module_getelf(file->module, &file->bias);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		const Elf_Data *data = segment.p_type != PT_GNU_EH_FRAME ?
					       NULL :
					       elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
								    segment.p_filesz, ELF_T_WORD);

		if (data && data->d_size >= 3 * sizeof(int32_t) &&
		    !memcmp(data->d_buf, usual, sizeof(usual))) {
			file->starts = data;
			file->starts_address = segment.p_vaddr + file->bias;
		}
	}
}

/* libdw's own search decodes every symbol each time, which takes seconds for a stack of LLVM's. */
static void read_symbols(struct code_file *file)
{
	int count = MAX(dwfl_module_getsymtab(file->module), 1);

	file->symbols = memory_zeroed((size_t)count, sizeof(struct symbol));
	for (int i = 1; i < count; i++) {
		GElf_Addr start;
		GElf_Sym symbol;
		const char *name =
			dwfl_module_getsym_info(file->module, i, &symbol, &start, NULL, NULL, NULL);

		if (name && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			file->symbols[file->symbol_count++] =
				(struct symbol){ start, symbol.st_size, name };
	}
}

/* Only one that covers @address: in a stripped file, the nearest is often another function's. */
static const struct symbol *find_symbol(const struct code_file *file, uint64_t address)
{
	const struct symbol *best = NULL;

	/* Of several names, the public one has the fewest underscores: read, not __libc_read. */
	for (const struct symbol *at = file->symbols; at < file->symbols + file->symbol_count; at++)
		if (address - at->start < at->size &&
		    (!best || strspn(at->name, "_") < strspn(best->name, "_")))
			best = at;
	return best;
}

static struct code_file *load(struct code *code, const struct mapping *mapping)
{
	struct helper_message question;
	struct code_file *file = &code->files[mapping - code->maps->items];
	int fd;

	if (file->tried || !mapping->path[0])
		return file;
	file->tried = true;
	question.topic = HELPER_WANTS_FILE;
	question.number = (uint32_t)(file - code->files);
	fd = ask(&question, 0);
	if (fd >= 0 && find_bias(fd, mapping, &file->bias)) {
		/* A file that has several mappings of code is reported for the first. */
		for (struct code_file *other = code->files; other < code->files + code->maps->count;
		     other++)
			if (other->module && other->bias == file->bias &&
			    code->maps->items[other - code->files].inode == mapping->inode)
				file->module = other->module;
		dwfl_report_begin_add(code->dwfl);
		if (!file->module)
			file->module = dwfl_report_elf(code->dwfl, mapping->path, mapping->path, fd,
						       file->bias, true);
		dwfl_report_end(code->dwfl, NULL, NULL);
	}
	if (file->module) {
		find_starts(file);
		read_symbols(file);
	}
	code->met_bad_file |= !file->module;
	return file;
}

static bool has_rules(const struct code_file *file, uint64_t address)
{
	Dwarf_Addr bias;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(file->module, &bias);
	Dwarf_Frame *rules;

	if (!cfi || dwarf_cfi_addrframe(cfi, address - bias, &rules))
		return false;
	free(rules);
	return true;
}

bool code_prepare(struct code *code, uint64_t address)
{
	const struct mapping *mapping = maps_find(code->maps, address);
	const struct code_file *file = mapping ? load(code, mapping) : NULL;

	if (file && file->module && has_rules(file, address))
		return true;
	/* At a hole in a file's rules, libdw would unpack all of its DWARF, and then guess. */
	return file && !file->starts && FRAME_POINTER_GIVES_SP;
}

/*
 * A stripped file still lists where its functions start, for exceptions. That tells which samples
 * are of one function. Returns @address itself if it is in none of them.
 */
static uint64_t function_start(const struct code_file *file, uint64_t address)
{
	const int32_t *pairs;
	size_t low = 0, high;

	if (!file->starts || !has_rules(file, address))
		return address;
	pairs = (const int32_t *)file->starts->d_buf + 3;
	high = MIN((uint32_t)pairs[-1], (file->starts->d_size / sizeof(int32_t) - 3) / 2);
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (file->starts_address + (uint64_t)pairs[2 * middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? file->starts_address + (uint64_t)pairs[2 * low - 2] : address;
}

static void put_name(struct code_function *function, const char *symbol)
{
	char *name = memory_check(strndup(symbol, strcspn(symbol, "@")));
	char *demangled = cplus_demangle(name, DMGL_AUTO);

	snprintf(function->frame.function, sizeof(function->frame.function), "%s",
		 demangled ? demangled : name);
	free(demangled);
	free(name);
}

static void describe_function(struct code *code, const struct code_file *file, uint64_t address,
			      struct stack_frame *frame)
{
	uint64_t start = function_start(file, address);
	struct code_function *function;

	LL_FOREACH(code->functions, function)
		if (function->size ? address - function->start < function->size :
				     function->start == start)
			break;
	if (!function) {
		const struct symbol *symbol = find_symbol(file, address);

		function = memory_zeroed(1, sizeof(*function));
		*function = (struct code_function){ .start = start, .frame = *frame };
		if (symbol) {
			function->start = symbol->start;
			function->size = symbol->size;
			put_name(function, symbol->name);
		}
		function->frame.offset = function->start - file->bias;
		put_build_id(file->module, &function->frame);
		LL_PREPEND(code->functions, function);
	}
	*frame = function->frame;
}

bool code_describe(struct code *code, uint64_t address, struct stack_frame *frame)
{
	const struct mapping *mapping = maps_find(code->maps, address);
	const struct code_file *file = mapping ? load(code, mapping) : NULL;

	if (!file)
		return false;
	*frame = (struct stack_frame){ 0 };
	snprintf(frame->file, sizeof(frame->file), "%s",
		 mapping->path[0] ? basename(mapping->path) : ANONYMOUS_FILE);
	if (file->module)
		describe_function(code, file, address, frame);
	return true;
}
