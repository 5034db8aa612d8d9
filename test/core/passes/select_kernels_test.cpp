#include "core/targets/cpu/select/select_kernels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/ir/text.h"
#include "core/ir/verifier.h"
#include "core/targets/cpu/select/block_images.h"
#include "core/targets/cpu/select/drop_zero_signs.h"
#include "core/targets/cpu/select/move_masks.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::opt {
namespace {

using namespace cpu;
using namespace transforms;
ir::Graph select(const std::string& text) {
  ir::Graph graph = ir::parse(text);
  for (const auto& pass : std::initializer_list<std::function<ir::Graph(ir::Graph)>>{drop_zero_signs, move_masks,
                                                                                     select_kernels, block_images}) {
    const ir::Graph result = pass(graph);
    ir::verify(result);
    graph = remove_dead_code(result);
  }
  return graph;
}

// The ops that compute something, in order. A kernel shows its number of operands, what it fuses, and its result.
std::string outline(const ir::Graph& graph, const ir::Region& region) {
  std::vector<std::string> entries;
  for (const ir::OpId id : region.ops) {
    const ir::Op& op = graph.op(id);
    if (const auto* call = op.as<ir::CustomCall>()) {
      std::string entry = fmt::format("{}/{}", call->target, op.operands.size());
      for (const auto& [name, value] : call->options) {
        if (value != 0 && (name == "activation" || name == "max_pool")) entry += fmt::format(" {}={}", name, value);
      }
      entries.push_back(entry + " " + to_string(call->results[0]));
    } else if (has_body(op.kind)) {
      entries.push_back(fmt::format("{} ({})", name(op.kind), outline(graph, op.body)));
    } else if (!op.as<ir::Constant>() && !op.as<ir::Broadcast>() && !op.as<ir::Reshape>()) {
      entries.emplace_back(name(op.kind));
    }
  }
  return fmt::format("{}", fmt::join(entries, "; "));
}

std::string outline(const std::string& text) {
  const ir::Graph graph = select(text);
  return outline(graph, graph.main);
}

std::string replace(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

const std::string kSame =
    "{size = [3,3], stride = [1,1], pad_low = [1,1], pad_high = [1,1], dilation = [1,1], groups = 1, reversed = true}";
const std::string kHalve =
    "{function = max, size = [2,2], stride = [2,2], pad_low = [0,0], pad_high = [0,0], dilation = [1,1]}";

const std::string kBack = replace(kSame, "}", ", shape = [20,7,20,2]}");

// A convolution %y and things of its shape, followed by `rest`, in which {same}, {halve} and {back} stand for the
// above. The image is as wide as it has channels, so that only the dimension tells a bias from another vector.
std::string after_convolution(const std::string& rest) {
  return R"((%x: f32[20,7,20,2], %w: f32[3,3,20,20], %b: f32[20], %go: i1) {
    %scalar = constant {type = f32, bits = [0]}
    %zero = broadcast %scalar {shape = [20,7,20,2], dims = []}
    %bias = broadcast %b {shape = [20,7,20,2], dims = [2]}
    %y = convolution %x, %w )" +
         kSame + "\n" +
         fmt::format(fmt::runtime(rest), fmt::arg("same", kSame), fmt::arg("halve", kHalve), fmt::arg("back", kBack)) +
         "\n}";
}

TEST(SelectKernelsTest, FusesLayersAndKeepsTheBlockedLayoutBetweenThem) {
  const ir::Graph graph = select(R"((%x: f32[9,8,3,2], %w: f32[3,3,3,20], %b: f32[20], %v: f32[3,3,20,5]) {
    %y = convolution %x, %w {size = [3,3], stride = [1,1], pad_low = [0,1], pad_high = [2,1], dilation = [1,1], groups = 1, reversed = true}
    %bias = broadcast %b {shape = [9,8,20,2], dims = [2]}
    %sum = add %y, %bias
    %scalar = constant {type = f32, bits = [0]}
    %zero = broadcast %scalar {shape = [9,8,20,2], dims = []}
    %relu = max %sum, %zero
    %pool = reduce_window %relu {function = max, size = [2,2], stride = [2,2], pad_low = [0,0], pad_high = [0,0], dilation = [1,1]}
    %z = convolution %pool, %v {size = [3,3], stride = [1,1], pad_low = [2,1], pad_high = [0,0], dilation = [1,1], groups = 1, reversed = false}
    yield %z
  })");
  EXPECT_EQ(ir::print(graph), R"((%0: f32[9,8,3,2], %1: f32[3,3,3,20], %2: f32[20], %3: f32[3,3,20,5]) {
  %4 = custom_call %0, %1, %2 {target = offload_conv3x3, options = {pad_left = 0, pad_right = 2, pad_top = 1, pad_bottom = 1, reverse = 1, activation = 1, max_pool = 1}, results = [f32[16,4,4,2,2]], overwritten = []} : f32[16,4,4,2,2]
  %5 = custom_call %4, %3 {target = offload_conv3x3, options = {pad_left = 2, pad_right = 0, pad_top = 1, pad_bottom = 0, reverse = 0, activation = 0, max_pool = 0}, results = [f32[4,3,5,2]], overwritten = []} : f32[4,3,5,2]
  yield %5
}
)");
}

TEST(SelectKernelsTest, ChoosesAKernelByTheWindowAndTheGroups) {
  const auto convolution = [](const std::string& parameters, const std::string& attributes) {
    return outline(fmt::format("({}) {{\n%y = convolution %x, %w {}\nyield %y\n}}", parameters, attributes));
  };
  const std::string usual = "%x: f32[9,9,8,1], %w: f32[3,3,8,8]";
  EXPECT_EQ(convolution(usual, kSame), "offload_conv3x3/2 f32[9,9,8,1]");
  EXPECT_EQ(convolution(usual, replace(kSame, "stride = [1,1]", "stride = [1,2]")), "offload_conv/2 f32[9,5,8,1]");
  EXPECT_EQ(convolution(usual, replace(kSame, "dilation = [1,1]", "dilation = [2,1]")), "offload_conv/2 f32[7,9,8,1]");
  EXPECT_EQ(convolution(usual, replace(kSame, "pad_high = [1,1]", "pad_high = [1,64]")),
            "offload_conv/2 f32[9,72,8,1]");
  EXPECT_EQ(convolution(usual, replace(kSame, "pad_high = [1,1]", "pad_high = [1,65]")), "convolution");
  EXPECT_EQ(convolution(usual, replace(kSame, "pad_low = [1,1]", "pad_low = [-1,1]")), "convolution");
  EXPECT_EQ(convolution("%x: f64[9,9,8,1], %w: f64[3,3,8,8]", kSame), "convolution");
  EXPECT_EQ(convolution("%x: f32[9,9,0,1], %w: f32[3,3,0,8]", kSame), "convolution");
  EXPECT_EQ(convolution("%x: f32[9,9,8,1], %w: f32[3,5,8,8]", replace(kSame, "[3,3]", "[3,5]")),
            "offload_conv/2 f32[9,7,8,1]");
  EXPECT_EQ(convolution("%x: f32[9,9,8,1], %w: f32[3,5,8,7]", replace(kSame, "[3,3]", "[3,5]")), "convolution");
  const std::string separate = replace(kSame, "groups = 1", "groups = 8");
  EXPECT_EQ(convolution("%x: f32[9,9,8,1], %w: f32[3,3,1,8]", separate), "offload_depthwise_conv/2 f32[9,9,8,1]");
  EXPECT_EQ(convolution("%x: f32[9,9,8,1], %w: f32[3,3,1,16]", separate), "convolution");
  EXPECT_EQ(convolution("%x: f32[9,9,8,1], %w: f32[3,3,4,8]", replace(kSame, "groups = 1", "groups = 2")),
            "convolution");
}

TEST(SelectKernelsTest, FusesAResidualSumInEitherLayout) {
  const auto summed = [](const std::string& other) {
    const std::string wide =
        replace(replace(kSame, "dilation = [1,1]", "dilation = [2,1]"), "low = [1,1]", "low = [3,1]");
    const std::string rest = "%c = convolution %y, %w WIDE\n%s = add " + other + ", %c\n%z = max %s, %zero\nyield %z";
    return outline(replace(after_convolution(rest), "WIDE", wide));
  };
  const std::string first = "offload_conv3x3/2 f32[16,20,7,2,2]; ";
  EXPECT_EQ(summed("%y"), first + "offload_conv/4 activation=1 f32[20,7,20,2]");
  EXPECT_EQ(summed("%x"), first + "offload_conv/4 activation=1 f32[20,7,20,2]");
  EXPECT_EQ(summed("%c"), first + "offload_conv/2 f32[20,7,20,2]; add; max");
}

TEST(SelectKernelsTest, FusesOnlyAVectorAlongTheChannelsAsABias) {
  const auto added = [](const std::string& definition) {
    return outline(after_convolution(definition + "\n%z = add %v, %y\nyield %z"));
  };
  EXPECT_EQ(added("%v = broadcast %b {{shape = [20,7,20,2], dims = [2]}}"), "offload_conv3x3/3 f32[20,7,20,2]");
  EXPECT_EQ(added("%u = broadcast %b {{shape = [140,20,2], dims = [1]}}\n%v = reshape %u {{shape = [20,7,20,2]}}"),
            "offload_conv3x3/3 f32[20,7,20,2]");
  EXPECT_EQ(added("%v = broadcast %b {{shape = [20,7,20,2], dims = [0]}}"), "offload_conv3x3/2 f32[20,7,20,2]; add");
  EXPECT_EQ(added("%v = neg %x"), "offload_conv3x3/2 f32[20,7,20,2]; neg; add");
}

TEST(SelectKernelsTest, TellsTheRectifiersApart) {
  const auto activated = [](const std::string& ops) { return outline(after_convolution(ops + "\nyield %z")); };
  const auto fused = [](int activation) {
    return fmt::format("offload_conv3x3/2 activation={} f32[20,7,20,2]", activation);
  };
  EXPECT_EQ(activated("%z = max %zero, %y"), fused(1));
  EXPECT_EQ(activated("%t = le %y, %zero\n%z = select %t, %zero, %y"), fused(1));
  EXPECT_EQ(activated("%t = lt %y, %zero\n%z = select %t, %zero, %y"), fused(2));
  EXPECT_EQ(activated("%t = lt %zero, %y\n%z = select %t, %y, %zero"), fused(3));

  const std::string plain = "offload_conv3x3/2 f32[20,7,20,2]; ";
  EXPECT_EQ(activated("%t = le %zero, %y\n%z = select %t, %y, %zero"), plain + "le; select");
  EXPECT_EQ(activated("%t = lt %y, %zero\n%z = select %t, %y, %zero"), plain + "lt; select");
  EXPECT_EQ(activated("%z = min %y, %zero"), plain + "min");
  EXPECT_EQ(activated("%z = max %y, %bias"), plain + "max");
  EXPECT_EQ(activated("%c = constant {{type = f32, bits = [-2147483648]}}\n"
                      "%negative_zero = broadcast %c {{shape = [20,7,20,2], dims = []}}\n%z = max %y, %negative_zero"),
            plain + "max");
}

TEST(SelectKernelsTest, FusesOnlyTheUsualPooling) {
  const auto pooled = [](const std::string& attributes) {
    return outline(replace(after_convolution("%z = reduce_window %y HERE\nyield %z"), "HERE", attributes));
  };
  EXPECT_EQ(pooled(kHalve), "offload_conv3x3/2 max_pool=1 f32[10,3,20,2]");
  const std::string unfused = "offload_conv3x3/2 f32[16,20,7,2,2]; offload_pool/1 ";
  EXPECT_EQ(pooled(replace(kHalve, "max", "add")), unfused + "f32[10,3,20,2]");
  EXPECT_EQ(pooled(replace(kHalve, "stride = [2,2]", "stride = [1,1]")), unfused + "f32[19,6,20,2]");
  EXPECT_EQ(pooled(replace(kHalve, "pad_high = [0,0]", "pad_high = [0,1]")), unfused + "f32[10,4,20,2]");
  EXPECT_EQ(pooled(replace(kHalve, "max", "min")), "offload_conv3x3/2 f32[20,7,20,2]; reduce_window");
  EXPECT_EQ(
      outline(after_convolution("%r = reshape %y {{shape = [14,10,20,2]}}\n%z = reduce_window %r {halve}\nyield %z")),
      "offload_conv3x3/2 f32[20,7,20,2]; offload_pool/1 f32[7,5,20,2]");
}

TEST(SelectKernelsTest, StopsFusingAtAValueWithAnotherUser) {
  EXPECT_EQ(outline(after_convolution("%s = add %y, %bias\n%z = max %s, %zero\nyield %z, %s")),
            "offload_conv3x3/3 f32[20,7,20,2]; max");
  EXPECT_EQ(outline(after_convolution("%t = lt %y, %zero\n%z = select %t, %zero, %y\nyield %z, %t")),
            "offload_conv3x3/2 f32[20,7,20,2]; lt; select");
}

TEST(SelectKernelsTest, GivesASumOfTwoKernelsToOnlyOneOfThem) {
  EXPECT_EQ(outline(fmt::format(R"((%x: f32[1,1,8,1], %v: f32[3,3,8,8], %w: f32[3,3,8,8]) {{
    %a = convolution %x, %v {0}
    %b = convolution %x, %w {0}
    %sum = add %a, %b
    yield %sum
  }})",
                                kSame)),
            "offload_conv3x3/2 f32[1,1,8,1]; offload_conv3x3/3 f32[1,1,8,1]");
}

TEST(SelectKernelsTest, KeepsTheBlockedLayoutThroughAnyActivation) {
  EXPECT_EQ(outline(after_convolution(R"(
    %t = lt %y, %zero
    %e = expm1 %y
    %elu = select %t, %e, %y
    %z = convolution %elu, %w {same}
    yield %z)")),
            "offload_conv3x3/2 f32[16,20,7,2,2]; lt; expm1; select; offload_conv3x3/2 f32[20,7,20,2]");
}

TEST(SelectKernelsTest, StaysPlanarIfAnythingElseReadsTheImage) {
  const std::string planar = "offload_conv3x3/2 f32[20,7,20,2]";
  EXPECT_EQ(outline(after_convolution("%z = convolution %y, %w {same}\nyield %z, %y")), planar + "; " + planar);
  EXPECT_EQ(outline(after_convolution("%s = add %y, %x\n%z = convolution %s, %w {same}\nyield %z")),
            planar + "; add; " + planar);
  EXPECT_EQ(outline(fmt::format(R"((%x: f32[3,3,8,8], %w: f32[3,3,8,8]) {{
    %y = convolution %x, %w {0}
    %z = convolution %y, %y {0}
    yield %z
  }})",
                                kSame)),
            "offload_conv3x3/2 f32[3,3,8,8]; offload_conv3x3/2 f32[3,3,8,8]");
}

TEST(SelectKernelsTest, KeepsTheBlockedLayoutThroughVectorsAlongTheChannels) {
  const auto scaled = [](const std::string& dim) {
    return outline(after_convolution("%v = broadcast %b {{shape = [20,7,20,2], dims = [" + dim + R"(]}}
      %s = mul %y, %v
      %z = convolution %s, %w {same}
      yield %z)"));
  };
  EXPECT_EQ(scaled("2"), "offload_conv3x3/2 f32[16,20,7,2,2]; concatenate; mul; offload_conv3x3/2 f32[20,7,20,2]");
  EXPECT_EQ(scaled("0"), "offload_conv3x3/2 f32[20,7,20,2]; mul; offload_conv3x3/2 f32[20,7,20,2]");
}

TEST(SelectKernelsTest, SumsABlockedImageOnlyOntoItsChannels) {
  const auto reduced = [](const std::string& how) {
    return outline(after_convolution("%z = reduce %y {{" + how + "}}\nyield %z"));
  };
  EXPECT_EQ(reduced("function = add, dims = [0,1,3]"),
            "offload_conv3x3/2 f32[16,20,7,2,2]; offload_channel_sums/1 f32[20]");
  EXPECT_EQ(reduced("function = add, dims = [1,2,3]"), "offload_conv3x3/2 f32[20,7,20,2]; reduce");
  EXPECT_EQ(reduced("function = max, dims = [0,1,3]"), "offload_conv3x3/2 f32[20,7,20,2]; reduce");
}

TEST(SelectKernelsTest, MasksAnInputGradientByTheRectifiersResultWhereThatIsExact) {
  // `rectify` defines %r from %y, and `mask` defines %g from %d.
  const auto backward = [](const std::string& rectify, const std::string& mask) {
    return outline(after_convolution(rectify + "\n%d = convolution_input %x, %w {back}\n" + mask +
                                     "\n%dw = convolution_filter %r, %g {same}\nyield %dw"));
  };
  const auto calls = [](const std::string& forward, int mask) {
    return fmt::format(
        "offload_conv3x3/2 {}; offload_conv3x3_input/3 activation={} f32[16,20,7,2,2]; "
        "offload_conv3x3_filter/2 f32[3,3,20,20]",
        forward, mask);
  };
  const std::string positive = "%p = lt %zero, %y\n%r = select %p, %y, %zero";
  EXPECT_EQ(backward("%r = max %y, %zero", "%t = lt %zero, %r\n%g = select %t, %d, %zero"),
            calls("activation=1 f32[16,20,7,2,2]", 3));
  EXPECT_EQ(backward(positive, "%g = select %p, %d, %zero"), calls("activation=3 f32[16,20,7,2,2]", 3));
  EXPECT_EQ(backward("%t = le %y, %zero\n%r = select %t, %zero, %y", "%g = select %t, %zero, %d"),
            calls("activation=1 f32[16,20,7,2,2]", 1));

  // These results do not tell a negative number from zero, or from NaN.
  EXPECT_EQ(backward("%t = lt %y, %zero\n%r = select %t, %zero, %y", "%g = select %t, %zero, %d"),
            calls("f32[16,20,7,2,2]; lt; select", 2));
  EXPECT_EQ(backward(positive, "%t = le %y, %zero\n%g = select %t, %zero, %d"),
            calls("f32[16,20,7,2,2]; lt; select", 1));
}

// Defines %f, which is %r with the lowest float in place of NaN and -Inf.
const std::string kFloor = R"(
    %r = max %y, %zero
    %least = constant {{type = f32, bits = [-8388609]}}
    %lowest = broadcast %least {{shape = [20,7,20,2], dims = []}}
    %above = le %lowest, %r
    %f = select %above, %r, %lowest
)";

TEST(SelectKernelsTest, FusesAFloorUnderAPooling) {
  const std::string pooled = kFloor + "%z = reduce_window %f {halve}\n";
  EXPECT_EQ(outline(after_convolution(pooled + "yield %z")),
            "offload_conv3x3/2 activation=1 max_pool=2 f32[10,3,20,2]");
  EXPECT_EQ(outline(after_convolution(pooled + "yield %z, %f")),
            "offload_conv3x3/2 activation=1 f32[20,7,20,2]; le; select; offload_pool/1 f32[10,3,20,2]");
}

TEST(SelectKernelsTest, MovesAMaskPastAFloorAndItsDerivative) {
  EXPECT_EQ(outline(after_convolution(kFloor + R"(
    %p = reduce_window %f {halve}
    %dp = exp %p
    %df = window_scatter %f, %dp {halve}
    %dr = select %above, %df, %zero
    %t = lt %zero, %r
    %g = select %t, %dr, %zero
    %dw = convolution_filter %x, %g {same}
    yield %dw)")),
            "offload_conv3x3/2 activation=1 f32[16,20,7,2,2]; le; select; offload_pool_choose/1 i8[16,10,3,2,2]; "
            "offload_pool_gather/2 f32[16,10,3,2,2]; exp; lt; select; offload_pool_scatter/2 f32[16,20,7,2,2]; "
            "offload_conv3x3_filter/2 f32[3,3,20,20]");
}

TEST(SelectKernelsTest, TakesAProductWithABoolForAMaskOnlyIfItIsSummed) {
  const std::string product = R"(
    %d = convolution_input %x, %w {back}
    %t = lt %zero, %y
    %is_negative = lt %d, %zero
    %negative_zero = neg %zero
    %signed_zero = select %is_negative, %negative_zero, %zero
    %g = select %t, %d, %signed_zero
  )";
  EXPECT_EQ(outline(after_convolution(product + "%dw = convolution_filter %x, %g {same}\nyield %dw")),
            "offload_conv3x3/2 f32[16,20,7,2,2]; offload_conv3x3_input/3 activation=3 f32[16,20,7,2,2]; "
            "offload_conv3x3_filter/2 f32[3,3,20,20]");
  EXPECT_EQ(outline(after_convolution(product + "yield %g")),
            "offload_conv3x3/2 f32[20,7,20,2]; offload_conv3x3_input/2 f32[20,7,20,2]; lt; lt; neg; select; select");
}

TEST(SelectKernelsTest, KeepsOnlyTheChoicesOfAPoolingForItsGradient) {
  const std::string text = after_convolution(R"(
    %r = max %y, %zero
    %p = reduce_window %r {halve}
    %z = convolution %p, %w {same}
    %dp = convolution_input %z, %w HALF
    %d = window_scatter %r, %dp {halve}
    %t = lt %zero, %r
    %g = select %t, %d, %zero
    %dw = convolution_filter %x, %g {same}
    yield %dw)");
  EXPECT_EQ(outline(replace(text, "HALF", replace(kBack, "20,7", "10,3"))),
            "offload_conv3x3/2 activation=1 f32[16,20,7,2,2]; offload_pool_choose/1 i8[16,10,3,2,2]; "
            "offload_pool_gather/2 f32[16,10,3,2,2]; offload_conv3x3/2 f32[16,10,3,2,2]; "
            "offload_conv3x3_input/3 activation=3 f32[16,10,3,2,2]; offload_pool_scatter/2 f32[16,20,7,2,2]; "
            "offload_conv3x3_filter/2 f32[3,3,20,20]");
}

TEST(SelectKernelsTest, SelectsInsideLoopsButMovesNothingIntoThem) {
  EXPECT_EQ(outline(after_convolution(R"(
    %done, %image, %vector = while %go, %x, %b (%again: i1, %state: f32[20,7,20,2], %c: f32[20]) {{
      %shift = broadcast %c {{shape = [20,7,20,2], dims = [2]}}
      %shifted = add %y, %shift
      %u = convolution %state, %w {same}
      %relu = max %u, %zero
      %next = mul %relu, %shifted
      %negated = neg %c
      yield %again, %next, %negated
    }}
    yield %image)")),
            "offload_conv3x3/2 f32[20,7,20,2]; while (add; offload_conv3x3/2 activation=1 f32[20,7,20,2]; mul; neg)");
}

TEST(SelectKernelsTest, FusesADenseLayer) {
  const ir::Graph graph = select(R"((%w: f32[1000,1200], %x: f32[1200,10], %b: f32[1000]) {
    %y = dot %w, %x
    %bias = broadcast %b {shape = [1000,10], dims = [0]}
    %sum = add %bias, %y
    %scalar = constant {type = f32, bits = [0]}
    %zero = broadcast %scalar {shape = [1000,10], dims = []}
    %relu = max %sum, %zero
    yield %relu
  })");
  EXPECT_EQ(ir::print(graph), R"((%0: f32[1000,1200], %1: f32[1200,10], %2: f32[1000]) {
  %3 = custom_call %1, %0, %2 {target = offload_dense, options = {activation = 1, transposed = 0}, results = [f32[1000,10]], overwritten = []} : f32[1000,10]
  yield %3
}
)");
}

TEST(SelectKernelsTest, ReadsTransposedWeightsInPlace) {
  EXPECT_EQ(
      outline("(%w: f32[800,900], %g: f32[800,20]) {\n%t = transpose %w {order = [1,0]}\n%y = dot %t, %g\nyield %y\n}"),
      "offload_dense/2 f32[900,20]");
}

TEST(SelectKernelsTest, TransposesTheFixedWeightsOfALongLoopOnce) {
  const auto transposes = [](int iterations, int columns, std::string_view weights) {
    const ir::Graph graph = select(fmt::format(R"((%go: i1, %fixed: f32[768,768], %x: f32[768,{1}]) {{
      %w = slice %fixed {{start = [0,0], step = [1,1], shape = [{3},{3}]}}
      %first = slice %x {{start = [0,0], step = [1,1], shape = [{3},{1}]}}
      %a, %b, %c = while %go, %w, %first {{most_iterations = {0}, counted = true, derived = false}}
          (%again: i1, %changing: f32[{3},{3}], %h: f32[{3},{1}]) {{
        %next = dot {2}, %h
        %negated = neg %changing
        yield %again, %negated, %next
      }}
      yield %c
    }})",
                                               iterations, columns, weights, columns > 12 ? 64 : 768));
    EXPECT_EQ(ir::find_ops<ir::CustomCall>(graph, graph.main).size(), 1U);
    const ir::Op loop = ir::find_ops<ir::While>(graph, graph.main).at(0);
    EXPECT_TRUE(ir::find_ops<ir::Transpose>(graph, loop.body).empty());
    return !ir::find_ops<ir::Transpose>(graph, graph.main).empty();
  };
  EXPECT_TRUE(transposes(8, 13, "%w"));
  EXPECT_TRUE(transposes(0, 13, "%w"));
  EXPECT_FALSE(transposes(7, 13, "%w"));
  EXPECT_FALSE(transposes(8, 12, "%w"));
  EXPECT_FALSE(transposes(8, 13, "%changing"));
}

TEST(SelectKernelsTest, LeavesProductsAloneWhereXlaIsAsFast) {
  const auto product = [](const std::string& a, const std::string& b) {
    return outline(fmt::format("(%a: {}, %b: {}) {{\n%y = dot %a, %b\nyield %y\n}}", a, b));
  };
  EXPECT_EQ(product("f32[768,768]", "f32[768,2]"), "offload_dense/2 f32[768,2]");
  EXPECT_EQ(product("f32[768,768]", "f32[768,12]"), "offload_dense/2 f32[768,12]");
  EXPECT_EQ(product("f32[768,768]", "f32[768,1]"), "offload_dense/2 f32[768,1]");
  EXPECT_EQ(product("f32[512,512]", "f32[512,13]"), "offload_dense/2 f32[512,13]");
  EXPECT_EQ(product("f32[512,513]", "f32[513,13]"), "dot");
  EXPECT_EQ(product("f32[64,64]", "f32[64,256]"), "offload_dense/2 f32[64,256]");
  EXPECT_EQ(product("f32[64,64]", "f32[64,257]"), "dot");
  EXPECT_EQ(product("f32[64,64]", "f32[64,12]"), "dot");
  EXPECT_EQ(product("f32[63,64]", "f32[64,13]"), "dot");
  EXPECT_EQ(product("f32[767,768]", "f32[768,2]"), "dot");
  EXPECT_EQ(product("f32[768,767]", "f32[767,2]"), "dot");
  EXPECT_EQ(product("f64[768,768]", "f64[768,2]"), "dot");
  EXPECT_EQ(product("f32[768,768,768]", "f32[768,2,768]"), "dot");
}

}  // namespace
}  // namespace offload::opt
