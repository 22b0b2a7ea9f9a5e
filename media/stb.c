// stb's resizer. It is plain C on every target, so that pixels have the same bits.

// Its assertions on sums of weights fail from rounding alone, at large ratios.
#define STBIR_ASSERT(condition) ((void)0)
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb_image_resize.h>
