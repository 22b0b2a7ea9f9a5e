// Usage: OMP_NUM_THREADS=N bandwidth BYTES
// Prints the most bytes a second at which so many threads read a buffer of that size.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Several streams keep more requests in flight than one.
enum { kStreams = 4, kPasses = 30 };

int main(int count, char** words) {
  if (count != 2) return 2;
  const size_t length = strtoull(words[1], NULL, 10) / sizeof(uint64_t) / kStreams;
  uint64_t* buffer = malloc(kStreams * length * sizeof *buffer);
  if (!buffer) return 1;
  memset(buffer, 1, kStreams * length * sizeof *buffer);
  double least = 1e9;
  uint64_t sum = 0;
  for (int pass = 0; pass < kPasses; ++pass) {
    const double start = omp_get_wtime();
#pragma omp parallel for reduction(+ : sum)
    for (size_t i = 0; i < length; ++i) {
      for (size_t stream = 0; stream < kStreams; ++stream) sum += buffer[stream * length + i];
    }
    const double seconds = omp_get_wtime() - start;
    if (seconds < least) least = seconds;
  }
  printf("%.0f\n", (double)(kStreams * length * sizeof *buffer) / least);
  free(buffer);
  return sum == 0;
}
