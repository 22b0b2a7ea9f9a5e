// Quantizer, through the public API. tests/engine/quantize/files checks its files with ONNX's own
// tools.
#include "tests/engine/quantize/quantizing.h"

namespace twinfer::test {
namespace {

Name conv(Model& model, Name x, int64_t from, int64_t to) {
  return model.op("Conv", {x, model.weights({to, from, 3, 3}, -0.2F, 0.2F), model.weights({to})},
                  {{"pads", {1, 1, 1, 1}}});
}

struct Network {
  Network() {
    const Name x = model.input({2, 3, 8, 8}, Declared::rank);
    first = conv(model, x, 3, 8);
    norm = model.op("BatchNormalization", {first, model.weights({8}, 0.5F, 2), model.weights({8}),
                                           model.weights({8}), model.weights({8}, 0.5F, 2)});
    const Name pooled = model.op("MaxPool", {model.op("Relu", {norm})},
                                 {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}});
    second = conv(model, pooled, 8, 8);
    const Name sum = model.op("Relu", {model.op("Add", {second, pooled})});
    const Name features = model.op("Flatten", {conv(model, sum, 8, 4)});
    dense = model.op("Gemm", {features, model.weights({10, 64}), model.weights({1, 10})},
                     {{"transB", 1}, {"alpha", 0.5F}, {"beta", 2.F}});
    model.output(dense);
  }

  Model model;
  std::string first, norm, second, dense;
};

TEST(Quantizer, EverySchemaAndCalibrationIsAccurate) {
  const Network network;
  const Quantizer quantizer = calibrated(network.model);
  for (const Mode mode : {Mode::automatic, Mode::static_int8}) {
    for (const Schema schema : {Schema::asymmetric, Schema::symmetric, Schema::symmetric_with_uint8,
                                Schema::power_of_two}) {
      for (const Calibration calibration :
           {Calibration::least_squared_error, Calibration::min_max, Calibration::kl_divergence}) {
        EXPECT_GT(snr_of(quantizer.quantize({mode, schema, calibration}), network.model), 28)
            << static_cast<int>(mode) << static_cast<int>(schema) << static_cast<int>(calibration);
      }
    }
  }
}

TEST(Quantizer, ActivationsStayIn8BitsBetweenLayers) {
  const Network network;
  EXPECT_EQ(operators_of(calibrated(network.model).quantize({Mode::static_int8})),
            "Q DQ Conv Relu Q DQ MaxPool Q DQ Conv Q DQ Add Relu Q DQ Conv Q DQ Flatten Q DQ Gemm");
}

TEST(Quantizer, PowerOfTwoHasNoOtherScale) {
  const Network network;
  const onnx::GraphProto graph =
      graph_of(calibrated(network.model).quantize({Mode::static_int8, Schema::power_of_two}));
  size_t scales = 0;
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    if (tensor.data_type() != onnx::TensorProto::FLOAT) continue;
    const Array array{
        ElementType::float32, {tensor.dims().begin(), tensor.dims().end()}, tensor.raw_data()};
    for (const double scale : array.numbers()) {
      int exponent = 0;
      EXPECT_EQ(std::frexp(scale, &exponent), 0.5) << tensor.name();
      ++scales;
    }
  }
  EXPECT_GT(scales, 30U);
}

TEST(Quantizer, BytesDependOnNoTargetAndOnNothingOutsideTheProfile) {
  const Network network;
  const Quantizer quantizer = calibrated(network.model);
  const std::string text = quantizer.profile().text();
  const std::vector<std::byte> bytes = quantizer.quantize().bytes;
  for (SessionOptions options : every_kernel_table()) {
    if (!options.reproducible) continue;
    options.threads = 3;
    EXPECT_EQ(calibrated(network.model, 16, options).profile().text(), text);
  }

  std::string as_saved = "\xef\xbb\xbf";
  for (const char character : text)
    as_saved += character == '\n' ? " \r\n" : std::string{character};
  const Profile profile = Profile::parse(as_saved);
  EXPECT_EQ(profile.text(), text);
  EXPECT_EQ(profile.sample_count(), 16U);
  EXPECT_EQ(calibrated(network.model, 0).quantize({.profiles = {profile}}).bytes, bytes);
}

TEST(Quantizer, QuantizeModeFindsItsProfileByTheHash) {
  const Network network;
  Network other;
  other.model.proto().mutable_graph()->mutable_initializer(0)->mutable_raw_data()->front() ^= 1;
  const Quantizer source = calibrated(network.model);
  const Profile foreign = calibrated(other.model).profile();
  const Quantizer quantizer = calibrated(network.model, 0);

  const Session session = quantizer.load({.profiles = {foreign, source.profile()}});
  EXPECT_EQ(run(session, network.model.feeds())[0].numbers(),
            output_of(source.quantize().bytes, network.model.feeds()));
  EXPECT_ERROR(quantizer.load({.profiles = {foreign}}),
               "the profile is of another model: it has the hash " + foreign.model_hash());
}

TEST(Quantizer, EqualizingSavesQuietChannels) {
  // Four channels are 100 times as loud as the other four, and matter no more.
  for (const char* activation : {"Relu", "Softplus"}) {
    Model model;
    const std::vector<float> loudness{100, 1, 100, 1, 100, 1, 100, 1};
    Name x = model.op(activation, {conv(model, model.input({1, 3, 8, 8}), 3, 8)});
    const Name scales = model.constant(Array::floats({8, 1, 1}, loudness));
    if (activation == std::string_view("Relu")) {
      x = model.op("Relu", {model.op("Mul", {conv(model, x, 8, 8), scales})});
    } else {
      x = model.op("Mul", {x, scales});
    }
    x = model.op("Conv", {x, model.weights({8, 1, 3, 3})}, {{"group", 8}});
    model.output(model.op("Div", {x, scales}));
    // The quiet ones would have about 2 steps.
    EXPECT_GT(snr_of(calibrated(model).quantize(), model), 25) << activation;
  }
}

TEST(Quantizer, BiasMakesUpForTheMeanErrorOfTheWeights) {
  // Inputs near 10, and weights that all round down by 0.4 of a step.
  std::vector<float> weights(64, 0.4F / 127);
  weights[0] = 1;
  Model model;
  const Name x = model.op("Add", {model.input({16, 64}), model.scalar(10)});
  model.output(model.op("Gemm", {x, model.constant(Array::floats({64, 1}, weights)),
                                 model.constant(Array::floats({1}, {0}))}));
  EXPECT_LT(snr_of(calibrated(model, 0).quantize(), model), 17);
  EXPECT_GT(snr_of(calibrated(model).quantize(), model), 45);
}

TEST(Quantizer, ADynamicRowDoesNotDependOnItsBatch) {
  Model model;
  const Name x = model.input({3, 40}, Declared::rank);
  model.output(model.op("MatMul", {x, model.weights({40, 5})}));
  const QuantizedModel quantized = calibrated(model, 0).quantize({Mode::dynamic_int8});
  EXPECT_GT(snr_of(quantized, model), 40);

  Numbers rows = Array::random({40}, 1).numbers();
  const auto output_for = [&](int64_t count) {
    return output_of(quantized.bytes,
                     {{std::string(x), Array::of(ElementType::float32, {count, 40}, rows)}});
  };
  const Numbers alone = output_for(1);
  rows.resize(80, 1e6);
  rows.resize(120, 0);
  const Numbers batch = output_for(3);
  EXPECT_EQ(Numbers(batch.begin(), batch.begin() + 5), alone);
  EXPECT_EQ(Numbers(batch.begin() + 10, batch.end()), Numbers(5));
}

TEST(Quantizer, TablesAndProductsShrinkWithoutSamples) {
  Model model;
  const Name ids = model.input(Array::integers({0, 199, -1, 7}));
  const Name table = model.op("Gather", {model.weights({200, 64}), ids});
  // A depth of 72 ends in part of a block.
  const Name hidden = model.op("MatMul", {table, model.weights({64, 72})});
  model.output(model.op("MatMul", {hidden, model.op("Transpose", {model.weights({100, 72})})}));
  const Quantizer quantizer = calibrated(model, 0);

  const QuantizedModel bytes = quantizer.quantize();
  EXPECT_EQ(forms_of(bytes)[std::string(table)], "int8 weights");
  EXPECT_GT(snr_of(bytes, model), 38);
  EXPECT_EQ(bytes.report.source_bytes, model.bytes().size());
  EXPECT_EQ(bytes.report.quantized_bytes, bytes.bytes.size());
  EXPECT_LT(bytes.bytes.size() * 10, model.bytes().size() * 3);
  EXPECT_FALSE(bytes.report.output_snr_db);

  const QuantizedModel nibbles = quantizer.quantize({.mode = Mode::weights_4bit, .widen = false});
  EXPECT_EQ(operators_of(nibbles), "Cast GatherBlockQuantized MatMulNBits MatMulNBits");
  EXPECT_GT(snr_of(nibbles, model), 18);
  EXPECT_LT(nibbles.bytes.size() * 5, model.bytes().size());
  // Even weights over 16 levels have a ratio of 16 to their errors.
  for (const auto& layer : nibbles.report.layers) EXPECT_NEAR(layer.snr_db, 24, 1.5);
}

TEST(Quantizer, KeepsChosenNodesInFloat) {
  const Network network;
  const Quantizer quantizer = calibrated(network.model);
  // A node that was folded stands for its layer.
  auto forms =
      forms_of(quantizer.quantize({.float_operators = {"Gemm"}, .float_nodes = {network.norm}}));
  EXPECT_EQ(forms[network.first], "float");
  EXPECT_EQ(forms[network.second], "static int8");
  EXPECT_EQ(forms[network.dense], "float");
  EXPECT_GT(snr_of(quantizer.quantize({.float_operators = {"Conv", "Gemm"}}), network.model), 110);
  EXPECT_EQ(operators_of(quantizer.quantize({.float_operators = {"Add", "Gemm"}})),
            "Q DQ Conv Relu Q DQ MaxPool Q DQ Conv Add Relu Q DQ Conv Flatten Gemm");
  EXPECT_ERROR(quantizer.quantize({.float_nodes = {"nope"}}), "no node \"nope\" to keep float");
  EXPECT_ERROR(quantizer.quantize({.float_operators = {"conv"}}), "no operator \"conv\"");
}

TEST(Quantizer, ReportsTheWorstLayerFirstAndSparesItForABudget) {
  // The middle layer takes the difference of two nearly equal channels.
  Model model;
  const auto matrix = [&](const std::vector<float>& numbers) {
    return model.constant(Array::floats({2, 2}, numbers));
  };
  const Name x = model.input({64, 2});
  const Name fine = model.op("MatMul", {x, matrix({1, 0.3F, -0.2F, 1})});
  const Name near = model.op("Add", {model.op("Mul", {fine, model.scalar(0.05F)}),
                                     model.op("ReduceMax", {x, model.integers({1})})});
  const Name frail = model.op("MatMul", {near, matrix({1, -1, -1, 1})});
  model.output(model.op("MatMul", {frail, matrix({1, 0.5F, -0.5F, 2})}));
  const Quantizer quantizer = calibrated(model, 8);

  const QuantizedModel plain = quantizer.quantize({.widen = false, .allow_poor = true});
  EXPECT_EQ(plain.report.layers.at(0).node, frail);
  EXPECT_TRUE(std::ranges::is_sorted(plain.report.layers, {}, &QuantizationReport::Layer::snr_db));
  EXPECT_NEAR(plain.report.output_snr_db.value(), snr_of(plain, model, 0, 8), 0.1);
  EXPECT_LT(snr_of(plain, model), 35);
  EXPECT_EQ(quantizer.quantize({.min_snr_db = 10, .allow_poor = true}).bytes, plain.bytes);

  std::map<std::string, std::pair<size_t, size_t>> stages;
  const QuantizedModel spared = quantizer.quantize(
      {.min_snr_db = 40, .progress = [&](std::string_view stage, size_t done, size_t total) {
         stages[std::string(stage)] = {done, total};
       }});
  EXPECT_GE(snr_of(spared, model, 0, 8), 40);
  for (const auto& layer : spared.report.layers)
    EXPECT_EQ(layer.reason, layer.node == frail ? "the error budget needs it" : "");
  EXPECT_EQ(stages.size(), 6U);
  for (const auto& [stage, last] : stages) EXPECT_EQ(last.first, last.second) << stage;

  EXPECT_ERROR(quantizer.quantize({.min_snr_db = NAN}), "must be a finite number");
  EXPECT_ERROR(calibrated(model, 0).quantize({.min_snr_db = 40}), "budget needs samples");
}

TEST(Quantizer, ConstantTensorsComeOutRight) {
  // Zero weights, and so an activation that is constant, and one that is always zero.
  for (const float level : {0.F, 3.F}) {
    Model model;
    Name x = model.op("Conv", {model.input({1, 2, 4, 4}), model.weights({2, 2, 1, 1}, 0, 0),
                               model.weights({2}, level, level)});
    model.output(model.op("Conv", {model.op("Relu", {x}), model.weights({3, 2, 1, 1}, 1, 1),
                                   model.constant(Array::floats({3}, {0.25F, -1e6F, 0}))}));
    const Numbers output = output_of(calibrated(model).quantize().bytes, model.feeds());
    EXPECT_NEAR(output[0], 2 * level + 0.25, 1e-3);
    EXPECT_NEAR(output[16], 2 * level - 1e6, 3);
    EXPECT_NEAR(output[32], 2 * level, 1e-3);
  }
}

TEST(Quantizer, LeavesInFloatWhatIsNotFinite) {
  Model model;
  const Name x = model.input({4, 2});
  model.output(model.op("MatMul", {x, model.constant(Array::floats({2, 1}, {1, INFINITY}))}));
  model.output(model.op("MatMul", {model.op("Log", {x}), model.weights({2, 1})}));
  const QuantizationReport report = calibrated(model).quantize({Mode::static_int8}).report;
  EXPECT_EQ(report.layers.at(0).reason, "a weight is not finite");
  EXPECT_EQ(report.layers.at(1).reason, "its input is not always finite");
}

TEST(Quantizer, ABadSampleIsNamedAndCountsForNothing) {
  const Network network;
  Quantizer quantizer = calibrated(network.model, 2);
  const std::string before = quantizer.profile().text();
  const std::string x = network.model.feeds()[0].name;
  Numbers with_nan(192);
  with_nan[7] = NAN;

  const auto add = [&](const std::vector<Feed>& feeds, const char* name = "a.npy") {
    quantizer.add_sample(sample_of(feeds, name));
  };
  EXPECT_ERROR(add({{x, Array::of(ElementType::float32, {1, 3, 8, 8}, with_nan)}}),
               "invalid_input: sample \"a.npy\": input \"" + x + "\" has a NaN at element 7");
  EXPECT_ERROR(add({{x, Array::random({3, 8, 8}, 1)}}), "\"a.npy\": input \"" + x + "\" has shape");
  // This one fails only at the last layer.
  EXPECT_ERROR(add({{x, Array::random({1, 3, 6, 6}, 1, 50, 60)}}, ""), "sample 3: node ");
  EXPECT_ERROR(add({}), "is missing");
  EXPECT_ERROR(add({{"y", Array::random({1}, 1)}}), "no input \"y\"");
  EXPECT_ERROR(add({{network.dense, Array::random({1}, 1)}}), "is an output");
  EXPECT_EQ(quantizer.profile().text(), before);
}

TEST(Quantizer, KeepsABoundedNumberOfSamples) {
  Model model;
  model.output(model.op("MatMul", {model.input({1, 4}), model.weights({4, 4})}));
  size_t kept = 0;
  const Quantizer quantizer = calibrated(model, 200);
  static_cast<void>(
      quantizer.quantize({.progress = [&](std::string_view stage, size_t, size_t total) {
        if (stage == "measuring outputs") kept = total;
      }}));
  EXPECT_EQ(kept, 32U);
  EXPECT_EQ(quantizer.profile().sample_count(), 200U);
}

TEST(Quantizer, RefusesWhatItCannotDo) {
  const Network network;
  const Quantizer bare = calibrated(network.model, 0);
  EXPECT_ERROR(bare.profile(), "there are no samples");
  EXPECT_ERROR(bare.quantize(), "(Conv) needs samples or a profile");
  EXPECT_ERROR(bare.quantize({.mode = Mode::weights_4bit, .block_size = 48}), "not 48");
  for (const Mode mode : {Mode::static_int8, Mode::dynamic_int8, Mode::weights_4bit}) {
    const std::vector<std::byte> bytes = calibrated(network.model).quantize({mode}).bytes;
    EXPECT_ERROR(Quantizer::from_bytes(shared_runtime(), bytes), "quantized already");
  }
  const std::vector<std::byte> prepared = shared_runtime().prepare_bytes(network.model.bytes());
  EXPECT_ERROR(Quantizer::from_bytes(shared_runtime(), prepared), "a prepared model");

  Model bare_model;
  bare_model.output(bare_model.op("Relu", {bare_model.input({2})}));
  EXPECT_ERROR(calibrated(bare_model).quantize(), "there is nothing to quantize");
}

TEST(Quantizer, RefusesADamagedProfile) {
  const Network network;
  const Quantizer quantizer = calibrated(network.model, 1);
  const std::string text = quantizer.profile().text();
  const auto with = [&](const std::string& from, const std::string& to) {
    return std::string(text).replace(text.find(from), from.size(), to);
  };
  EXPECT_ERROR(Profile::parse(""), "not a profile");
  EXPECT_ERROR(Profile::parse(with("profile 1", "profile 2")),
               "unsupported: the profile has format 2");
  EXPECT_ERROR(Profile::parse(with("model ", "model 0")), "line 2: a model's hash");
  EXPECT_ERROR(Profile::parse(with("range ", "range nan ")), "line 6: expected a finite number");
  EXPECT_ERROR(Profile::parse(with("zeros ", "zeros 9")), "the bins and zeros add up to");
  EXPECT_ERROR(Profile::parse(with("axis 1\n", "axis 1\n-1e9 0 0 0\n")), "do not fit the value's");
  EXPECT_ERROR(Profile::parse(with("channels ", "channels 99999999")), "damaged at line");
  EXPECT_ERROR(Profile::parse(text + text), "text after its end");
  for (size_t size = 20; size < text.size() - 1; size += size / 4)
    EXPECT_ERROR(Profile::parse(text.substr(0, size)), "damaged at line");

  const std::string x = network.model.feeds()[0].name;
  const Profile renamed = Profile::parse(with("value " + x + "\n", "value a%20b%25\n"));
  EXPECT_NE(renamed.text().find("value a%20b%25\n"), std::string::npos);
  EXPECT_ERROR(quantizer.quantize({.profiles = {renamed}}), "the profile lacks value \"" + x);
}

}  // namespace
}  // namespace twinfer::test
