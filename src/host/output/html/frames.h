// The page's frames: the functions that its parts refer to by number, since a name may be that of several.
//
// After the profile's FrameIds come those of a comparison: one for each label of path_changes.h.
#pragma once

#include "html/page.h"

// The frame's index in the part `frames`.
uint32_t page_frame(HtmlPage *page, FrameId frame);
// The comparison is the page's, or one of the same runs with other scopes.
FrameId page_frame_of_label(const HtmlPage *page, const Comparison *comparison, uint32_t label);

// A table borrows its names, so the address of one tells whose it is. Each of these makes a map from such an address to
// a FrameId plus one, which the caller frees.
Map subjects_of_profile(const Profile *profile);
// A source function stands for the costliest of its parts.
Map subjects_of_costs(const RunCosts *costs);
Map subjects_of_pairs(const HtmlPage *page, const Comparison *comparison);

// Writes the parts `frames` and `symbols`, after all those that refer to frames.
void parts_add_frames(HtmlPage *page);
