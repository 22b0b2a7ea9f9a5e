// twinfer's C API, for C99 and later. Every function is safe from any thread.
//
// Zero a struct, set its `struct_size` to its sizeof, and fill in what you need: zero is each
// member's default. Later releases only add members at the end. Nothing that a call is given is
// used after it returns, except the elements of a submitted request's tensors.
#ifndef TWINFER_H
#define TWINFER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using)

// Statuses

typedef int32_t twinfer_status;
enum {
  TWINFER_OK = 0,
  TWINFER_PENDING = 1,           // The event has not fired yet.
  TWINFER_INVALID_HANDLE = 2,    // It is null, released, of another kind, or was never given out.
  TWINFER_INVALID_ARGUMENT = 3,  // An option or a call is wrong.
  TWINFER_INVALID_MODEL = 4,     // The file is not a well-formed ONNX model.
  TWINFER_UNSUPPORTED = 5,       // The model or the call needs something that this release lacks.
  TWINFER_INVALID_INPUT = 6,     // The tensors of a request do not fit the model.
  TWINFER_IO = 7,                // A file cannot be read, or the weight reader failed.
  TWINFER_LIMIT_EXCEEDED = 8,    // A stated limit on size or rank.
  TWINFER_OUT_OF_MEMORY = 9,
  TWINFER_CANCELLED = 10,
  TWINFER_QUEUE_FULL = 11,
  TWINFER_BUSY = 12,   // The graph still has requests outstanding.
  TWINFER_FAILED = 13  // Anything else, such as a callback that throws.
};

/// Such as "queue_full", or "unknown". The text is static.
const char* twinfer_status_name(twinfer_status status);

/// Why this thread's last call that did not give TWINFER_OK did not: one line, cut short at 2,047
/// bytes. The next such call on this thread overwrites it. Never null.
const char* twinfer_last_error(void);

// Handles. An id of zero is null, and is what a call that fails to make one leaves. No id is given
// out twice. They may be released in any order.

typedef struct twinfer_backend {
  uint64_t id;
} twinfer_backend;

typedef struct twinfer_graph {
  uint64_t id;
} twinfer_graph;

typedef struct twinfer_event {
  uint64_t id;
} twinfer_event;

// Tensors and models

/// Numbered as ONNX numbers them.
typedef int32_t twinfer_type;
enum {
  TWINFER_FLOAT32 = 1,
  TWINFER_UINT8 = 2,
  TWINFER_INT8 = 3,
  TWINFER_UINT16 = 4,
  TWINFER_INT16 = 5,
  TWINFER_INT32 = 6,
  TWINFER_INT64 = 7,
  TWINFER_BOOL = 9,
  TWINFER_FLOAT16 = 10,
  TWINFER_FLOAT64 = 11,
  TWINFER_UINT32 = 12,
  TWINFER_UINT64 = 13,
  TWINFER_BFLOAT16 = 16,
  TWINFER_FLOAT8E4M3FN = 17,
  TWINFER_FLOAT8E4M3FNUZ = 18,
  TWINFER_FLOAT8E5M2 = 19,
  TWINFER_FLOAT8E5M2FNUZ = 20,
  TWINFER_UINT4 = 21,  // Two to a byte, the first in the low bits.
  TWINFER_INT4 = 22,
  TWINFER_FLOAT4E2M1 = 23,
  TWINFER_FLOAT8E8M0 = 24,
  TWINFER_UINT2 = 25,  // Four to a byte.
  TWINFER_INT2 = 26
};

/// A named, dense, row-major array. The elements of one array of these have one `struct_size`.
typedef struct twinfer_tensor {
  size_t struct_size;
  const char* name;
  twinfer_type type;
  uint32_t rank;
  const int64_t* shape;
  /// Aligned to an element. An input's or a weight's are only read.
  void* data;
  /// Exactly what the type and shape take.
  size_t byte_count;
} twinfer_tensor;

/// Fills `into` with a weight's elements, and returns zero. Anything else fails the load. It is
/// called on the loading thread, for one weight at a time, and maybe again for the same one.
typedef int (*twinfer_read_weight)(void* context, const char* name, void* into, size_t byte_count);

/// An ONNX model, or a prepared one. Give either `path` or `bytes`.
typedef struct twinfer_model {
  size_t struct_size;
  const char* path;
  const void* bytes;
  size_t byte_count;
  /// Values for initializers, or for inputs, which then become constants.
  const twinfer_tensor* weights;
  size_t weight_count;
  /// Supplies the weights whose `data` is null.
  twinfer_read_weight read_weight;
  void* read_weight_context;
} twinfer_model;

// Backends

/// Opens "cpu", which null also means, or "reference". All handles of one name share one host
/// manager, which goes with the last of them and of their graphs and events.
twinfer_status twinfer_backend_open(const char* name, twinfer_backend* backend);
twinfer_status twinfer_backend_release(twinfer_backend backend);

/// Sets how many of the host manager's requests run at once (up to 256; zero takes one for each
/// core, as at first), and how many more may wait (1,024 at first).
twinfer_status twinfer_backend_set_limits(twinfer_backend backend, size_t max_active,
                                          size_t max_queued);

typedef struct twinfer_counters {
  size_t struct_size;
  // Now.
  uint64_t graphs;
  uint64_t queued;
  uint64_t active;
  // So far. Each accepted request ends as one of the last three.
  uint64_t refused;
  uint64_t accepted;
  uint64_t succeeded;
  uint64_t failed;
  uint64_t cancelled;
} twinfer_counters;

/// The host manager's. Inline graphs do not count.
twinfer_status twinfer_backend_get_counters(twinfer_backend backend, twinfer_counters* counters);

/// `op` is an operator's name, or "input", "output" or "initializer".
typedef void (*twinfer_report_node)(void* context, const char* name, const char* op,
                                    const char* reason);

/// Gives TWINFER_UNSUPPORTED if the model cannot run, after a call to `report`, which may be null,
/// for each part that is the cause. It needs no weights.
twinfer_status twinfer_backend_check(twinfer_backend backend, const twinfer_model* model,
                                     twinfer_report_node report, void* context);

// Graphs

enum {
  /// Requests go through the host manager's queue. Otherwise each runs on its caller's thread.
  TWINFER_GRAPH_HOST_MANAGED = 1,
  /// Use unfused arithmetic, whose bits are the same on every target.
  TWINFER_GRAPH_REPRODUCIBLE = 2,
  /// No request may override the initializers that the file lists as inputs, which saves a second
  /// copy of the weights.
  TWINFER_GRAPH_FIXED_INITIALIZERS = 4,
  /// 3x3 convolutions keep their weights at the file's size, and run slower. It changes the
  /// rounding.
  TWINFER_GRAPH_NO_WINOGRAD = 8,
  /// Multiply in float16. It is fast from ARMv8.2 on, and gives the same bits slowly elsewhere.
  TWINFER_GRAPH_HALF = 16
};

typedef struct twinfer_graph_options {
  size_t struct_size;
  uint32_t flags;
  /// For one request, up to 256. Zero takes one for each core.
  int32_t threads;
  /// Above zero, memory is planned at load for inputs whose free dimensions have this size.
  int64_t max_sequence_length;
  /// For that plan, the size of a free first dimension that is not the only one. Zero takes 1.
  int64_t max_batch_size;
  /// Past one of these, loading or a request fails with TWINFER_LIMIT_EXCEEDED. Zero is no limit.
  /// The first is in bytes. The second is for loading, and for each request.
  uint64_t memory_limit;
  int64_t time_limit_ms;
  /// With a seed, the random operators of the graph's nth request draw the same numbers everywhere.
  /// Zero is none, but TWINFER_GRAPH_REPRODUCIBLE takes it as a seed.
  uint64_t seed;
} twinfer_graph_options;

/// `options` may be null.
twinfer_status twinfer_graph_load(twinfer_backend backend, const twinfer_model* model,
                                  const twinfer_graph_options* options, twinfer_graph* graph);

/// While a host-managed graph has requests outstanding, it gives TWINFER_BUSY and stays valid.
twinfer_status twinfer_graph_release(twinfer_graph graph);

/// An input or output as the file declares it. What it points to lives as long as the graph.
typedef struct twinfer_description {
  size_t struct_size;
  const char* name;
  twinfer_type type;
  /// Or -1, if the file declares none.
  int32_t rank;
  /// Has -1 for a size that may differ from run to run.
  const int64_t* shape;
  /// Such as "batch", or "".
  const char* const* dimension_names;
} twinfer_description;

/// The inputs that a request needs, and the outputs. Either pointer may be null.
twinfer_status twinfer_graph_get_counts(twinfer_graph graph, size_t* inputs, size_t* outputs);
twinfer_status twinfer_graph_get_input(twinfer_graph graph, size_t index,
                                       twinfer_description* description);
twinfer_status twinfer_graph_get_output(twinfer_graph graph, size_t index,
                                        twinfer_description* description);

/// `value` ends with a null byte, which `value_size` does not count.
typedef void (*twinfer_report_property)(void* context, const char* key, const char* value,
                                        size_t value_size);

/// Calls `report` for each property of the model's metadata, in the file's order.
twinfer_status twinfer_graph_get_metadata(twinfer_graph graph, twinfer_report_property report,
                                          void* context);

// Requests and events

enum {
  /// Record each node's time and thread, for twinfer_event_get_trace.
  TWINFER_REQUEST_TRACE = 1
};

typedef struct twinfer_request {
  size_t struct_size;
  /// Read in place: every input, and any initializers to override.
  const twinfer_tensor* inputs;
  size_t input_count;
  /// The outputs to compute, and where to write them. After a failure their elements are undefined.
  const twinfer_tensor* outputs;
  size_t output_count;
  uint32_t flags;
  /// In the host manager's queue, higher goes first.
  int32_t priority;
} twinfer_request;

/// Runs a request, and waits. It has no event, so it needs a buffer for each output that it lists,
/// and cannot be traced.
twinfer_status twinfer_graph_run(twinfer_graph graph, const twinfer_request* request);

/// Queues a request or, for an inline graph, runs it at once. The event has the run's status. Leave
/// the tensors' elements alone until it fires or is released.
///
/// An output whose `data` is null needs only a name, and the event holds it. A request that lists
/// no outputs gets all of them in that way.
twinfer_status twinfer_graph_submit(twinfer_graph graph, const twinfer_request* request,
                                    twinfer_event* event);

#define TWINFER_FOREVER (-1.0)

/// Gives the run's status, with its message in twinfer_last_error, or TWINFER_PENDING if the time
/// runs out first. Zero polls, and a negative time has no end. It may be called again.
twinfer_status twinfer_event_wait(twinfer_event event, double milliseconds);

/// Asks the run to stop. Unless it ends first, its status is TWINFER_CANCELLED.
twinfer_status twinfer_event_cancel(twinfer_event event);

/// Waits, and gives the run's status and one of its outputs. What `tensor` then points to lives as
/// long as the event, unless it is the caller's own buffer.
twinfer_status twinfer_event_get_output(twinfer_event event, const char* name,
                                        twinfer_tensor* tensor);

/// Waits, and gives Chrome trace JSON of the nodes that ran. It lives as long as the event.
twinfer_status twinfer_event_get_trace(twinfer_event event, const char** json);

/// Cancels a run that has not ended, and waits until it has, so its buffers can then be freed.
twinfer_status twinfer_event_release(twinfer_event event);

// NOLINTEND(modernize-use-using)
#ifdef __cplusplus
}
#endif

#endif  // TWINFER_H
