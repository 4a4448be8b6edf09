/* Puts a hitch into words. */
#pragma once

#include "analyzer/hitches/hitch.h"

/* Names in these are escaped. */
struct hitch_words {
	char s[512];
};
/* Whose stream it is: "game" or "The display". */
struct hitch_words hitch_subject(const struct hitch *hitch);
/* A clause, such as "it was waiting for its thread loader, which was computing". */
struct hitch_words hitch_why(const struct hitch *hitch, bool present_tense);
/* The whole sentence, for this hitch alone. @verb is such as "froze". */
struct hitch_words hitch_sentence(const struct hitch *hitch, const char *verb);
struct hitch_words hitch_advice(const struct hitch *hitch);
/* How @own's program would refer to @other: "its thread loader", or "thumbnailer (123)". */
struct hitch_words hitch_name_of(const struct actor *other, const struct actor *own);
