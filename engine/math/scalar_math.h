// The engine's own elementary functions, because libm's bits differ between targets. They use only
// IEEE operations, and are accurate enough that a result rounded to float32 is within 1 ULP.
#pragma once

namespace twinfer::engine::math {

double exp(double x);
/// exp(x) - 1, without cancellation near zero.
double expm1(double x);
double log(double x);
/// log(1 + x), without cancellation near zero.
double log1p(double x);
double pow(double x, double y);
double tanh(double x);
double erf(double x);
double erfc(double x);
double sin(double x);
double cos(double x);
double tan(double x);
double asin(double x);
double acos(double x);
double atan(double x);
double sinh(double x);
double cosh(double x);
double asinh(double x);
double acosh(double x);
double atanh(double x);

}  // namespace twinfer::engine::math
