// How Quantizer measures a model's answers, and what it does to keep them.
#include "tests/engine/quantize/quantizing.h"

namespace twinfer::test {
namespace {

using Verdict = QuantizationReport::Verdict;

constexpr int64_t kVocabulary = 4096;

std::string reason_of(const QuantizedModel& quantized, Name node) {
  return std::ranges::find(quantized.report.layers, node, &QuantizationReport::Layer::node)->reason;
}

/// As after a decoder's last norm, one channel is massive and constant. It adds the same to every
/// logit, which hides the others' errors from their ratio of signal to noise.
struct Decoder {
  explicit Decoder(int64_t classes) {
    std::vector<float> offsets(64);
    offsets[0] = 300;
    Numbers weights = Array::random({64, classes}, 7).numbers();
    std::fill_n(weights.begin(), classes, 1);
    body = model.op("MatMul", {model.input({16, 64}), model.weights({64, 64}, -0.2F, 0.2F)});
    const Name hidden =
        model.op("Add", {model.op("Tanh", {body}), model.constant(Array::floats({64}, offsets))});
    head = model.output(model.op(
        "MatMul",
        {hidden, model.constant(Array::of(ElementType::float32, {64, classes}, weights))}));
  }

  Model model;
  std::string body, head;
};

TEST(Answers, ScoresAreMeasuredAsProbabilities) {
  const Decoder decoder(10);
  const QuantizedModel quantized =
      calibrated(decoder.model, 0).quantize({.mode = Mode::dynamic_int8});
  EXPECT_EQ(quantized.report.verdict, Verdict::unmeasured);
  EXPECT_TRUE(quantized.report.summary.starts_with("nothing was measured"));
  EXPECT_TRUE(quantized.report.outputs.empty());
  EXPECT_FALSE(quantized.report.speed);

  const QuantizedModel measured =
      calibrated(decoder.model, 4).quantize({.widen = false, .allow_poor = true});
  double divergence = 0;
  double agreements = 0;
  for (uint32_t seed = 0; seed < 4; ++seed) {
    const Numbers expected = output_of(decoder.model.bytes(), feeds_of(decoder.model, seed));
    const Numbers actual = output_of(measured.bytes, feeds_of(decoder.model, seed));
    for (size_t first = 0; first < expected.size(); first += 10) {
      const std::span a(&expected[first], 10);
      const std::span b(&actual[first], 10);
      const auto share = [](std::span<const double> row, size_t i) {
        double total = 0;
        for (const double logit : row) total += std::exp(logit - row[i]);
        return 1 / total;
      };
      for (size_t i = 0; i < 10; ++i)
        divergence += share(a, i) * std::log(share(a, i) / share(b, i));
      agreements +=
          std::ranges::max_element(a) - a.begin() == std::ranges::max_element(b) - b.begin();
    }
  }
  const QuantizationReport::Output& output = measured.report.outputs.at(0);
  EXPECT_EQ(output.name, decoder.head);
  EXPECT_NEAR(output.kl_divergence.value(), divergence / 64, 0.02 * divergence / 64);
  EXPECT_EQ(output.top1_agreement, agreements / 64);
  EXPECT_EQ(measured.report.measured_samples, 4U);
  EXPECT_TRUE(measured.report.speed);
}

TEST(Answers, APoorResultIsRefusedUnlessAllowed) {
  const Decoder decoder(10);
  const Quantizer quantizer = calibrated(decoder.model);
  EXPECT_ERROR(quantizer.quantize({.mode = Mode::weights_4bit, .widen = false}),
               "the result is poor: the model loses its answers");
  EXPECT_ERROR(quantizer.load({.mode = Mode::weights_4bit, .widen = false}), "the result is poor");
  const QuantizationReport poor =
      quantizer.quantize({.mode = Mode::weights_4bit, .widen = false, .allow_poor = true}).report;
  EXPECT_EQ(poor.verdict, Verdict::poor);
  EXPECT_GT(poor.output_snr_db.value(), 35);

  const QuantizedModel kept = quantizer.quantize({Mode::weights_4bit});
  EXPECT_EQ(kept.report.verdict, Verdict::good);
  EXPECT_EQ(forms_of(kept)[decoder.head], "8-bit weights");
  EXPECT_EQ(reason_of(kept, decoder.head), "the error budget needs it");
  EXPECT_EQ(forms_of(kept)[decoder.body], "4-bit weights");
}

TEST(Answers, AVocabularysHeadIsProtectedWithoutSamples) {
  const Decoder decoder(kVocabulary);
  const Quantizer quantizer = calibrated(decoder.model, 0);
  for (const Mode mode : {Mode::dynamic_int8, Mode::weights_4bit}) {
    const QuantizedModel quantized = quantizer.quantize({mode});
    EXPECT_EQ(reason_of(quantized, decoder.head), "it gives the scores");
    EXPECT_GT(
        snr_of(quantized, decoder.model, kUnseen, 1),
        snr_of(quantizer.quantize({.mode = mode, .widen = false}), decoder.model, kUnseen, 1) + 10);
  }
}

TEST(Answers, GatesAndLogarithmsAreProtectedWithoutSamples) {
  Model model;
  const Name x = model.input({4, 256});
  const auto dense = [&](Name input) {
    return model.op("MatMul", {input, model.weights({256, 256})});
  };
  const Name gate = dense(x);
  const Name swish = model.op("Mul", {gate, model.op("Sigmoid", {gate})});
  const Name plain = model.output(dense(swish));
  const Name gated = model.output(dense(model.op("Mul", {swish, dense(x)})));
  const Name bank = model.op("MatMul", {model.op("Abs", {x}), model.weights({256, 4}, 0, 1)});
  model.output(model.op("Log", {model.op("Add", {bank, model.scalar(1e-6F)})}));
  auto forms = forms_of(calibrated(model, 0).quantize());
  EXPECT_EQ(forms[std::string(plain)], "dynamic int8");
  EXPECT_EQ(forms[std::string(gated)], "int8 weights");
  EXPECT_EQ(forms[std::string(bank)], "float");
}

/// Its scores are the difference of two nearly equal channels.
struct Detector {
  Detector() {
    const Name x = model.input({64, 2});
    boxes = model.op("MatMul", {x, model.constant(Array::floats({2, 2}, {300, 100, -100, 300}))});
    const Name near = model.op("Add", {model.op("Mul", {x, model.scalar(0.002F)}),
                                       model.op("ReduceMax", {x, model.integers({1})})});
    frail = model.op("MatMul", {near, model.constant(Array::floats({2, 1}, {100, -100}))});
    scores = model.op("Tanh", {frail});
  }

  Model model;
  std::string boxes, frail, scores;
};

TEST(Answers, BoxesInPixelsHideNoRuinedScores) {
  for (const bool is_joined : {false, true}) {
    Detector detector;
    Model& model = detector.model;
    if (is_joined) {
      model.output(model.op(
          "Transpose", {model.op("Concat", {detector.boxes, detector.scores}, {{"axis", 1}})}));
    } else {
      model.output(detector.boxes);
      model.output(detector.scores);
    }
    const Quantizer quantizer = calibrated(model);
    const QuantizedModel ruined = quantizer.quantize({.widen = false, .allow_poor = true});
    EXPECT_GT(snr_of(ruined, model), 35);
    EXPECT_EQ(ruined.report.verdict, Verdict::poor);
    EXPECT_LT(ruined.report.outputs.back().snr_db, 10);

    const QuantizedModel kept = quantizer.quantize();
    EXPECT_EQ(kept.report.verdict, Verdict::good);
    EXPECT_EQ(forms_of(kept)[detector.boxes], "dynamic int8");
    EXPECT_EQ(forms_of(kept)[detector.frail], "int8 weights");
  }
}

TEST(Answers, AChoiceIsMeasuredWhereItIsMade) {
  // Among so many close scores, any error changes the order.
  Model model;
  const Name x = model.input({500, 16});
  const Name scores = model.op("Sigmoid", {model.op("MatMul", {x, model.weights({16, 1})})});
  const Name best = model.op("TopK", {scores, model.integers({100})}, {{"axis", 0}}, 2)[1];
  const Name boxes =
      model.output(model.op("Gather", {model.op("MatMul", {x, model.weights({16, 1})}), best}));
  const QuantizedModel quantized = calibrated(model).quantize();
  EXPECT_LT(snr_of(quantized, model), 15);
  EXPECT_EQ(quantized.report.verdict, Verdict::good);
  for (const auto& layer : quantized.report.layers) EXPECT_EQ(layer.form, "dynamic int8");
  ASSERT_EQ(quantized.report.outputs.size(), 2U);
  EXPECT_EQ(quantized.report.outputs[0].name, boxes);
  EXPECT_EQ(quantized.report.outputs[1].name, std::string(scores) + ", before TopK");
}

TEST(Answers, ASoundIsMeasuredWithoutItsPhase) {
  // A tone, whose phase the slightest error in one layer turns by radians.
  Model model;
  const Name x = model.input({1, 1, 16});
  const Name phase = model.op("MatMul", {x, model.weights({16, 1}, -1000, 1000)});
  const Name level =
      model.op("ConvTranspose", {model.op("Abs", {x}), model.weights({1, 1, 256}, 1, 1)},
               {{"strides", {256}}});
  const Name times = model.op("Range", {model.scalar(0), model.scalar(4096), model.scalar(1)});
  model.output(model.op("Mul", {level, model.op("Sin", {model.op("Add", {times, phase})})}));
  const QuantizedModel quantized = calibrated(model).quantize({.widen = false});
  EXPECT_LT(snr_of(quantized, model), 5);
  EXPECT_GT(quantized.report.output_snr_db.value(), 25);
}

TEST(Answers, LaterColumnsMakeUpForEarlierErrors) {
  // 104 channels, which end in part of a block, and are mixtures of only 8.
  Model model;
  const Name mixed = model.op("MatMul", {model.input({64, 8}), model.weights({8, 104})});
  model.output(model.op("MatMul", {model.op("Tanh", {model.op("Mul", {mixed, model.scalar(0.1F)})}),
                                   model.weights({104, 40})}));
  const Quantizer quantizer = calibrated(model);
  QuantizeOptions options{
      .mode = Mode::weights_4bit, .float_nodes = {std::string(mixed)}, .widen = false};
  const QuantizedModel fitted = quantizer.quantize(options);
  EXPECT_EQ(fitted.report.measured_samples, 4U);
  for (SessionOptions target : every_kernel_table()) {
    target.threads = 3;
    if (target.reproducible) {
      EXPECT_EQ(calibrated(model, 16, target).quantize(options).bytes, fitted.bytes);
    }
  }
  options.profiles = {quantizer.profile()};
  EXPECT_GT(snr_of(fitted, model), snr_of(calibrated(model, 0).quantize(options), model) + 8);
}

TEST(Answers, BranchesAndATiedTableShareOneCopy) {
  Model model;
  const Name x = model.input({3, 64});
  const Name table = model.weights({kVocabulary, 64});
  const Name matrix = model.weights({64, 64}, -0.1F, 0.1F);
  const Name ids = model.op("ArgMax", {x}, {{"axis", 1}, {"keepdims", 0}});
  const auto branch = [&](const char* activation) {
    Model graph = model.subgraph();
    const Name hidden =
        graph.op("MatMul", {graph.op(activation, {graph.op("Gather", {table, ids})}), matrix});
    graph.output(graph.op("MatMul", {hidden, graph.op("Transpose", {table})}));
    return graph;
  };
  const Name is_high =
      model.op("Greater", {model.op("ReduceSum", {x}, {{"keepdims", 0}}), model.scalar(0)});
  model.output(model.op("If", {is_high},
                        {{"then_branch", branch("Tanh")}, {"else_branch", branch("Relu")}}));
  for (const Mode mode : {Mode::dynamic_int8, Mode::weights_4bit}) {
    const QuantizedModel quantized = calibrated(model).quantize({mode});
    EXPECT_LT(quantized.bytes.size() * 100, model.bytes().size() * 29);
    EXPECT_EQ(quantized.report.layers.size(), 6U);
    EXPECT_TRUE(quantized.report.outputs.at(0).kl_divergence);
    EXPECT_GT(snr_of(quantized, model), 18);
  }
}

}  // namespace
}  // namespace twinfer::test
