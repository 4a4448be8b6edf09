/* Text and tables as HTML. */
#pragma once

#include <stdio.h>

#include "analyzer/report/model/hitch.h"
#include "analyzer/report/model/table.h"

/* Safe between tags and in a quoted attribute. A snapshot's strings all pass through it. */
void markup_text(FILE *out, const char *text);
/* @class may be NULL. Nothing is written if @text is empty. */
void markup_element(FILE *out, const char *tag, const char *class, const char *text);
/* The class that gives an element the colour of @activity. */
struct label markup_activity(enum activity activity);
/* An entry of a <dl>. Nothing is written if @text is empty. */
void markup_term(FILE *out, const char *name, const char *text);
/* With its heading and note; nothing if it has no rows. */
void markup_table(FILE *out, const struct scope *scope, const struct table *table);
