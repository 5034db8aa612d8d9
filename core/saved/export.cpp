#include "core/saved/export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/formats/safetensors.h"
#include "core/saved/computation.h"
#include "core/saved/inputs.h"
#include "core/saved/outputs.h"

namespace offload::saved {
namespace {

using enum formats::DType;
using Texts = std::vector<std::string>;

constexpr int64_t kWordBits = 64;

// In the order of DType.
constexpr std::array<std::string_view, 15> kElements = {"i1",   "i8",   "i16",  "i32",          "i64",
                                                        "ui8",  "ui16", "ui32", "ui64",         "f16",
                                                        "bf16", "f32",  "f64",  "complex<f32>", "complex<f64>"};

std::string_view element_of(DType dtype) { return kElements.at(static_cast<size_t>(dtype)); }
DType dtype_of(ir::Element element) {
  return static_cast<DType>(std::ranges::find(kElements, name(element)) - kElements.begin());
}
DType half_of(DType dtype) { return dtype == kC64 ? kF32 : dtype == kC128 ? kF64 : dtype; }
Dims reversed(const Dims& dims) { return {dims.rbegin(), dims.rend()}; }

[[noreturn]] void refuse(std::string_view why) { throw Error(fmt::format("cannot export this program: {}", why)); }

[[noreturn]] void refuse_layout(const std::string& name) {
  refuse(name +
         " is a Dict, or an array of structs whose fields differ in type; use a number or an array for each part");
}

// Dimensions are in XLA's order here, the last being the fastest.
struct Value {
  std::string name;
  DType dtype = kBool;
  Dims dims;

  int64_t count() const { return ir::product(dims); }
  std::string type() const {
    return fmt::format("tensor<{}{}{}>", fmt::join(dims, "x"), dims.empty() ? "" : "x", element_of(dtype));
  }
};

using Values = std::vector<Value>;

std::string list(const Values& values, std::string_view pattern) {
  Texts texts;
  for (const Value& value : values) texts.push_back(fmt::format(fmt::runtime(pattern), value.name, value.type()));
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string array(const Dims& values) { return fmt::format("array<i64: {}>", fmt::join(values, ", ")); }

// The saved module has flat parameters and results, without sign. It becomes a function that the new `main` calls. The
// IR could not say this, since it has neither unsigned nor complex elements.
class Exporter {
 public:
  explicit Exporter(const Program& program) : program_(program), inputs_(program.inputs.size()) {}

  std::string run() && {
    if (!program_.returned) refuse("it always throws");
    const Outputs outputs = known_outputs();
    declare_inputs();
    call();
    Values results;
    for (const Output& output : outputs.tensors) results.push_back(note("output", output.name, value_of(output)));
    if (program_.status) results.push_back(note("output", "returned", is_nonzero(results_[*program_.status])));

    constexpr std::string_view kMain = "  func.func @main(";
    std::string module(portable_stablehlo(program_));
    const size_t main = module.find(kMain);
    if (main == std::string::npos) refuse("its StableHLO has no main function");
    const std::string wrapper = fmt::format("{}{}) -> ({}) {{\n{}    \"func.return\"({}) : ({}) -> ()\n  }}\n", kMain,
                                            list(parameters_, "{0}: {1}"), list(results, "{1}"), body_,
                                            list(results, "{0}"), list(results, "{1}"));
    return heading_ + module.replace(main, kMain.size(), wrapper + "  func.func private @flat(");
  }

 private:
  Outputs known_outputs() const {
    try {
      return outputs_of(State(program_));
    } catch (const NotYetKnown&) {
      refuse("a type, a size or a string in its result depends on the data");
    }
  }

  Value note(std::string_view side, std::string name, Value value) {
    std::ranges::replace(name, '\n', ' ');
    heading_ += fmt::format("// {} {}: {}\n", side, name, value.type());
    return value;
  }

  // Each input becomes a list of its columns, as vectors.
  void declare_inputs() {
    for (const auto& [name, input, slice, is_read] : ports_of(program_)) {
      if (!is_read || program_.inputs[input].role == Input::Role::kFixed) continue;
      parameters_.push_back(note("input", name, {fresh(), slice.dtype, slice.dims}));
      const Value column = flatten(reverse(parameters_.back()));
      if (is_complex(slice.dtype)) {
        for (const char* part : {"real", "imag"})
          inputs_[input].push_back(op(part, {column}, half_of(slice.dtype), column.dims));
      } else {
        inputs_[input].push_back(slice.is_packed ? pack(column) : column);
      }
    }
  }

  // An input as it lies in Julia's memory.
  Value interleaved(size_t input, std::optional<DType> unit = std::nullopt) {
    Values columns = inputs_[input];
    size_t bytes = 0;
    for (const Value& column : columns) bytes += formats::byte_count(column.dims, info(column.dtype).size);
    if (bytes != program_.inputs[input].bytes) refuse_layout(program_.inputs[input].name);
    if (columns.empty()) return constant(unit.value_or(kI8), {0}, "");
    for (Value& column : columns) {
      column = reshape(cast(column, unit.value_or(columns[0].dtype), program_.inputs[input].name), {column.count(), 1});
    }
    const Dims dims = {columns[0].count(), std::ssize(columns)};
    return flatten(columns.size() == 1 ? columns[0]
                                       : op("concatenate", columns, columns[0].dtype, dims, "dimension = 1 : i64"));
  }

  void call() {
    Values operands;
    for (const auto& [input, offset, type] : program_.parameters) {
      const DType unit = dtype_of(type.element);
      const auto first = static_cast<int64_t>(offset / info(unit).size);
      operands.push_back(reshape(take(interleaved(input, unit), first, 1, type.count()), type.shape));
    }
    for (const ir::Type& type : program_.results) results_.push_back({fresh(), dtype_of(type.element), type.shape});
    body_ +=
        fmt::format("    {}{}\"func.call\"({}) {{callee = @flat}} : ({}) -> ({})\n", list(results_, "{0}"),
                    results_.empty() ? "" : " = ", list(operands, "{0}"), list(operands, "{1}"), list(results_, "{1}"));
  }

  Value flat(const Source& source, DType dtype) {
    if (source.kind == Source::Kind::kResult) return flatten(results_[source.index]);
    const bool is_literal = source.kind == Source::Kind::kLiteral;
    if (!is_literal && program_.inputs[source.index].role != Input::Role::kFixed) return interleaved(source.index);
    const std::string_view bytes = is_literal ? source.literal : program_.inputs[source.index].contents->view;
    const Dims dims = {static_cast<int64_t>(bytes.size() / info(dtype).size)};
    const std::vector<uint8_t> octets(bytes.begin(), bytes.end());
    if (bytes.empty()) return constant(dtype, dims, "");
    if (dtype == kBool) return constant(dtype, dims, fmt::format("[{}]", fmt::join(octets, ", ")));
    return constant(dtype, dims, fmt::format("\"0x{:02X}\"", fmt::join(octets, "")));
  }

  Value value_of(const Output& output) {
    const Slice& slice = output.slice;
    const DType unit = slice.is_packed ? kU64 : half_of(slice.dtype);
    const size_t size = info(unit).size;
    const auto count = static_cast<int64_t>(slice.count());
    const auto column = [&](const Source& source, size_t offset) {
      const Value all = cast(flat(source, unit), unit, output.name);
      const auto first = static_cast<int64_t>(offset / size);
      if (slice.is_packed) return take(unpack(all), first * kWordBits, 1, count);
      return take(all, first, static_cast<int64_t>(slice.stride / size), count);
    };
    Value value = column(output.source, slice.offset);
    if (is_complex(output.dtype())) {
      const Value imaginary =
          output.imaginary ? column(*output.imaginary, 0) : column(output.source, slice.offset + size);
      value = op("complex", {value, imaginary}, output.dtype(), value.dims);
    }
    value = reshape(value, reversed(slice.dims));
    return output.is_transposed ? value : reverse(value);
  }

  Value bit_numbers(int64_t words) { return op("iota", {}, kU64, {words, kWordBits}, "iota_dimension = 1 : i64"); }

  Value pack(const Value& bits) {
    const int64_t words = (bits.count() + kWordBits - 1) / kWordBits;
    const Value spare = constant(kBool, {words * kWordBits - bits.count()}, "false");
    const Value padded = op("concatenate", {bits, spare}, kBool, {words * kWordBits}, "dimension = 0 : i64");
    const Value ones = reshape(op("convert", {padded}, kU64, padded.dims), {words, kWordBits});
    const Value placed = op("shift_left", {ones, bit_numbers(words)}, kU64, ones.dims);
    const Value zero = constant(kU64, {}, "0");
    Value packed{fresh(), kU64, {words}};
    body_ += fmt::format(
        "    {} = stablehlo.reduce({} init: {}) applies stablehlo.or across dimensions = [1] : ({}) -> {}\n",
        packed.name, placed.name, zero.name, list({placed, zero}, "{1}"), packed.type());
    return packed;
  }

  Value unpack(const Value& words) {
    const Dims dims = {words.count(), kWordBits};
    const Value repeated = op("broadcast_in_dim", {words}, kU64, dims, "broadcast_dimensions = array<i64: 0>");
    const Value shifted = op("shift_right_logical", {repeated, bit_numbers(words.count())}, kU64, dims);
    return flatten(is_nonzero(op("and", {shifted, constant(kU64, dims, "1")}, kU64, dims)));
  }

  Value is_nonzero(const Value& x) { return op("convert", {x}, kBool, x.dims); }

  Value cast(const Value& x, DType dtype, const std::string& name) {
    if (x.dtype == dtype) return x;
    if (info(x.dtype).size != info(dtype).size) refuse_layout(name);
    return op(x.dtype == kBool || dtype == kBool ? "convert" : "bitcast_convert", {x}, dtype, x.dims);
  }

  Value take(const Value& vector, int64_t first, int64_t step, int64_t count) {
    if (count == vector.count()) return vector;
    if (count == 0) return constant(vector.dtype, {0}, "");
    return op("slice", {vector}, vector.dtype, {count},
              fmt::format("start_indices = {}, limit_indices = {}, strides = {}", array({first}),
                          array({first + (count - 1) * step + 1}), array({step})));
  }

  Value reverse(const Value& x) {
    if (x.dims.size() < 2) return x;
    const Dims order = reversed(ir::sequence(0, std::ssize(x.dims)));
    return op("transpose", {x}, x.dtype, reversed(x.dims), "permutation = " + array(order));
  }

  Value reshape(const Value& x, const Dims& dims) { return x.dims == dims ? x : op("reshape", {x}, x.dtype, dims); }
  Value flatten(const Value& x) { return reshape(x, {x.count()}); }

  Value constant(DType dtype, const Dims& dims, std::string_view literal) {
    return op("constant", {}, dtype, dims,
              fmt::format("value = dense<{}> : {}", literal, Value{"", dtype, dims}.type()));
  }

  Value op(std::string_view name, const Values& operands, DType dtype, Dims dims, std::string_view attributes = "") {
    Value result{fresh(), dtype, std::move(dims)};
    body_ +=
        fmt::format("    {} = \"stablehlo.{}\"({}){} : ({}) -> {}\n", result.name, name, list(operands, "{0}"),
                    attributes.empty() ? "" : fmt::format(" {{{}}}", attributes), list(operands, "{1}"), result.type());
    return result;
  }

  std::string fresh() { return fmt::format("%{}", names_++); }

  const Program& program_;
  Values parameters_;
  std::vector<Values> inputs_;
  Values results_;
  std::string heading_;
  std::string body_;
  int names_ = 0;
};

}  // namespace

std::string export_stablehlo(const Program& program) {
  if (has_varying_sizes(program)) {
    throw Error("a program for varying sizes cannot be exported; compile it for the one size that is wanted");
  }
  return Exporter(program).run();
}

std::optional<std::filesystem::path> write_export(const Program& program, const std::filesystem::path& path) {
  formats::AtomicFile module(path);
  module.write(export_stablehlo(program));
  module.flush();
  std::optional<std::filesystem::path> beside;
  if (const formats::Safetensors weights{stored_tensors(program, true), {}}; !weights.tensors.empty()) {
    beside = path.string() + ".safetensors";
    formats::AtomicFile file(*beside);
    write_safetensors(file, weights);
    file.commit();
  }
  module.commit();
  return beside;
}

}  // namespace offload::saved
