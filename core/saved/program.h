// A saved program as plain data. docs/reference/format.md says what each part means.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/formats/json.h"
#include "core/formats/tensor.h"
#include "core/ir/type.h"
#include "core/saved/container.h"
#include "core/signature/footprint.h"
#include "core/targets/xla/precision.h"

namespace offload::saved {

using formats::Dims;
using formats::DType;

// It changes whenever the IR's text or the meaning of an op does. Files with another one run from their StableHLO.
// Each version of the IR from the oldest on only has more ops and optional flags than the one before.
constexpr int64_t kIrVersion = 4;
constexpr int64_t kOldestIrVersion = 2;

// In the order of xla::Precision.
inline constexpr std::array kPrecisions = {"float32", "tf32", "bfloat16"};

// In the order of signature::Footprint::Kind.
inline constexpr std::array kFootprints = {"all", "listed", "changed_scalars", "changed_bytes"};

// One of the numbers in a value of plain data.
struct Column {
  std::string path;  // such as ".position[1]"; empty if the value is the number
  DType dtype = DType::kBool;
  size_t offset = 0;
};

struct Type {
  // What a struct stands for, where that is more than its fields.
  enum class Form : uint8_t { kRecord, kTuple, kBits, kTransposed, kWrapper, kDictionary, kText };

  std::string name;
  Form form = Form::kRecord;
  std::vector<std::string> fields;
  bool is_mutable = false;
  size_t size = 0;  // of plain data
  std::vector<Column> columns;
};

// A number, or an array of plain data, that is there before the program runs.
struct Input {
  enum class Role : uint8_t { kArgument, kFixed, kWeight, kConstant, kRandom, kExtent };

  std::string name;
  Role role = Role::kArgument;
  size_t type = 0;
  Dims dims;
  Dims least;               // if its size varies. `dims` is then the largest, and zeros follow its elements
  size_t array = 0;         // of an extent: the input that it is the length of
  size_t dimension = 0;     // and in which dimension, from 0
  bool is_packed = false;   // it is Bools, 64 to a word
  bool is_wrapped = false;  // it is in a dictionary or an array type's field, so its position says nothing
  size_t bytes = 0;
  std::optional<Bytes> contents;
};

struct Parameter {
  size_t input = 0;
  size_t offset = 0;
  ir::Type type;
};

// Where some plain data comes from.
struct Source {
  enum class Kind : uint8_t { kInput, kResult, kLiteral };

  Kind kind = Kind::kLiteral;
  size_t index = 0;
  std::string literal;

  bool operator==(const Source&) const = default;
};

struct Data {
  size_t type = 0;
  Source source;
};

// An object, or how to make one once the program has run.
struct Node {
  enum class Kind : uint8_t {
    kUndefined,
    kUnread,   // part of an argument that the program does not look into
    kAtom,     // `text`: a string, a name, or a value that is the only one of its type
    kNumber,   // `data`
    kStruct,   // parts: its fields
    kStorage,  // `length` elements: `data`, of which `selector` picks one for each element; or else `parts`
    kWindow,   // parts: an offset and a storage
    kArray,    // parts: a window and a size
    kChoice,   // the part whose number is `selector`
    kCall,     // the string that the function `text` makes of `parts`
  };

  Kind kind = Kind::kUndefined;
  size_t type = 0;
  std::string text;
  std::vector<size_t> parts;
  size_t length = 0;
  bool is_storage = false;    // it may be unread
  bool is_exclusive = false;  // no other argument may share its memory
  std::vector<Data> data;
  std::optional<size_t> selector;  // a result

  // What the call changes in an argument.
  std::map<size_t, size_t> new_parts;
  std::optional<Data> new_data;
  signature::Footprint footprint;  // within `new_data`
};

struct Argument {
  std::string name;
  size_t node = 0;
  bool is_keyword = false;
};

struct Program {
  std::string name;
  std::string producer;
  std::optional<Bytes> stablehlo;   // unless it needs a CPU
  std::optional<Bytes> ir;          // likewise, and unless it is of another version
  std::optional<Bytes> library_ir;  // if it calls routines, and is not of another version
  std::string needs_cpu;            // for this, if anything
  bool uses_kernels = true;
  xla::Precision precision = xla::Precision::kFull;
  std::optional<bool> needs_float64;  // a true one, if the file says

  std::vector<Type> types;
  std::vector<Input> inputs;
  std::vector<Parameter> parameters;
  std::vector<ir::Type> results;
  std::vector<Node> nodes;
  std::vector<Argument> arguments;

  // At least one of the two endings is there. With both, the result `status` is 0 if the program threw.
  std::optional<size_t> returned;
  std::optional<size_t> thrown;
  std::optional<size_t> status;

  // The nodes of the default generator.
  std::optional<size_t> generator;
  std::optional<size_t> random;
  std::optional<size_t> seeded;

  formats::Json manifest;  // it also has what only Julia needs
};

size_t byte_count(const ir::Type& type);

bool has_varying_sizes(const Program& program);
// The oldest version of the format that can hold it.
inline uint64_t version_for(const Program& program) { return has_varying_sizes(program) ? 2 : 1; }

// The first blob is the manifest. Every index and size in the Program has been checked.
Program parse_program(std::span<const Bytes> blobs);
Program read_program(const std::filesystem::path& path);

}  // namespace offload::saved
