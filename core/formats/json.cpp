#include "core/formats/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/formats/error.h"

namespace offload::formats {
namespace {

constexpr size_t kMaxNesting = 100;

// Receives the parser's events.
class Assembler {
 public:
  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) {
    return value > std::numeric_limits<int64_t>::max() ? add(static_cast<double>(value)) : add(value);
  }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }

  bool start_object(size_t /*size*/) { return open(); }
  bool key(std::string& name) {
    open_.back().members.emplace_back(std::move(name), Json());
    return true;
  }
  bool end_object() { return add(close().members); }
  bool start_array(size_t /*size*/) { return open(); }
  bool end_array() { return add(close().items); }

  static bool parse_error(size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    throw Error(fmt::format("its JSON is malformed at byte {}", position));
  }

  Json finish() && { return std::move(open_.front().items.at(0)); }

 private:
  struct Level {
    Json::Array items;
    Json::Object members;
  };

  bool add(Json value) {
    Level& level = open_.back();
    (level.members.empty() ? level.items.emplace_back() : level.members.back().second) = std::move(value);
    return true;
  }

  bool open() {
    if (open_.size() > kMaxNesting) throw Error("its JSON nests too deeply");
    open_.emplace_back();
    return true;
  }

  Level close() {
    Level level = std::move(open_.back());
    open_.pop_back();
    return level;
  }

  std::vector<Level> open_{1};
};

std::string spell(const auto& scalar) {
  return nlohmann::json(scalar).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string spell(const Json::Array& items) {
  std::string text = "[";
  for (const Json& item : items) text += (text.size() > 1 ? "," : "") + item.dump();
  return text + "]";
}

std::string spell(const Json::Object& members) {
  std::string text = "{";
  for (const auto& [key, value] : members) text += (text.size() > 1 ? "," : "") + spell(key) + ":" + value.dump();
  return text + "}";
}

[[noreturn]] void unexpected(const Json& json, std::string_view what) {
  throw Error(fmt::format("expected {}, but found {:.60}", what, json.dump()));
}

template <class T>
const T& expect(const Json& json, std::string_view what) {
  const T* value = std::get_if<T>(&json.value());
  if (!value) unexpected(json, what);
  return *value;
}

}  // namespace

Json Json::parse(std::string_view text) {
  Assembler assembler;
  nlohmann::json::sax_parse(text, &assembler);
  return std::move(assembler).finish();
}

std::string Json::dump() const {
  return std::visit([](const auto& value) { return spell(value); }, value_);
}

bool Json::boolean() const { return expect<bool>(*this, "true or false"); }
int64_t Json::integer() const { return expect<int64_t>(*this, "an integer"); }
const std::string& Json::string() const { return expect<std::string>(*this, "a string"); }
const Json::Array& Json::array() const { return expect<Array>(*this, "an array"); }
const Json::Object& Json::object() const { return expect<Object>(*this, "an object"); }

size_t Json::count() const {
  if (integer() < 0) unexpected(*this, "a count");
  return static_cast<size_t>(integer());
}

const Json& Json::operator[](std::string_view key) const {
  const Json* member = find(key);
  if (!member) throw Error(fmt::format("\"{}\" is missing from {:.60}", key, dump()));
  return *member;
}

const Json* Json::find(std::string_view key) const {
  const auto found = std::ranges::find(object(), key, &Object::value_type::first);
  return found == object().end() || holds_alternative<std::nullptr_t>(found->second.value_) ? nullptr : &found->second;
}

}  // namespace offload::formats
