/*
 * A build starts the same few programs again and again, and each would have to stop once for every
 * new frame. So the entries that a frame table gets are also kept with their image. When another
 * space first shows a frame of that image, it gets them all.
 */
#ifndef STRATA_PATCH_FRAME_LESSONS_H
#define STRATA_PATCH_FRAME_LESSONS_H

#include "capture/symbols/unwind.h"

enum { FRAME_LESSONS_MAX = FRAME_ENTRIES / 4 }; /* For one image. */

/* Keeps the entry that was made for the frame, if it holds wherever the image is mapped. */
void frame_lessons_add(const struct walked_frame *walked, struct frame_entry entry);

/* The entries kept for the frame's image. Their addresses count from its mapping's start. */
const struct frame_entry *frame_lessons_for(const struct walked_frame *walked, size_t *count);

#endif
