#include "core/formats/safetensors.h"
#include "core/ir/text.h"
#include "core/saved/computation.h"
#include "core/saved/export.h"
#include "core/saved/numbers.h"
#include "core/saved/outputs.h"
#include "core/saved/runner.h"
#include "core/saved/show.h"
#include "core/saved/writer.h"
#include "test/core/formats/support.h"

namespace offload::saved {
namespace {

using formats::complaint;
using formats::copy_of;
using testing::HasSubstr;

const std::string kFolder = OFFLOAD_SOURCE_DIR "/test/saved/version1/";
constexpr size_t kManifest = 0;

std::string stored_file() { return std::string(formats::read_file(kFolder + "program.offload").view); }

std::vector<Bytes> with_blob(size_t index, const std::string& contents) {
  static const std::vector<Bytes> stored = unpack(copy_of(stored_file()));
  std::vector<Bytes> blobs = stored;
  blobs[index] = copy_of(contents);
  return blobs;
}

std::string stored_blob(size_t index) { return std::string(unpack(copy_of(stored_file()))[index].view); }

Program edited(size_t index, const std::string& from, const std::string& to) {
  std::string text = stored_blob(index);
  return parse_program(with_blob(index, text.replace(text.find(from), from.size(), to)));
}

Contents returning_case(const Program& program) {
  static const Tensors given = formats::read_safetensors(kFolder + "2.inputs.safetensors").tensors;
  Binding binding(program);
  for (const auto& [name, tensor] : given) binding.give(name, tensor);
  return binding.all(0);
}

const backend::Device& cpu() { return backend::Device::open(OFFLOAD_CPU_PLUGIN); }

TEST(Container, RejectsEveryTruncationAndAlteration) {
  const std::array blobs = {copy_of("first"), copy_of(""), copy_of(std::string(70, 'x'))};
  const std::string file = formats::written([&](formats::AtomicFile& out) { pack(out, blobs, 1); });
  EXPECT_TRUE(std::ranges::equal(unpack(copy_of(file)), blobs, {}, &Bytes::view, &Bytes::view));
  for (size_t i = 1; i < file.size(); ++i) {
    EXPECT_THAT(complaint([&] { unpack(copy_of(file.substr(0, i))); }), HasSubstr("truncated"));
    std::string altered = file;
    altered[i] ^= 1;
    EXPECT_THAT(complaint([&] { unpack(copy_of(altered)); }),
                testing::ContainsRegex(i < 8 ? "not a program" : "damaged|truncated|newer"));
  }
  EXPECT_THAT(complaint([&] { unpack(copy_of(std::string(file).replace(8, 1, "\3"))); }), HasSubstr("version 3"));
  EXPECT_THAT(complaint([&] { unpack(copy_of(file + "\n")); }), HasSubstr("damaged"));
}

TEST(Runner, FallsBackToStablehloForAnotherIr) {
  const Program program = parse_program(unpack(copy_of(stored_file())));
  ASSERT_FALSE(program.ir);
  Results results = Runner(program, cpu()).run(returning_case(program));
  const State state = results.state(program);
  const Tensors answer = formats::read_safetensors(kFolder + "2.answer.safetensors").tensors;
  const std::vector<Output> outputs = outputs_of(state).tensors;
  ASSERT_GT(outputs.size(), 5);
  for (const Output& output : outputs) {
    const formats::Tensor got = in_order(read(state, output), formats::Order::kRowMajor);
    ASSERT_EQ(got.dims, answer.at(output.name).dims);
    for (size_t i = 0; i < output.slice.count(); ++i) {
      EXPECT_NEAR(real_at(got, i), real_at(answer.at(output.name), i), 1e-4) << output.name;
    }
  }
}

// Structured IR, with a loop, a map, a load and a store.
const std::string kStructured = R"((%x: f32[8], %n: i64) {
  %one = constant {type = i64, bits = [1]}
  %go = constant {type = i1, bits = [1]}
  %m = map {shape = [4]} (%lane: i64) {
    %at = add %lane, %one
    %item = load %x, %at {shape = [], strides = [], partial = false}
    %e = exp %item
    yield %e
  }
  %total = reduce %m {function = add, dims = [0]}
  %flag, %count, %y = while %go, %one, %x (%f: i1, %i: i64, %v: f32[8]) {
    %stored = store %v, %i, %total, %go {strides = []}
    %next = add %i, %one
    %more = lt %i, %n
    yield %more, %next, %stored
  }
  yield %y
})";

Program holding(const std::string& ir) {
  Program program;
  program.manifest = formats::Json::Object();
  program.ir = copy_of(ir);
  program.parameters = {{0, 0, {ir::Element::kF32, {8}}}, {1, 0, {ir::Element::kI64, {}}}};
  program.results = {program.parameters[0].type};
  return program;
}

TEST(Runner, RefusesKernelsInAFile) {
  std::string text = kStructured;
  text.insert(text.rfind("yield"),
              "%k = custom_call {target = offload_dense, options = {}, results = [f32], overwritten = []}\n");
  EXPECT_TRUE(graph_of(holding(kStructured), /*has_libraries=*/false).value().has<ir::Map>());
  EXPECT_THAT(complaint([&] { graph_of(holding(text), /*has_libraries=*/false).value(); }),
              HasSubstr("it has the op custom_call"));
}

// x -> (reshape(x, 3, 2), mask), whose values need no op of the program's own.
TEST(Export, HasNumpysIndices) {
  const auto manifest = formats::Json::parse(R"({"name": "f", "producer": "", "arguments": [], "returned": 10,
    "types": [{"name": "Int64", "size": 8, "columns": [{"path": "", "dtype": "Int64", "offset": 0}]},
              {"name": "Bool", "size": 1, "columns": [{"path": "", "dtype": "Bool", "offset": 0}]},
              {"name": "Tuple", "form": "tuple", "fields": ["1", "2"]},
              {"name": "BitMatrix", "form": "bits", "fields": ["chunks", "len", "dims"]}],
    "inputs": [{"name": "x", "role": "argument", "type": 0, "dims": [2, 3]},
               {"name": "mask", "role": "argument", "type": 1, "dims": [3, 2], "packed": true}],
    "parameters": [{"input": 0, "offset": 0}, {"input": 1, "offset": 0}],
    "nodes": [{"kind": "number", "type": 0, "bytes": "0000000000000000"},
              {"kind": "number", "type": 0, "bytes": "0300000000000000"},
              {"kind": "number", "type": 0, "bytes": "0200000000000000"},
              {"kind": "struct", "type": 2, "parts": [1, 2]},
              {"kind": "storage", "type": 2, "length": 6, "data": [{"type": 0, "result": 0}]},
              {"kind": "window", "type": 2, "parts": [0, 4]},
              {"kind": "array", "type": 2, "parts": [5, 3]},
              {"kind": "storage", "type": 2, "length": 1, "data": [{"type": 0, "result": 1}]},
              {"kind": "undefined", "type": 2},
              {"kind": "struct", "type": 3, "parts": [7, 8, 3]},
              {"kind": "struct", "type": 2, "parts": [6, 9]}]})");
  const ir::Graph graph = ir::parse("(%x: i64[6], %mask: i64[1]) { yield %x, %mask }");
  using enum runtime::ElementType;
  const backend::Module module{export_stablehlo(parse_program(assemble(manifest.object(), graph, graph, {}, {}))),
                               {{{kS64, {2, 3}}}, {{kPred, {3, 2}}}}};
  std::array<int64_t, 6> x = {11, 12, 13, 21, 22, 23};
  const std::array mask = {true, false, false, false, true, true};
  const std::array given = {backend::Array::upload(cpu(), module.parameters[0], x.data()),
                            backend::Array::upload(cpu(), module.parameters[1], mask.data())};
  const auto results = backend::Executable(cpu(), module).run(std::array{&given[0], &given[1]});
  std::array<bool, 6> bits{};
  results.at(0).download(x.data());
  results.at(1).download(bits.data());
  EXPECT_EQ(results[0].shape().dims, (Dims{3, 2}));
  EXPECT_THAT(x, testing::ElementsAre(11, 22, 21, 13, 12, 23));
  EXPECT_EQ(bits, mask);
}

TEST(Manifest, ChecksSizesBeforeAnythingIsAllocated) {
  EXPECT_THAT(complaint([] { edited(kManifest, "[3,24]", "[3,2400000000000]"); }), HasSubstr("wrong size"));
  EXPECT_THAT(complaint([] { edited(kManifest, "[3,24]", "[3,9000000000000000000]"); }), HasSubstr("no array can"));
}

TEST(Ir, RefusesSizesThatWouldOverflow) {
  const auto slice = [](const std::string& attributes) {
    ir::parse("(%x: f32[4]) { %y = slice %x {start = [0], " + attributes + "}\n yield %y }");
  };
  slice("step = [2], shape = [2]");
  EXPECT_THROW(slice("step = [4294967296], shape = [4294967297]"), ir::Error);
  EXPECT_THROW(slice("step = [4611686018427387904], shape = [5]"), ir::Error);
}

TEST(Numbers, AreSpelledAsInJulia) {
  const auto spelled = [](DType dtype, auto value) {
    return spell({dtype, {}, {}, copy_of(formats::bytes_of(value))});
  };
  EXPECT_EQ(spelled(DType::kF64, 100000.0), "100000.0");
  EXPECT_EQ(spelled(DType::kF64, 1e6), "1.0e6");
  EXPECT_EQ(spelled(DType::kF64, -2.5e-5), "-2.5e-5");
  EXPECT_EQ(spelled(DType::kF32, 0.1F), "0.1");
  EXPECT_EQ(spelled(DType::kC64, std::array{1.0F, -0.0F}), "1.0 - 0.0im");
  EXPECT_EQ(spelled(DType::kU64, ~uint64_t{0}), "18446744073709551615");
}

// Everything that the tool does with a manifest, on results that are all zeros or all small numbers.
TEST(Fuzz, Manifest) {
  formats::fuzz(stored_blob(kManifest), 1500, [](const std::string& text) {
    const Program program = parse_program(with_blob(kManifest, text));
    exception_types(program);
    complaint([&] { export_stablehlo(program); });
    const Contents inputs = returning_case(program);
    const State state(program, [&](const Source& source) {
      if (source.kind == Source::Kind::kInput) return inputs[source.index].value_or(Bytes{});
      std::string bytes(std::min<size_t>(byte_count(program.results[source.index]), 4096), '\0');
      if (!bytes.empty()) bytes[0] = static_cast<char>(text.size() % 2);
      return copy_of(bytes);
    });
    if (program.thrown) show_exception(state, state.at(*program.thrown));
    for (const Output& output : outputs_of(state).tensors) read(state, output);
  });
}

// What parses must also go through the passes, or be refused by them.
TEST(Fuzz, Ir) {
  formats::fuzz(kStructured, 1500, [&](const std::string& text) { lower(holding(text), cpu()); });
}

}  // namespace
}  // namespace offload::saved
