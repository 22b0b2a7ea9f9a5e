// The engine never calls printf. The C++ library and protobuf do, for their last words before they
// abort, and would bring 4 KB of it. In a lite module those messages keep their placeholders.
#include <cstdarg>
#include <cstdio>

extern "C" {

int vfprintf(FILE* file, const char* format, va_list /*arguments*/) { return fputs(format, file); }

// Emscripten turns some calls into these two.
int vfiprintf(FILE* file, const char* format, va_list /*arguments*/) { return fputs(format, file); }
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
int __small_vfprintf(FILE* file, const char* format, va_list /*arguments*/) {
  return fputs(format, file);
}
}
