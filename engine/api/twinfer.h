// The public C++ API. A call that fails throws twinfer::Error and leaves its objects usable.
// Every class is safe from any thread, but one Bindings or Tensor must not be changed by one thread
// while another uses it.
#pragma once

#include "engine/api/bindings.h"
#include "engine/api/host_manager.h"
#include "engine/api/quantization.h"
#include "engine/api/runtime.h"
#include "engine/api/session.h"
#include "engine/api/tensor.h"
