// The C++ library skips its atomic operations while this is set. glibc has it only from 2.32 on.
__attribute__((visibility("hidden"))) char __libc_single_threaded = 0;
