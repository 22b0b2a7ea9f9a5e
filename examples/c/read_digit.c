// Reads a handwritten digit through the C API. Usage: read_digit examples/digits/digits.onnx
#include <stdio.h>
#include <stdlib.h>
#include <twinfer.h>

static void check(twinfer_status status) {
  if (status == TWINFER_OK) return;
  fprintf(stderr, "%s: %s\n", twinfer_status_name(status), twinfer_last_error());
  exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: read_digit DIGITS.onnx\n");
    return EXIT_FAILURE;
  }

  twinfer_backend backend;
  check(twinfer_backend_open("cpu", &backend));
  const twinfer_model model = {.struct_size = sizeof model, .path = argv[1]};
  const twinfer_graph_options options = {.struct_size = sizeof options,
                                         .flags = TWINFER_GRAPH_HOST_MANAGED};
  twinfer_graph graph;
  check(twinfer_graph_load(backend, &model, &options, &graph));

  const char* drawing =
      " ###    "
      " ####   "
      "    #   "
      "    #   "
      "   ##   "
      "   #    "
      "  ##### "
      " ###### ";
  float pixels[64];
  for (int i = 0; i < 64; ++i) pixels[i] = drawing[i] == '#';
  const twinfer_tensor image = {.struct_size = sizeof image,
                                .name = "image",
                                .type = TWINFER_FLOAT32,
                                .rank = 4,
                                .shape = (const int64_t[]){1, 1, 8, 8},
                                .data = pixels,
                                .byte_count = sizeof pixels};

  // The request lists no outputs, so its event holds them.
  const twinfer_request request = {
      .struct_size = sizeof request, .inputs = &image, .input_count = 1};
  twinfer_event event;
  check(twinfer_graph_submit(graph, &request, &event));
  check(twinfer_event_wait(event, TWINFER_FOREVER));
  twinfer_tensor output = {.struct_size = sizeof output};
  check(twinfer_event_get_output(event, "probabilities", &output));

  const float* probabilities = output.data;
  int digit = 0;
  for (int i = 1; i < output.shape[1]; ++i) {
    if (probabilities[i] > probabilities[digit]) digit = i;
  }
  printf("It is a %d, with probability %.3f\n", digit, probabilities[digit]);

  check(twinfer_event_release(event));
  check(twinfer_graph_release(graph));
  check(twinfer_backend_release(backend));
  return digit == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
