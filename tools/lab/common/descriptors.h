/* descriptors.h: arranging the descriptors of a forked child. Nothing here allocates. */

#ifndef LAB_DESCRIPTORS_H
#define LAB_DESCRIPTORS_H

/* Makes `fd` the descriptor `target`, or ignores -1. */
void descriptor_move(int fd, int target);

/* Closes `first` and every descriptor above it. */
void descriptors_close_from(int first);

#endif
