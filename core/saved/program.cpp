#include "core/saved/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace offload::saved {
namespace {

using formats::Json;
using Kind = Node::Kind;

// In the order of their enumerations.
constexpr std::array kForms = {"record", "tuple", "bits", "transposed", "wrapper", "dictionary", "text"};
constexpr std::array kRoles = {"argument", "fixed", "weight", "constant", "random", "extent"};
constexpr std::array kKinds = {"undefined", "unread", "atom",  "number", "struct",
                               "storage",   "window", "array", "choice", "call"};

// For each column. It keeps the memory for an input in proportion to the tensors that are given for it.
constexpr size_t kMostPadding = size_t{1} << 16;

void require(bool holds, std::string_view rule) {
  if (!holds) throw Error(std::string(rule));
}

template <class Enum>
Enum named(std::span<const char* const> names, const Json& name) {
  const auto found = std::ranges::find(names, name.string());
  if (found == names.end()) throw Error(fmt::format("{} is not known", name.dump()));
  return static_cast<Enum>(found - names.begin());
}

size_t index_below(size_t count, const Json& index) {
  if (index.count() >= count) throw Error(fmt::format("it refers to item {} of {}", index.count(), count));
  return index.count();
}

bool flag(const Json& object, std::string_view key) { return object.find(key) && object[key].boolean(); }

std::span<const Json> list(const Json& object, std::string_view key) {
  return object.find(key) ? std::span(object[key].array()) : std::span<const Json>();
}

Dims dims_of(const Json& list) {
  Dims dims;
  for (const Json& extent : list.array()) dims.push_back(extent.integer());
  return dims;
}

std::string from_hex(const std::string& digits) {
  std::string bytes(digits.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    uint8_t byte = 0;
    require(std::from_chars(&digits[2 * i], &digits[2 * i + 2], byte, 16).ptr == &digits[2 * i + 2], "expected hex");
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

class Reader {
 public:
  explicit Reader(std::span<const Bytes> blobs) : blobs_(blobs) {}

  Program run() && {
    require(!blobs_.empty(), "it has no manifest");
    program_.manifest = Json::parse(blobs_[0].view);
    const Json& manifest = program_.manifest;
    program_.name = manifest["name"].string();
    program_.producer = manifest["producer"].string();
    program_.ir = readable_ir(manifest.find("ir"));
    program_.library_ir = readable_ir(manifest.find("library_ir"));
    if (const Json* construct = manifest.find("needs_cpu")) {
      program_.needs_cpu = construct->string();
      require(program_.library_ir.has_value(), "it has no IR that this release reads");
    } else {
      program_.stablehlo = blob(manifest["stablehlo"]);
    }
    program_.uses_kernels = manifest["kernels"].boolean();
    program_.precision = named<xla::Precision>(kPrecisions, manifest["precision"]);
    if (const Json* needs = manifest.find("needs_float64")) program_.needs_float64 = needs->boolean();

    read_table("types", program_.types, &Reader::type);
    read_table("inputs", program_.inputs, &Reader::input);
    read_table("parameters", program_.parameters, &Reader::parameter);
    read_table("results", program_.results, &Reader::tensor_type);
    read_table("nodes", program_.nodes, &Reader::node);
    read_table("arguments", program_.arguments, &Reader::argument);
    check_cycles();

    if (const Json* returned = manifest.find("returned")) program_.returned = node_index(*returned);
    if (const Json* thrown = manifest.find("thrown")) program_.thrown = node_index(*thrown);
    if (const Json* generator = manifest.find("generator")) program_.generator = node_index(*generator);
    if (const Json* random = manifest.find("random")) program_.random = node_index(*random);
    if (const Json* seeded = manifest.find("seeded")) program_.seeded = node_index(*seeded);
    require(program_.returned || program_.thrown, "it neither returns nor throws");
    if (program_.returned && program_.thrown) program_.status = result(manifest["status"], sizeof(int64_t));
    return std::move(program_);
  }

 private:
  std::optional<Bytes> readable_ir(const Json* entry) {
    const int64_t version = entry ? (*entry)["version"].integer() : 0;
    return version >= kOldestIrVersion && version <= kIrVersion ? std::optional(blob((*entry)["blob"])) : std::nullopt;
  }

  template <class Row>
  void read_table(std::string_view key, std::vector<Row>& table, Row (Reader::*read)(const Json&) const) {
    for (const Json& row : program_.manifest[key].array()) {
      try {
        table.push_back((this->*read)(row));
      } catch (const Error& error) {
        throw Error(fmt::format("{}[{}]: {}", key, table.size(), error.what()));
      }
    }
  }

  Type type(const Json& json) const {
    Type type;
    type.name = json["name"].string();
    if (const Json* form = json.find("form")) type.form = named<Type::Form>(kForms, *form);
    for (const Json& field : list(json, "fields")) type.fields.push_back(field.string());
    type.is_mutable = flag(json, "mutable");
    if (const Json* size = json.find("size")) type.size = formats::byte_count(Dims{size->integer()}, 1);
    size_t end = 0;
    for (const Json& column : list(json, "columns")) {
      const auto dtype = find_dtype(&formats::DTypeInfo::name, column["dtype"].string());
      require(dtype.has_value(), "a column's type is not known");
      type.columns.push_back({column["path"].string(), *dtype, column["offset"].count()});
      require(type.columns.back().offset >= end, "its columns overlap");
      end = type.columns.back().offset + info(*dtype).size;
    }
    require(end <= type.size && type.size <= kMostPadding * (type.columns.size() + 1),
            "its columns do not fit its size");
    return type;
  }

  Input input(const Json& json) const {
    Input input;
    input.name = json["name"].string();
    input.role = named<Input::Role>(kRoles, json["role"]);
    input.type = type_index(json["type"]);
    input.dims = dims_of(json["dims"]);
    input.is_packed = flag(json, "packed");
    input.is_wrapped = flag(json, "wrapped");
    const Type& type = program_.types[input.type];
    input.bytes = formats::byte_count(input.dims, type.size);
    require(input.dims.empty() || input.bytes == 0 || !type.columns.empty(), "it is an array of padding");
    if (input.is_packed) {
      require(type.size == 1 && type.columns.size() == 1 && type.columns[0].dtype == DType::kBool,
              "only Bools are packed");
      input.bytes = (input.bytes + 63) / 64 * 8;
    }
    if (const Json* index = json.find("blob")) input.contents = blob(*index);
    if (const Json* digits = json.find("bytes")) input.contents = formats::copy_of(from_hex(digits->string()));
    require(!input.contents || input.contents->size() == input.bytes, "its contents have the wrong size");
    require(input.contents || (input.role != Input::Role::kFixed && input.role != Input::Role::kConstant),
            "its contents are missing");
    require(input.role != Input::Role::kRandom || input.bytes == sizeof(uint64_t), "a random input is one word");
    if (const Json* least = json.find("least")) read_least(*least, input);
    if (input.role == Input::Role::kExtent) read_extent(json, input);
    return input;
  }

  static void read_least(const Json& json, Input& input) {
    input.least = dims_of(json);
    const auto is_range = [](int64_t least, int64_t most) { return 0 <= least && least <= most; };
    require(std::ranges::equal(input.least, input.dims, is_range), "its least size is not within its largest");
    require(input.role == Input::Role::kArgument && !input.is_packed && !input.contents, "its size cannot vary");
  }

  void read_extent(const Json& json, Input& input) const {
    input.array = index_below(program_.inputs.size(), json["array"]);
    input.dimension = index_below(program_.inputs[input.array].least.size(), json["dimension"]);
    require(input.bytes == sizeof(int64_t) && !input.contents, "an extent is one word, which the caller gives");
  }

  ir::Type tensor_type(const Json& json) const {
    const auto element = ir::element_named(json["element"].string());
    require(element.has_value(), "its element type is not known");
    ir::Type type{*element, dims_of(json["shape"])};
    require(type.rank() <= 1, "it is neither a scalar nor a vector");
    byte_count(type);
    return type;
  }

  Parameter parameter(const Json& json) const {
    Parameter parameter{index_below(program_.inputs.size(), json["input"]), json["offset"].count(), tensor_type(json)};
    require(parameter.offset + byte_count(parameter.type) <= program_.inputs[parameter.input].bytes,
            "it is larger than its input");
    return parameter;
  }

  Data data(const Json& json, size_t count) const {
    Data data{type_index(json["type"]), {}};
    const size_t bytes = formats::byte_count(Dims{static_cast<int64_t>(count)}, program_.types[data.type].size);
    if (const Json* index = json.find("result")) {
      data.source = {Source::Kind::kResult, result(*index, bytes), {}};
    } else if (const Json* input = json.find("input")) {
      data.source = {Source::Kind::kInput, index_below(program_.inputs.size(), *input), {}};
      require(program_.inputs[data.source.index].bytes == bytes, "its input has the wrong size");
    } else {
      data.source.literal = from_hex(json["bytes"].string());
      require(data.source.literal.size() == bytes, "its bytes have the wrong size");
    }
    return data;
  }

  Node node(const Json& json) const {
    Node node;
    node.kind = named<Kind>(kKinds, json["kind"]);
    node.type = type_index(json["type"]);
    for (const Json& part : list(json, "parts")) node.parts.push_back(node_index(part));
    if (node.kind == Kind::kAtom || node.kind == Kind::kCall) node.text = json["text"].string();
    if (node.kind == Kind::kNumber) node.data = {data(json, 1)};
    if (node.kind == Kind::kChoice) node.selector = result(json["selector"], sizeof(int64_t));
    node.is_exclusive = flag(json, "exclusive");
    node.is_storage = node.kind == Kind::kStorage || (node.kind == Kind::kUnread && json.find("length"));
    if (node.is_storage) node.length = json["length"].count();
    if (node.kind == Kind::kStorage) read_storage(json, node);
    const size_t parts = node.parts.size();
    require(node.kind != Kind::kStruct || parts == program_.types[node.type].fields.size(),
            "it needs a part per field");
    require((node.kind != Kind::kWindow && node.kind != Kind::kArray) || parts == 2, "it needs two parts");
    for (const Json& change : list(json, "new_parts")) {
      require(is_mutable(node), "it cannot change");
      node.new_parts[index_below(parts, change["position"])] = node_index(change["node"]);
    }
    return node;
  }

  void read_storage(const Json& json, Node& node) const {
    for (const Json& member : list(json, "data")) node.data.push_back(data(member, node.length));
    if (node.data.size() > 1) node.selector = result(json["selector"], node.length);
    if (const Json* change = json.find("new_data")) read_change(*change, node);
    require(node.parts.size() == (node.data.empty() ? node.length : 0), "it needs data, or a part per element");
  }

  void read_change(const Json& json, Node& node) const {
    node.new_data = data(json, node.length);
    signature::Footprint& footprint = node.footprint;
    if (const Json* kind = json.find("written")) footprint.kind = named<signature::Footprint::Kind>(kFootprints, *kind);
    for (const Json& index : list(json, "lists")) {
      footprint.results.push_back(index_below(program_.results.size(), index));
      const ir::Type& type = program_.results[footprint.results.back()];
      require(
          type.element == ir::Element::kI64 || type == ir::Type{ir::Element::kI1, {static_cast<int64_t>(node.length)}},
          "a list of its written elements has the wrong type");
    }
    const Type& type = program_.types[node.new_data->type];
    std::vector<bool> is_padding(type.size, true);
    for (const Column& column : type.columns) {
      std::fill_n(is_padding.begin() + static_cast<ptrdiff_t>(column.offset), info(column.dtype).size, false);
    }
    if (std::ranges::count(is_padding, true) > 0) footprint.is_padding = std::move(is_padding);
  }

  Argument argument(const Json& json) const {
    return {json["name"].string(), node_index(json["node"]), flag(json, "keyword")};
  }

  bool is_mutable(const Node& node) const {
    return node.kind == Kind::kStorage || node.kind == Kind::kArray ||
           (node.kind == Kind::kStruct && program_.types[node.type].is_mutable);
  }

  // As in Julia, every cycle has a mutable object in it.
  void check_cycles() const {
    const std::vector<Node>& nodes = program_.nodes;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const auto is_ready = [&](size_t part) { return part < i || is_mutable(nodes[part]); };
      require(is_mutable(nodes[i]) || std::ranges::all_of(nodes[i].parts, is_ready), "a node comes before its parts");
    }
  }

  size_t result(const Json& json, size_t bytes) const {
    const size_t index = index_below(program_.results.size(), json);
    require(byte_count(program_.results[index]) == bytes, "its result has the wrong size");
    return index;
  }

  const Bytes& blob(const Json& index) const { return blobs_[index_below(blobs_.size(), index)]; }
  size_t type_index(const Json& index) const { return index_below(program_.types.size(), index); }
  size_t node_index(const Json& index) const { return index_below(program_.manifest["nodes"].array().size(), index); }

  std::span<const Bytes> blobs_;
  Program program_;
};

}  // namespace

size_t byte_count(const ir::Type& type) {
  return formats::byte_count(type.shape, static_cast<size_t>(std::max(width(type.element) / 8, 1)));
}

bool has_varying_sizes(const Program& program) {
  return std::ranges::any_of(program.inputs, [](const Input& input) { return !input.least.empty(); });
}

Program parse_program(std::span<const Bytes> blobs) {
  try {
    return Reader(blobs).run();
  } catch (const Error& error) {
    throw Error(fmt::format("its manifest is not valid: {}", error.what()));
  }
}

Program read_program(const std::filesystem::path& path) {
  const Bytes file = formats::read_file(path);
  return formats::in_file(path, [&] { return parse_program(unpack(file)); });
}

}  // namespace offload::saved
