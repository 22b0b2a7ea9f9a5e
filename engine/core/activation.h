#pragma once

namespace twinfer::engine {

/// `scale * f(x) + shift`, where f is a function that a kernel can apply as it writes its result.
struct Activation {
  enum class Kind {
    identity,
    clamp,         // To [alpha, beta].
    leaky_relu,    // Slope alpha.
    hard_sigmoid,  // clamp(alpha x + beta, 0, 1)
    hard_swish,    // x clamp(alpha x + beta, 0, 1)
    sigmoid,
    swish,  // x sigmoid(alpha x)
    tanh,
    gelu,
    gelu_tanh,
    erf,
    exp,
  };

  Kind kind = Kind::identity;
  float alpha = 0;
  float beta = 0;
  float scale = 1;
  float shift = -0.F;  // Unlike +0, it leaves every number as it is.
};

}  // namespace twinfer::engine
