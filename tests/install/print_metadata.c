#include <stdio.h>
#include <twinfer.h>

static void print(void* file, const char* key, const char* value, size_t size) {
  fprintf(file, "%s: %s (%zu)\n", key, value, size);
}

int main(int argc, char** argv) {
  twinfer_backend backend;
  twinfer_graph graph;
  const twinfer_model model = {.struct_size = sizeof model, .path = argv[argc - 1]};
  return twinfer_backend_open(NULL, &backend) || twinfer_graph_load(backend, &model, NULL, &graph) ||
         twinfer_graph_get_metadata(graph, print, stdout);
}
